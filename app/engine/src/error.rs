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

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(Arc::new(error))
    }
}

/// For a stored value that this version cannot read.
pub(crate) fn unreadable(error: impl Into<sqlx::error::BoxDynError>) -> Error {
    sqlx::Error::Decode(error.into()).into()
}
