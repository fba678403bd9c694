//! Setting single sign-on up.

use capstan_contract::{Role, SsoView, WaysIn};
use leptos::prelude::*;
use serde_json::json;

use super::SettingsPage;
use crate::calls::sso::{read_sso, remove_sso, save_sso};
use crate::load::once;
use crate::pages::doorway::sso_link;
use crate::pages::filled;
use crate::task::Task;
use crate::ui::*;

const OUTSIDERS: &[(&str, &str)] =
    &[("", "Cannot sign in"), ("viewer", "Is a viewer"), ("member", "Is a member"), ("admin", "Is an admin")];

pub fn sso() -> AnyView {
    once(read_sso, |saved| {
        view! { <SettingsPage tab="Single sign-on">{provider(&saved)}{form(saved)}</SettingsPage> }.into_any()
    })
}

/// The ways in arrive with the document, so every page must learn of the change.
fn reload((): ()) {
    _ = location().reload();
}

fn provider(saved: &SsoView) -> AnyView {
    let (task, is_removing) = (Task::default(), RwSignal::new(false));
    let (tone, state) = match saved.is_proven {
        true => (Tone::Good, "It works: an admin has signed in with these settings."),
        false => (Tone::Warning, "Saved. No admin has signed in with these settings yet."),
    };
    let in_use = expect_context::<WaysIn>().sso_url.map(|url| {
        view! {
            <Notice tone>{state}</Notice>
            <Inline>
                {sso_link(&url, "/settings/sso", "Try signing in")}
                <Button on_click=move || is_removing.set(true)>"Remove"</Button>
            </Inline>
        }
        .into_any()
    });
    let confirm = move || {
        view! {
            <Confirm title="Remove single sign-on?" verb="Remove it" task
                consequence="Passwords work again. Whoever has none, you included, needs a sign-in link."
                on_confirm=move || task.run(remove_sso(), reload) on_close=move || is_removing.set(false) />
        }
        .into_any()
    };
    let redirect_url = saved.redirect_url.clone();
    view! {
        <Card title="OpenID Connect" about="Add Capstan to your provider as a web app, with this redirect URL.">
            <CardBody><CodeBlock label="Redirect URL" text=redirect_url />{in_use}</CardBody>
        </Card>
        {move || is_removing.get().then(confirm)}
    }
    .into_any()
}

fn form(saved: SsoView) -> AnyView {
    let (task, passwords_off) = (Task::default(), RwSignal::new(saved.passwords_off));
    let trust_emails = RwSignal::new(saved.trust_emails);
    let role = RwSignal::new(saved.default_role.map_or("", Role::as_str).to_owned());
    let secret_hint = match saved.has_client_secret {
        true => "Leave it empty to keep the saved secret.",
        false => "Stored encrypted, and never shown again.",
    };
    let texts = [
        ("issuer", "Issuer", "Your provider’s address, such as https://login.example.com.", saved.issuer),
        ("client_id", "Client ID", "", saved.client_id),
        ("client_secret", "Client secret", secret_hint, String::new()),
        ("scopes", "Scopes", "Some providers send groups only if you add the scope groups.", saved.scopes),
        ("groups_claim", "Groups claim", "Roles follow it at each sign-in.", saved.groups_claim),
        ("admin_groups", "Admin groups", "Separate them with commas.", listed(&saved.admin_groups)),
        ("member_groups", "Member groups", "", listed(&saved.member_groups)),
        (
            "viewer_groups",
            "Viewer groups",
            "With no group in any of the three, people keep the roles given in People.",
            listed(&saved.viewer_groups),
        ),
    ]
    .map(|(name, label, hint, text)| (name, label, hint, RwSignal::new(text)));
    let save = move || {
        let mut body = json!({ "default_role": filled(role), "passwords_off": passwords_off.get() });
        body["trust_emails"] = trust_emails.get().into();
        for (name, _, _, value) in texts {
            if name != "client_secret" || filled(value).is_some() {
                body[name] = value.get().into();
            }
        }
        task.run(save_sso(body), reload);
    };
    let field = move |(name, label, hint, value): (
        &'static str,
        &'static str,
        &'static str,
        RwSignal<String>,
    )| {
        let (kind, autocomplete) =
            if name == "client_secret" { ("password", "new-password") } else { ("text", "off") };
        view! { <Field label hint error=task.error(name)><Input value kind autocomplete look=Look::Code /></Field> }
            .into_any()
    };
    view! {
        <Card title="Provider and roles">
            <CardBody>
                <Form task on_submit=save>
                    {Vec::from(texts.map(field))}
                    <Field label="Anyone else"><Select value=role options=choices(OUTSIDERS) /></Field>
                    <div>
                        <Checkbox label="Trust this provider’s emails" checked=trust_emails />
                        <Hint>"For a provider that does not say whether an email is verified. Whoever can choose their email there could then take an account that is not linked yet."</Hint>
                    </div>
                    <div>
                        <Checkbox label="Turn passwords off" checked=passwords_off />
                        <Hint>"Sign-in links stop working too. After a lock-out, "<Code text="capstan people link" />" lets an admin in."</Hint>
                    </div>
                    <FormActions task />
                </Form>
            </CardBody>
        </Card>
    }
    .into_any()
}

/// As the server splits them: at semicolons if there is one, and otherwise at commas.
fn listed(groups: &[String]) -> String {
    if groups.iter().any(|group| group.contains(',')) { groups.join("; ") + ";" } else { groups.join(", ") }
}
