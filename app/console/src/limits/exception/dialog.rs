//! One form for every step that a person takes with an exception.

use capstan_contract::Exception;
use capstan_rules::{Exceptable, Time};
use chrono::TimeDelta;
use leptos::prelude::*;
use serde_json::{Map, Value, json};
use web_sys::js_sys::Date;

use super::Exceptions;
use super::row::facts;
use crate::calls::exceptions::{Step, change_exception};
use crate::clock::Clock;
use crate::load::reloading;
use crate::task::Task;
use crate::ui::*;

const AS_ASKED: &str = "asked";
const UNTIL: &str = "until";
/// A number is hours.
const LENGTHS: &[(&str, &str)] = &[
    (AS_ASKED, "As asked"),
    ("1", "For an hour"),
    ("24", "For a day"),
    ("168", "For a week"),
    ("720", "For 30 days"),
    (UNTIL, "Until a time"),
    ("always", "For good"),
];

#[derive(Clone)]
pub struct Draft {
    pub step: Step,
    /// The agent's for a new one, and otherwise the exception's.
    pub id: String,
    pub value: String,
    /// What a new one can be an exception to.
    pub limits: Vec<Exceptable>,
    pub subject: Option<Exception>,
}

pub fn dialog(exceptions: Exceptions, Draft { step, id, value, limits, subject }: Draft) -> AnyView {
    let (title, verb, done) = match step {
        Step::Give => ("Make an exception", "Save exception", "Exception saved"),
        Step::Ask => ("Ask an admin for an exception", "Send request", "Request sent to the admins"),
        Step::Grant => ("Grant this request", "Grant exception", "Exception granted"),
        Step::Decline => ("Decline this request", "Decline request", "Request declined"),
        Step::Withdraw => ("Withdraw this request", "Withdraw request", "Request withdrawn"),
        Step::End => ("End this exception", "End exception", "Exception ended"),
    };
    let (task, toasts, clock) = (Task::default(), Toasts::get(), Clock::get());
    let is_new = subject.is_none();
    let has_terms = is_new || step == Step::Grant;
    let about = match &subject {
        Some(it) => format!("{}: {}. {}.", it.agent_name, it.words, facts(it, clock)),
        None => "It holds for this agent alone. When it ends, the organization’s value applies again.".into(),
    };
    let text = |text: &str| RwSignal::new(text.to_owned());
    let (value, chosen, until, said) = (text(&value), text("0"), text(""), text(""));
    let length = text(if is_new { "24" } else { AS_ASKED });
    let options = limits.iter().enumerate().map(|(place, limit)| {
        (place.to_string(), format!("{} {}", limit.unit.phrase(limit.value), limit.terms))
    });
    let options: Choices = options.collect();

    let limit = move || limits.get(chosen.read().parse::<usize>().ok()?).cloned();
    let (limit, unit) = (Signal::derive(limit), subject.map(|it| it.unit));
    let amount = move || {
        let unit = unit.or(limit.get().map(|limit| limit.unit))?;
        unless_blank(value, |text| unit.parse_typed(text).map(|value| unit.amount(value)))
    };
    // `None` until a time is chosen, and `Some(None)` for good.
    let end = move || match length.read().as_str() {
        UNTIL => {
            // The field's time names no zone, so the browser reads it in its own.
            let millis = Date::parse(&until.read());
            Time::from_timestamp_millis(millis as i64).filter(|_| millis.is_finite()).map(Some)
        }
        hours => Some(hours.parse().ok().map(|hours| clock.now() + TimeDelta::hours(hours))),
    };
    let ready = Signal::derive(move || !has_terms || (matches!(amount(), Some(Ok(_))) && end().is_some()));
    let on_close = Callback::new(move |()| exceptions.draft.set(None));
    let (label, field) = if is_new { ("Reason", "reason") } else { ("Note", "note") };
    let submit = move || {
        let mut body = Map::new();
        let mut put = |name: &str, value: Value| _ = body.insert(name.to_owned(), value);
        put(field, said.get().into());
        if let Some(limit) = limit.get() {
            put("kind", limit.kind.as_str().into());
            put("limit_id", limit.id.as_str().into());
        }
        if has_terms {
            let (Some(Ok(amount)), Some(end)) = (amount(), end()) else { return };
            put("value", json!(amount));
            if *length.read() != AS_ASKED {
                put("expires_at", end.map(|end| end.to_rfc3339()).into());
            }
        }
        task.run(reloading(exceptions.reload, change_exception(step, id.clone(), body.into())), move |()| {
            toasts.show(done);
            on_close.run(());
        });
    };

    let terms = move || {
        let lengths = choices(LENGTHS.get(usize::from(is_new)..).unwrap_or_default());
        let (mistake, too_early) = (Signal::derive(move || amount()?.err()), task.error("expires_at"));
        let time = move || {
            view! { <Field label="Until"><Input value=until kind="datetime-local" /></Field> }.into_any()
        };
        view! {
            {is_new.then(|| view! { <Field label="Limit"><Select value=chosen options /></Field> }.into_any())}
            <Field label="Value for this agent" error=mistake><Input value look=Look::Amount /></Field>
            <Field label="How long" error=too_early><Select value=length options=lengths /></Field>
            {move || (*length.read() == UNTIL).then(time)}
        }
        .into_any()
    };
    let hint = if is_new {
        "Admins and the agent’s owners see it."
    } else {
        "Optional. The agent’s owners see it."
    };
    view! {
        <Dialog title on_close>
            <Form task on_submit=submit>
                <Hint>{about}</Hint>
                {has_terms.then(terms)}
                <Field label hint error=task.error(field)><Input value=said /></Field>
                <FormActions task verb ready on_cancel=on_close />
            </Form>
        </Dialog>
    }
    .into_any()
}
