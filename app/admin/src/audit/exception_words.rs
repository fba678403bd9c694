//! An entry about an exception, in words.

use capstan_contract::Exception;
use serde_json::Value;

use super::{Action, settings_of};

pub fn summary(action: Action, state: &Value) -> String {
    let Some(exception) = settings_of::read::<Exception>(state) else { return "changed an exception".into() };
    let Exception { words, reason, note, .. } = &exception;
    let quoted = |text: &str| if text.is_empty() { String::new() } else { format!(": “{text}”") };
    let end = exception.expires_at.map(|at| at.format("until %-d %b %Y, %H:%M UTC").to_string());
    let terms = format!(
        "{words}, in place of {}, {}",
        exception.unit.exact(exception.org_value.value()),
        end.as_deref().unwrap_or("for good")
    );
    match action {
        Action::ExceptionRequested => format!("asked for {terms}{}", quoted(reason)),
        Action::ExceptionGranted => {
            format!("granted {terms}{}", quoted(if note.is_empty() { reason } else { note }))
        }
        Action::ExceptionDeclined => format!("declined the request for {words}{}", quoted(note)),
        Action::ExceptionWithdrawn => format!("withdrew the request for {words}{}", quoted(note)),
        _ => format!("ended the exception of {words}{}", quoted(note)),
    }
}
