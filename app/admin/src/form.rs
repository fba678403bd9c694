//! Fields that several request bodies share.

use capstan_contract::Problem;
use capstan_rules::input::{At, Fields, Input};
use capstan_rules::{FieldError, Time};
use serde_json::Value;

const MAX_NAME_CHARS: usize = 100;

/// What a person calls something: one short line.
struct Name(String);

impl Input for Name {
    fn read(value: &Value, at: At) -> Option<Self> {
        let name = at.text(value)?.trim();
        at.check(if name.chars().nth(MAX_NAME_CHARS).is_some() {
            Err(format!("Use at most {MAX_NAME_CHARS} characters."))
        } else if name.contains(char::is_control) {
            Err("A name is one line of text.".to_owned())
        } else {
            Ok(Self(name.to_owned()))
        })
    }
}

/// A form's field left blank is the same as no name.
pub(crate) fn name(fields: &mut Fields) -> Option<String> {
    fields.optional("name").map(|Name(name)| name).filter(|name| !name.is_empty())
}

/// Absent leaves the name as it is. Null or blank removes it.
pub(crate) fn merge_name(fields: &mut Fields, current: &mut String) {
    fields.merge_with("name", current, |value, at| Name::read(value, at).map(|Name(name)| name));
}

pub(crate) fn expiry(fields: &mut Fields, now: Time) -> Option<Time> {
    let expires_at = fields.optional("expires_at")?;
    if expires_at <= now {
        fields.reject("expires_at", "INVALID", "This time has already passed.");
    } else if expires_at > now + chrono::Months::new(1200) {
        fields.reject("expires_at", "INVALID", "Choose a time within 100 years, or none.");
    }
    Some(expires_at)
}

/// A conflict that a form can still show at its field.
pub(crate) fn taken(field: &str, message: String) -> Problem {
    let errors = vec![FieldError::new(field, "TAKEN", &message)];
    Problem { errors, ..Problem::new(409, "ALREADY_EXISTS", message) }
}
