use capstan_contract::{Exception, ExceptionStatus};
use leptos::prelude::*;

use super::{Draft, Exceptions};
use crate::calls::exceptions::Step;
use crate::clock::Clock;
use crate::session::Session;
use crate::ui::*;

pub fn row(exceptions: Exceptions, exception: Exception) -> AnyView {
    use ExceptionStatus::*;
    let (tone, status) = match exception.status {
        Pending => (Tone::Warning, "Waiting for an admin"),
        Active => (Tone::Good, "In force"),
        Declined => (Tone::Danger, "Declined"),
        Withdrawn => (Tone::Neutral, "Withdrawn"),
        Ended => (Tone::Neutral, "Ended"),
        Expired => (Tone::Neutral, "Expired"),
    };
    let steps: &[_] = match (exception.status, exceptions.is_admin) {
        (Pending, true) => &[(Step::Decline, "Decline"), (Step::Grant, "Grant")],
        (Pending, false) if Session::get().sees_approvals() => &[(Step::Withdraw, "Withdraw")],
        (Active, true) => &[(Step::End, "End now")],
        _ => &[],
    };
    let button = |&(step, words): &(Step, &'static str)| {
        let draft = Draft {
            step,
            id: exception.id.clone(),
            value: exception.unit.exact(exception.value.value()),
            limits: Vec::new(),
            subject: Some(exception.clone()),
        };
        view! { <Button on_click=move || exceptions.draft.set(Some(draft.clone()))>{words}</Button> }
            .into_any()
    };
    let buttons: Vec<_> = steps.iter().map(button).collect();

    let agent = exceptions.agent.is_none().then(|| {
        let (href, name) = (format!("/agents/{}", exception.agent_id), exception.agent_name.clone());
        view! { <TextLink href>{name}</TextLink> ": " }.into_any()
    });
    let said = |lead: &str, text: &str| {
        let words = format!("{lead}: {text}");
        (!text.is_empty()).then(|| view! { <Hint>{words}</Hint> }.into_any())
    };
    let (reason, note) = (said("Reason", &exception.reason), said("Note", &exception.note));
    let (label, words) =
        (Signal::stored(format!("Exception of {}", exception.words)), exception.words.clone());
    let clock = Clock::get();
    let detail = Signal::derive(move || facts(&exception, clock));
    view! {
        <CardRow label>
            <div><Titled detail>{agent}{words}</Titled>{reason}{note}</div>
            <Badge tone>{status}</Badge>
            {(!buttons.is_empty()).then(|| view! { <Inline>{buttons}</Inline> }.into_any())}
        </CardRow>
    }
    .into_any()
}

/// "In place of 20 · Until 4 Jan, 14:05 · Asked by … · Granted by …"
pub fn facts(exception: &Exception, clock: Clock) -> String {
    let Exception { unit, org_value, expires_at, requested_by, changed_by, status, .. } = exception;
    let done = match status {
        ExceptionStatus::Active => Some("Granted"),
        ExceptionStatus::Declined => Some("Declined"),
        ExceptionStatus::Ended => Some("Ended"),
        _ => None,
    };
    let facts = [
        Some(format!("In place of {}", unit.exact(org_value.value()))),
        Some(expires_at.map_or("For good".into(), |at| format!("Until {}", clock.moment(at)))),
        requested_by.as_ref().map(|who| format!("Asked by {who}")),
        done.zip(changed_by.as_ref()).map(|(done, who)| format!("{done} by {who}")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
