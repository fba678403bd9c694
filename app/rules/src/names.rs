//! Text that users choose, bounded and free of anything that Postgres or a header would refuse.

use std::sync::Arc;

/// Gives a type with `parse` and `as_str` its text forms: serde, `Display`, `FromStr`, `Input`.
macro_rules! parsed_text {
    ($name:ident) => {
        impl std::str::FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                Self::parse(text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
            }
        }

        impl $crate::input::Input for $name {
            fn read(value: &serde_json::Value, at: $crate::input::At) -> Option<Self> {
                at.check(Self::parse(at.text(value)?))
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                String::schema()
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::ToSchema for $name {}
    };
}
pub(crate) use parsed_text;

macro_rules! name {
    ($(#[$meta:meta])* $name:ident, $clean:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn parse(text: &str) -> Result<Self, String> {
                let clean: fn(&str) -> Result<Arc<str>, String> = $clean;
                clean(text).map(Self)
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        parsed_text!($name);
    };
}

name!(
    /// Appears in URLs, so it is plain: lower-case letters, digits, `.`, `_` and `-`.
    AgentId,
    |text| {
        let id = line(text, 64)?;
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        (id.starts_with(plain) && id.chars().all(|c| plain(c) || "._-".contains(c)))
            .then(|| id.into())
            .ok_or_else(|| "Use lower-case letters, digits, '.', '_' and '-', starting with a letter or digit.".into())
    }
);
name!(
    /// Identifies a person. Case is ignored.
    Email,
    |text| {
        let email = line(text, 254)?.to_lowercase();
        let part = |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || "@,;<>".contains(c));
        let valid = email.split_once('@').is_some_and(|(user, host)| part(user) && part(host));
        valid.then(|| email.into()).ok_or_else(|| "Expected one email address, such as name@example.com.".into())
    }
);
name!(LimitId, |text| line(text, 64).map(Arc::from));
name!(TenantId, |text| line(text, 128).map(Arc::from));
name!(SessionId, |text| line(text, 256).map(Arc::from));
name!(CallId, |text| line(text, 256).map(Arc::from));
name!(Subject, |text| line(text, 256).map(Arc::from));
name!(ModelName, |text| line(text, 256).map(Arc::from));
name!(
    /// A few sentences from a person or a policy. It may span lines, or be empty.
    Note,
    |text| match text.trim() {
        note if note.chars().nth(2000).is_some() => Err("Use at most 2,000 characters.".into()),
        note if note.contains('\0') => Err("Text cannot hold a NUL character.".into()),
        note => Ok(note.into()),
    }
);

impl std::borrow::Borrow<str> for ModelName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TenantId {
    /// The tenant of a request that names none.
    pub fn fallback() -> Self {
        Self("default".into())
    }
}

impl LimitId {
    /// For a limit that is a field of its document, and goes by that field's name.
    pub(crate) fn of_field(name: &'static str) -> Self {
        Self(name.into())
    }
}

/// One trimmed, visible line. A hidden character would make two names look alike and count apart.
pub(crate) fn line(text: &str, max_bytes: usize) -> Result<&str, String> {
    let text = text.trim();
    if text.is_empty() {
        return Err("This cannot be empty.".into());
    }
    if text.len() > max_bytes {
        return Err(format!("Use at most {max_bytes} bytes; this has {}.", text.len()));
    }
    match text.chars().find(|c| crate::words::is_invisible(*c)) {
        Some(hidden) => Err(format!("Remove the invisible character U+{:04X}.", u32::from(hidden))),
        None => Ok(text),
    }
}
