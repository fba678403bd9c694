mod account;
mod deactivate;
mod limits_file;
mod notifications;
mod organization;
mod people;
mod prices;
mod retention;
mod setting;
mod sso;
mod tokens;
mod upstreams;

pub use account::account;
use leptos::prelude::*;
pub use notifications::notifications;
pub use organization::organization;
pub use people::people;
pub use prices::prices;
pub use sso::sso;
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
                {Session::get().is_admin().then(|| link("Single sign-on", "/settings/sso"))}
                {reads_all.then(|| link("Notifications", "/settings/notifications"))}
                {link("Organization", "/settings/organization")}
            </Tabs>
            {children()}
        </Page>
    }
}
