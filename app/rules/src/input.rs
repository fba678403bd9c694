//! Reads JSON field by field. Serde stops at the first mistake; a person wants them all at once.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Time;

/// The largest count or limit: every integer up to it survives a JavaScript client.
pub const MAX_COUNT: i64 = (1 << 53) - 1;
pub const MAX_ERRORS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FieldError {
    /// A path such as `call_caps[0].limit`; empty for the body as a whole.
    pub field: String,
    pub code: String,
    pub message: String,
    /// Counted from 1, where the body is a YAML file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl FieldError {
    pub fn new(field: impl Into<String>, code: &str, message: impl Into<String>) -> Self {
        Self { field: field.into(), code: code.to_owned(), message: message.into(), line: None }
    }
}

impl std::fmt::Display for FieldError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let colon = if self.field.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.field, self.message)
    }
}

impl std::error::Error for FieldError {}

/// A type that can be read from what a user sent. It gives `None` only after rejecting something.
pub trait Input: Sized {
    fn read(value: &Value, at: At) -> Option<Self>;
}

/// Reads an object. Any field that `read_fields` does not ask for is an error.
pub fn read<T>(
    body: &Value,
    read_fields: impl FnOnce(&mut Fields) -> Option<T>,
) -> Result<T, Vec<FieldError>> {
    read_value(|at| at.object(body, read_fields))
}

/// Reads a body of any shape.
pub fn read_value<T>(read_body: impl FnOnce(At) -> Option<T>) -> Result<T, Vec<FieldError>> {
    let errors = RefCell::default();
    let value = read_body(At { parent: None, step: Step::Field(""), errors: &errors });
    let errors = errors.into_inner();
    value.filter(|_| errors.is_empty()).ok_or(errors)
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Field(&'a str),
    Index(usize),
}

/// A place in the body, where mistakes are reported.
#[derive(Clone, Copy)]
pub struct At<'a> {
    parent: Option<&'a At<'a>>,
    step: Step<'a>,
    errors: &'a RefCell<Vec<FieldError>>,
}

impl At<'_> {
    pub fn field<'b>(&'b self, name: &'b str) -> At<'b> {
        At { parent: Some(self), step: Step::Field(name), errors: self.errors }
    }

    fn path(&self) -> String {
        let parent = self.parent.map(At::path).unwrap_or_default();
        match self.step {
            Step::Field(name) if parent.is_empty() => name.to_owned(),
            Step::Field(name) => format!("{parent}.{name}"),
            Step::Index(index) => format!("{parent}[{index}]"),
        }
    }

    pub fn reject(&self, code: &str, message: impl Into<String>) {
        let mut errors = self.errors.borrow_mut();
        if errors.len() < MAX_ERRORS {
            errors.push(FieldError::new(self.path(), code, message));
        }
    }

    /// Passes a parsed value on, or reports why there is none.
    pub fn check<T>(&self, parsed: Result<T, impl Into<String>>) -> Option<T> {
        parsed.map_err(|message| self.reject("INVALID", message)).ok()
    }

    /// Passes on a document that was read by itself, or reports its mistakes as this place's.
    pub fn nested<T>(&self, read: Result<T, Vec<FieldError>>) -> Option<T> {
        let report = |FieldError { field, code, message, .. }| match field.as_str() {
            "" => self.reject(&code, message),
            field => self.field(field).reject(&code, message),
        };
        read.map_err(|errors| errors.into_iter().for_each(report)).ok()
    }

    pub fn text<'v>(&self, value: &'v Value) -> Option<&'v str> {
        self.check(value.as_str().ok_or("Expected text."))
    }

    pub fn one_of<T: Copy>(&self, value: &Value, choices: &[(&str, T)]) -> Option<T> {
        let chosen = choices.iter().find(|(name, _)| value.as_str() == Some(name));
        self.check(chosen.map(|(_, choice)| *choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            format!("Expected one of: {}.", names.join(", "))
        }))
    }

    pub fn object<T>(&self, value: &Value, read_fields: impl FnOnce(&mut Fields) -> Option<T>) -> Option<T> {
        let object = self.check(value.as_object().ok_or("Expected an object."))?;
        let mut fields = Fields { object, at: *self, known: Vec::with_capacity(16) };
        let result = read_fields(&mut fields);
        for name in object.keys().filter(|name| !fields.known.contains(&name.as_str())).take(MAX_ERRORS) {
            let message = match fields.known.as_slice() {
                [] => "Unknown field. This takes none.".into(),
                known => format!("Unknown field. The fields here are: {}.", known.join(", ")),
            };
            self.field(name).reject("UNKNOWN_FIELD", message);
        }
        result
    }

    pub fn list<T>(
        &self,
        value: &Value,
        max: usize,
        mut read_item: impl FnMut(&Value, At) -> Option<T>,
    ) -> Option<Vec<T>> {
        let items = self.check(value.as_array().ok_or("Expected a list."))?;
        if items.len() > max {
            self.reject("TOO_MANY", format!("At most {max} fit here, and there are {}.", items.len()));
            return None;
        }
        let at = |index| At { parent: Some(self), step: Step::Index(index), errors: self.errors };
        // Collected first, so that items after a bad one are checked too.
        let read: Vec<_> = items.iter().enumerate().map(|(index, item)| read_item(item, at(index))).collect();
        read.into_iter().collect()
    }
}

/// The fields of one object. Ask for all of them before the first `?`, or the rest count as unknown.
pub struct Fields<'a> {
    object: &'a Map<String, Value>,
    at: At<'a>,
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    /// The field as it was sent. Calling this and dropping the result accepts a read-only field.
    pub fn raw(&mut self, name: &'static str) -> Option<&'a Value> {
        self.known.push(name);
        self.object.get(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.object.get(name).is_some_and(|value| !value.is_null())
    }

    pub fn required<T: Input>(&mut self, name: &'static str) -> Option<T> {
        self.required_with(name, T::read)
    }

    pub fn required_with<T>(
        &mut self,
        name: &'static str,
        read_field: impl FnOnce(&Value, At) -> Option<T>,
    ) -> Option<T> {
        if !self.has(name) {
            self.reject(name, "REQUIRED", "This field is required.");
        }
        self.optional_with(name, read_field)
    }

    /// Absent and `null` both give `None`.
    pub fn optional<T: Input>(&mut self, name: &'static str) -> Option<T> {
        self.optional_with(name, T::read)
    }

    pub fn optional_with<T>(
        &mut self,
        name: &'static str,
        read_field: impl FnOnce(&Value, At) -> Option<T>,
    ) -> Option<T> {
        let value = self.raw(name).filter(|value| !value.is_null())?;
        read_field(value, self.at.field(name))
    }

    /// Absent leaves `current` unchanged, and `null` returns it to `initial`.
    pub fn merge_or<T: Input>(&mut self, name: &'static str, current: &mut T, initial: T) {
        let is_null = self.object.get(name).is_some_and(Value::is_null);
        if let Some(replacement) = self.optional(name).or(is_null.then_some(initial)) {
            *current = replacement;
        }
    }

    /// Absent leaves `current` unchanged, and `null` returns it to its default.
    pub fn merge<T: Input + Default>(&mut self, name: &'static str, current: &mut T) {
        self.merge_with(name, current, T::read);
    }

    pub fn merge_with<T: Default>(
        &mut self,
        name: &'static str,
        current: &mut T,
        read_field: impl FnOnce(&Value, At) -> Option<T>,
    ) {
        let replacement = match self.raw(name) {
            None => None,
            Some(Value::Null) => Some(T::default()),
            Some(value) => read_field(value, self.at.field(name)),
        };
        if let Some(replacement) = replacement {
            *current = replacement;
        }
    }

    pub fn reject(&self, name: &str, code: &str, message: impl Into<String>) {
        self.at.field(name).reject(code, message);
    }
}

impl Input for bool {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.check(value.as_bool().ok_or("Expected true or false."))
    }
}

/// `20.0` is 20, as some JSON writers know no other form.
pub(crate) fn whole(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| {
        let number = crate::typed::decimal(value.as_number()?.as_str())?;
        number.is_integer().then(|| number.try_into().ok())?
    })
}

/// A count: whole, and not negative.
impl Input for i64 {
    fn read(value: &Value, at: At) -> Option<Self> {
        let count = whole(value).filter(|count| (0..=MAX_COUNT).contains(count));
        at.check(count.ok_or_else(|| format!("Expected a whole number from 0 to {MAX_COUNT}.")))
    }
}

impl Input for String {
    fn read(value: &Value, at: At) -> Option<Self> {
        let text = at.text(value)?;
        at.check(if text.contains('\0') { Err("Text cannot hold a NUL character.") } else { Ok(text.into()) })
    }
}

impl Input for Time {
    fn read(value: &Value, at: At) -> Option<Self> {
        let time = chrono::DateTime::parse_from_rfc3339(at.text(value)?.trim());
        at.check(time.map(|time| time.to_utc()).or(Err("Expected a time such as 2030-01-31T09:00:00Z.")))
    }
}

impl Input for uuid::Uuid {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.check(at.text(value)?.trim().parse().or(Err("Expected an id as Capstan gave it: a UUID.")))
    }
}

impl<T: Input> Input for Option<T> {
    fn read(value: &Value, at: At) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::read(value, at).map(Some) }
    }
}

impl<T: Input> Input for Vec<T> {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.list(value, 10_000, T::read)
    }
}
