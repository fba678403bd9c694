mod account;
mod deactivate;
mod organization;
mod people;
mod prices;
mod setting;
mod tokens;
mod upstreams;

pub use account::account;
use leptos::prelude::*;
pub use organization::organization;
pub use people::people;
pub use prices::prices;
pub use upstreams::upstreams;

use crate::session::Session;
use crate::ui::*;

#[component]
fn SettingsPage(tab: &'static str, children: Children) -> impl IntoView {
    let link =
        move |name: &'static str, href: &'static str| view! { <Tab href current={name == tab}>{name}</Tab> };
    let reads_all = Session::get().reads_all();
    view! {
        <Page title="Settings">
            <Tabs label="Settings">
                {link("Account", "/settings")}
                {reads_all.then(|| link("People", "/settings/people"))}
                {link("Prices", "/settings/prices")}
                {reads_all.then(|| link("Upstreams", "/settings/upstreams"))}
                {link("Organization", "/settings/organization")}
            </Tabs>
            {children()}
        </Page>
    }
}
