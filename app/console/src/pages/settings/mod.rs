mod account;
mod deactivate;
mod organization;
mod people;
mod prices;
mod setting;
mod tokens;

pub use account::account;
use leptos::prelude::*;
pub use organization::organization;
pub use people::people;
pub use prices::prices;

use crate::session::Session;
use crate::ui::*;

#[component]
fn SettingsPage(tab: &'static str, children: Children) -> impl IntoView {
    let link =
        move |name: &'static str, href: &'static str| view! { <Tab href current={name == tab}>{name}</Tab> };
    let sees_people = Session::get().reads_all();
    view! {
        <Page title="Settings">
            <Tabs label="Settings">
                {link("Your account", "/settings")}
                {sees_people.then(|| link("People", "/settings/people"))}
                {link("Prices", "/settings/prices")}
                {link("Organization", "/settings/organization")}
            </Tabs>
            {children()}
        </Page>
    }
}
