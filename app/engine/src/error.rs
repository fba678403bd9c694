use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no decision. A refusal is a decision, not an error.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The key was revoked, or has expired, since it was identified.
    #[error("the key is not valid")]
    InvalidKey,
    #[error("too many requests are waiting for a decision")]
    Overloaded,
    /// If this came during a commit, the request may have been counted.
    #[error("the database did not answer in time")]
    Unavailable,
    #[error("the database failed: {0}")]
    Store(#[source] Arc<sqlx::Error>),
}

impl Error {
    /// Whether the database is gone, as against busy or refusing a statement. Only then may a limit fail
    /// open: otherwise a flood could switch limits off.
    pub(crate) fn is_outage(&self) -> bool {
        // SQLSTATEs: disk full, shutdown, system, not accepting, read-only, no such database.
        matches!(self, Self::Unavailable)
            || self.is_lost_connection()
            || self.is_among(&["53100", "57P", "58", "55000", "25006", "3D000"])
    }

    /// Whether one connection ended, which says nothing yet of the next.
    pub(crate) fn is_lost_connection(&self) -> bool {
        use sqlx::Error::{Io, Protocol, Tls};
        matches!(self, Self::Store(error) if matches!(**error, Io(_) | Tls(_) | Protocol(_)))
            || self.is_among(&["08", "57P01"])
    }

    pub(crate) fn is_among(&self, states: &[&str]) -> bool {
        let Self::Store(error) = self else { return false };
        let code = error.as_database_error().and_then(|error| error.code());
        code.is_some_and(|code| states.iter().any(|state| code.starts_with(state)))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(Arc::new(error))
    }
}

/// For a stored value that this version cannot read.
pub(crate) fn unreadable(error: impl Into<sqlx::error::BoxDynError>) -> Error {
    sqlx::Error::Decode(error.into()).into()
}
