//! What runtime keys and personal tokens have in common.

use capstan_rules::Time;
use chrono::TimeDelta;
use leptos::prelude::*;

use crate::calls::Reply;
use crate::clock::Clock;
use crate::task::Task;
use crate::ui::*;

#[derive(Clone)]
pub enum Step {
    Create,
    Created(String),
    Revoke { id: String, name: String },
}

/// Which dialog is open over a list of keys or tokens.
#[derive(Clone, Copy)]
pub struct Steps {
    current: RwSignal<Option<Step>>,
    reload: Trigger,
}

impl Steps {
    pub fn new(reload: Trigger) -> Self {
        Self { current: RwSignal::new(None), reload }
    }

    pub fn current(self) -> Option<Step> {
        self.current.get()
    }

    pub fn open(self, step: Step) {
        self.current.set(Some(step));
    }

    pub fn close(self) {
        self.current.set(None);
    }

    pub fn created(self, secret: String) {
        self.open(Step::Created(secret));
        self.reload.notify();
    }

    pub fn confirm_revoking<Call>(
        self,
        name: String,
        revoke: impl Fn() -> Call + Send + Sync + 'static,
    ) -> AnyView
    where
        Call: Future<Output = Reply<()>> + 'static,
    {
        let task = Task::default();
        let revoked = move |()| {
            self.close();
            self.reload.notify();
        };
        view! {
            <Confirm title=format!("Revoke {name}?") verb="Revoke" task
                consequence="Every request that uses it is refused from now on. This cannot be undone."
                on_confirm=move || task.run(revoke(), revoked) on_close=move || self.close() />
        }
        .into_any()
    }
}

/// How many days a new key or token lasts. Empty is for ever.
#[derive(Clone, Copy, Default)]
pub struct Lifetime(RwSignal<String>);

impl Lifetime {
    pub fn ends(self, clock: Clock) -> Option<Time> {
        Some(clock.now() + TimeDelta::try_days(self.0.read().parse().ok()?)?)
    }
}

#[component]
pub fn LifetimeField(lifetime: Lifetime) -> impl IntoView {
    let options = choices(&[
        ("", "Never"),
        ("7", "In 7 days"),
        ("30", "In 30 days"),
        ("90", "In 90 days"),
        ("365", "In a year"),
    ]);
    view! { <Field label="Expires"><Select value=lifetime.0 options /></Field> }
}

/// The cells under "Last used" and "Expires".
#[component]
pub fn UseAndExpiry(last_used_at: Option<Time>, expires_at: Option<Time>) -> impl IntoView {
    view! {
        <Cell wide=true>{last_used_at.map_or("Never".into_any(), |at| view! { <Since at /> }.into_any())}</Cell>
        <Cell wide=true>{expires_at.map_or("Never".into_any(), |at| view! { <Moment at /> }.into_any())}</Cell>
    }
}

/// A dialog that shows a secret the one time that the server has it.
#[component]
pub fn Reveal(
    title: &'static str,
    #[prop(into)] about: String,
    secret: String,
    #[prop(into)] on_close: Callback<()>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <Dialog title on_close>
            <Hint>{about}</Hint>
            <SecretOnce label=title secret />
            {children.map(|children| children())}
            <Button kind=ButtonKind::Primary on_click=on_close>"Done"</Button>
        </Dialog>
    }
}

/// A first request for an agent to send.
pub fn sample_request(public_url: &str, key: &str) -> String {
    let body = r#"{"tool": "stripe/refund", "arguments": {"order": 10442}}"#;
    format!(
        "curl {public_url}/v1/authorize \\\n  -H \"Authorization: Bearer {key}\" \\\n  \
         -H 'Content-Type: application/json' \\\n  -d '{body}'"
    )
}
