//! The reader's own password and tokens.

use capstan_contract::{MIN_PASSWORD_CHARS, PasswordChange, WaysIn};
use leptos::prelude::*;
use serde_json::json;

use super::SettingsPage;
use super::tokens::Tokens;
use crate::calls::account::{change_password, list_tokens};
use crate::load::load;
use crate::pages::doorway::sso_link;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

pub fn account() -> AnyView {
    load(list_tokens, |data| {
        let WaysIn { sso_url, passwords_off } = expect_context();
        view! {
            <SettingsPage tab="Account">
                <Tokens data />
                {(!passwords_off).then(|| view! { <Password /> })}
                {sso_url.filter(|_| !passwords_off).map(|url| single_sign_on(&url))}
            </SettingsPage>
        }
        .into_any()
    })
}

fn single_sign_on(url: &str) -> AnyView {
    let link = sso_link(url, "/settings", "Sign in with your provider");
    view! {
        <Card title="Single sign-on" about="Using it once from here links your account to your provider.">
            <CardBody><Inline>{link}</Inline></CardBody>
        </Card>
    }
    .into_any()
}

#[component]
fn Password() -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    let (current, new) = (RwSignal::<String>::default(), RwSignal::<String>::default());
    let email = Session::get().me.email.to_string();
    let change = move || {
        let body = json!(PasswordChange { current_password: current.get(), new_password: new.get() });
        task.run(change_password(body), move |()| {
            current.set(String::new());
            new.set(String::new());
            toasts.show("Password changed");
        });
    };
    view! {
        <Card title="Password" about="Changing it signs you out everywhere else.">
            <CardBody>
                <Form task on_submit=change>
                    // Tells a password manager whose password this is.
                    <input hidden autocomplete="username" value=email />
                    <Field label="Current password" error=task.error("current_password")>
                        <Input value=current kind="password" autocomplete="current-password" />
                    </Field>
                    <Field label="New password" hint=format!("At least {MIN_PASSWORD_CHARS} characters.")
                        error=task.error("new_password")>
                        <Input value=new kind="password" autocomplete="new-password" />
                    </Field>
                    <FormActions task verb="Change password" />
                </Form>
            </CardBody>
        </Card>
    }
}
