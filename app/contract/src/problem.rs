use std::fmt;

use capstan_rules::input::FieldError;
use serde::{Deserialize, Serialize};

/// An RFC 9457 problem document: the one shape of every error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    /// The HTTP status.
    pub status: u16,
    /// Stable, for programs to match on.
    pub code: String,
    pub title: String,
    /// What went wrong, as a sentence for a person.
    pub detail: String,
    /// Every bad field of the input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
    /// Seconds until trying again can work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

impl Problem {
    pub fn new(status: u16, code: &str, detail: impl Into<String>) -> Self {
        Self {
            status,
            code: code.to_owned(),
            title: Self::title_of(status).to_owned(),
            detail: detail.into(),
            errors: Vec::new(),
            retry_after: None,
        }
    }

    /// A problem with no `type` takes its status's phrase as its title.
    pub fn title_of(status: u16) -> &'static str {
        match status {
            400 => "Bad Request",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "Not Found",
            405 => "Method Not Allowed",
            408 => "Request Timeout",
            409 => "Conflict",
            410 => "Gone",
            412 => "Precondition Failed",
            413 => "Content Too Large",
            415 => "Unsupported Media Type",
            422 => "Unprocessable Content",
            429 => "Too Many Requests",
            502 => "Bad Gateway",
            503 => "Service Unavailable",
            504 => "Gateway Timeout",
            _ => "Internal Server Error",
        }
    }

    pub fn unauthenticated(detail: impl Into<String>) -> Self {
        Self::new(401, "UNAUTHENTICATED", detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(403, "FORBIDDEN", detail)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(404, "NOT_FOUND", format!("There is no such {what}."))
    }

    pub fn internal() -> Self {
        Self::new(500, "INTERNAL", "Something went wrong on the server. Its log has the cause.")
    }

    pub fn store_unavailable() -> Self {
        Self::new(503, "STORE_UNAVAILABLE", "The database cannot be reached. Try again shortly.").retry_in(1)
    }

    pub fn retry_in(self, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }

    /// The message to show at one field of a form.
    pub fn at(&self, field: &str) -> Option<&str> {
        self.errors.iter().find(|error| error.field == field).map(|error| error.message.as_str())
    }
}

impl From<Vec<FieldError>> for Problem {
    fn from(errors: Vec<FieldError>) -> Self {
        let detail = match errors.as_slice() {
            [only] => only.to_string(),
            several => format!("{} fields are not valid.", several.len()),
        };
        Self { errors, ..Self::new(422, "INVALID_INPUT", detail) }
    }
}

impl From<FieldError> for Problem {
    fn from(error: FieldError) -> Self {
        vec![error].into()
    }
}

/// The cause goes to the log, not to the caller.
#[cfg(feature = "sqlx")]
impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        tracing::error!(%error, "a database query failed");
        // SQLSTATEs: connection, resources, a lock's timeout, shutdown, system, a transaction that
        // stalled and was ended, and read-only after a failover.
        const PASSING: [&str; 7] = ["08", "53", "55", "57", "58", "25P03", "25006"];
        let is_passing = |state: &str| PASSING.iter().any(|class| state.starts_with(class));
        match error {
            sqlx::Error::Io(_)
            | sqlx::Error::Tls(_)
            | sqlx::Error::PoolTimedOut
            | sqlx::Error::PoolClosed => Self::store_unavailable(),
            sqlx::Error::Database(error) if error.code().is_some_and(|state| is_passing(&state)) => {
                Self::store_unavailable()
            }
            _ => Self::internal(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}
