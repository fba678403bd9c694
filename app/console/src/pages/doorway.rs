//! The pages that need no sign-in: the password form, and one-time links.

use capstan_contract::{LinkPurpose, MIN_PASSWORD_CHARS};
use leptos::prelude::*;
use leptos_router::hooks::use_location;
use serde_json::json;

use super::{HOME, LINK_PREFIX, filled, query_value};
use crate::browser::visit;
use crate::calls::{Failure, account};
use crate::load::once;
use crate::task::Task;
use crate::ui::*;

pub fn doorway() -> AnyView {
    let path = use_location().pathname.get_untracked();
    let Some(secret) = path.strip_prefix(LINK_PREFIX) else { return view! { <SignIn /> }.into_any() };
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

#[component]
fn SignIn() -> impl IntoView {
    let (email, password, task) = (RwSignal::default(), RwSignal::default(), Task::default());
    let next = query_value("next");
    let sign_in = move || {
        let body = json!({ "email": email.get(), "password": password.get() });
        task.run(account::sign_in(body), move |()| visit(on_this_site(next.read_untracked().as_deref())));
    };
    view! {
        <Doorway title="Sign in" about="Capstan keeps your agents within their limits.">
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
        </Doorway>
    }
}

/// Anyone can write a sign-in address, so what follows it must not lead elsewhere.
fn on_this_site(next: Option<&str>) -> &str {
    let is_plain = |c: char| c.is_ascii_graphic() && c != '\\';
    next.filter(|next| next.starts_with('/') && !next.starts_with("//") && next.chars().all(is_plain))
        .unwrap_or(HOME)
}

#[component]
fn Welcome(secret: StoredValue<String>, purpose: LinkPurpose) -> impl IntoView {
    let (email, password, task) = (RwSignal::default(), RwSignal::<String>::default(), Task::default());
    let (is_first, is_demo) = (purpose == LinkPurpose::FirstAdmin, matches!(purpose, LinkPurpose::Demo(_)));
    let redeem = move || {
        let mut body = json!({ "secret": secret.get_value() });
        if !is_demo {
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
                {(!is_demo).then(|| view! {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_never_leads_to_another_site() {
        assert_eq!(on_this_site(Some("/approvals?tab=decided")), "/approvals?tab=decided");
        for elsewhere in ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com", ""] {
            assert_eq!(on_this_site(Some(elsewhere)), HOME);
        }
    }
}
