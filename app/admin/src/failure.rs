//! What callers are told when the fault is not theirs.

use std::str::FromStr;

use capstan_contract::Problem;
use capstan_engine::Error;
use capstan_rules::{Code, Novelty};

use crate::Result;

/// Logs nothing: a failed batch fails every decision in it, and the engine has said why once.
pub fn problem_of(error: Error) -> Problem {
    match error {
        Error::InvalidKey => Problem::unauthenticated(
            "Send a runtime key as `Authorization: Bearer`. This one is missing, unknown, revoked or expired.",
        ),
        Error::Overloaded => {
            Problem::new(503, "OVERLOADED", "Too many requests are waiting. Try again shortly.").retry_in(1)
        }
        Error::Unavailable | Error::Store(_) => Problem::store_unavailable(),
    }
}

pub fn too_many_new(kind: Novelty) -> Problem {
    let code = Code::CreationRateLimit;
    Problem::new(code.http_status(), code.as_str(), kind.refusal()).retry_in(Novelty::RETRY_SECONDS.into())
}

pub(crate) fn engine_failed(error: Error) -> Problem {
    tracing::error!(%error, "the engine failed");
    problem_of(error)
}

/// Parses text that Capstan itself stored.
pub(crate) fn stored<T: FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(unexpected)
}

pub(crate) fn unexpected(error: impl std::fmt::Display) -> Problem {
    tracing::error!(%error, "a request failed unexpectedly");
    Problem::internal()
}
