//! The pages that need no sign-in: the sign-in page, and one-time links.

use capstan_contract::{LinkPurpose, MIN_PASSWORD_CHARS, WaysIn, is_on_this_site};
use leptos::prelude::*;
use leptos_router::hooks::use_location;
use serde_json::json;

use super::{HOME, LINK_PREFIX, filled, query_value};
use crate::address::with_query;
use crate::browser::visit;
use crate::calls::{Failure, account};
use crate::load::once;
use crate::task::Task;
use crate::ui::*;

pub fn doorway(refusal: Option<String>) -> AnyView {
    let path = use_location().pathname.get_untracked();
    let Some(secret) = path.strip_prefix(LINK_PREFIX) else { return sign_in(refusal) };
    let secret = StoredValue::new(secret.to_owned());
    let fetch = move || async move { Ok(account::read_link(secret.get_value()).await) };
    once(fetch, move |purpose| match purpose {
        Ok(purpose) => view! { <Welcome secret purpose /> }.into_any(),
        Err(Failure(problem)) => view! {
            <Doorway title="This link does not work" about=problem.detail>
                <ButtonLink href="/sign-in" attr:rel="external">"Go to sign-in"</ButtonLink>
            </Doorway>
        }
        .into_any(),
    })
}

fn sign_in(refusal: Option<String>) -> AnyView {
    let WaysIn { sso_url, passwords_off } = expect_context();
    let next =
        query_value("next").get_untracked().filter(|next| is_on_this_site(next)).unwrap_or(HOME.into());
    view! {
        <Doorway title="Sign in" about="Capstan keeps your agents within their limits.">
            {refusal.map(|words| view! { <Notice tone=Tone::Danger>{words}</Notice> })}
            {sso_url.map(|url| sso_link(&url, &next, "Continue with single sign-on"))}
            {(!passwords_off).then(|| password_form(next))}
        </Doorway>
    }
    .into_any()
}

/// A link, since the policy's `form-action` would stop a form from going on to the provider.
pub(super) fn sso_link(url: &str, next: &str, words: &'static str) -> AnyView {
    view! { <ButtonLink href=with_query(url, &[("next", next)]) attr:rel="external">{words}</ButtonLink> }
        .into_any()
}

fn password_form(next: String) -> AnyView {
    let (email, password, task) = (RwSignal::default(), RwSignal::default(), Task::default());
    let sign_in = move || {
        let (body, next) = (json!({ "email": email.get(), "password": password.get() }), next.clone());
        task.run(account::sign_in(body), move |()| visit(&next));
    };
    view! {
        <Form task on_submit=sign_in>
            <Field label="Email" error=task.error("email")>
                <Input value=email kind="email" autocomplete="username" focus=true />
            </Field>
            <Field label="Password" error=task.error("password")>
                <Input value=password kind="password" autocomplete="current-password" />
            </Field>
            <FormActions task verb="Sign in" />
        </Form>
        <Hint>"Forgot your password? An admin can make you a new sign-in link."</Hint>
    }
    .into_any()
}

#[component]
fn Welcome(secret: StoredValue<String>, purpose: LinkPurpose) -> impl IntoView {
    let (email, password, task) = (RwSignal::default(), RwSignal::<String>::default(), Task::default());
    let (is_first, is_demo) = (purpose == LinkPurpose::FirstAdmin, matches!(purpose, LinkPurpose::Demo(_)));
    let takes_password = is_first || matches!(purpose, LinkPurpose::SetPassword(_));
    let redeem = move || {
        let mut body = json!({ "secret": secret.get_value() });
        if takes_password {
            body["password"] = password.get().into();
        }
        if is_first {
            body["email"] = filled(email).into();
        }
        task.run(account::redeem_link(body), |()| _ = location().replace(HOME));
    };
    let (title, about, verb) = match purpose {
        LinkPurpose::FirstAdmin => {
            ("Set up Capstan", "Create the first admin’s account.".to_owned(), "Create account")
        }
        LinkPurpose::SetPassword(person) => {
            ("Choose a password", format!("For {}.", person.email), "Save and sign in")
        }
        LinkPurpose::Rescue(person) => {
            ("Sign in once", format!("As {}, without single sign-on.", person.email), "Sign in")
        }
        LinkPurpose::Demo(person) => {
            ("Welcome to the demo", format!("Signing you in as {}.", person.email), "Open the demo")
        }
    };
    if is_demo {
        Effect::new(move || untrack(redeem));
    }
    view! {
        <Doorway title about>
            <Form task on_submit=redeem>
                {is_first.then(|| view! {
                    <Field label="Email" error=task.error("email")>
                        <Input value=email kind="email" autocomplete="username" focus=true />
                    </Field>
                })}
                {takes_password.then(|| view! {
                    <Field label="Password" hint=format!("At least {MIN_PASSWORD_CHARS} characters.")
                        error=task.error("password")>
                        <Input value=password kind="password" autocomplete="new-password" focus=!is_first />
                    </Field>
                })}
                <FormActions task verb />
            </Form>
        </Doorway>
    }
}
