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
        // SQLSTATEs: connection, disk full, shutdown, system, not accepting, read-only, no such database.
        const GONE: [&str; 7] = ["08", "53100", "57P", "58", "55000", "25006", "3D000"];
        match self {
            Self::Unavailable => true,
            Self::Store(error) => match &**error {
                sqlx::Error::Database(error) => {
                    error.code().is_some_and(|code| GONE.iter().any(|class| code.starts_with(class)))
                }
                other => matches!(other, sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_)),
            },
            Self::InvalidKey | Self::Overloaded => false,
        }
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
