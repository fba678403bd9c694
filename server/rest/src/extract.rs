//! Extractors whose refusals are problem documents. Who is calling is a type, so no handler forgets to ask.

use axum::extract::{FromRequestParts, Path};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use capstan_admin::{Actor, Admin};
use capstan_contract::Problem;
use capstan_rules::FieldError;
use serde::de::DeserializeOwned;

pub use crate::body::Body;
use crate::failure::Failure;

pub fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, secret) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// A person, known by their personal token or else by their session cookie.
pub struct Acting(pub Actor);

impl FromRequestParts<Admin> for Acting {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> Result<Self, Failure> {
        let (actor, advice) = match bearer(parts) {
            Some(token) => (
                admin.actor_by_token(token).await?,
                "This is not a personal token, or no longer one. Runtime keys work on /v1 only.",
            ),
            None => {
                (parts.extensions.remove(), "Sign in, or send a personal token as `Authorization: Bearer`.")
            }
        };
        let actor: Actor = actor.ok_or_else(|| Problem::unauthenticated(advice))?;
        parts.extensions.insert(actor.holder());
        Ok(Self(actor))
    }
}

/// The one variable part of a route's path.
pub struct Id(pub String);

impl FromRequestParts<Admin> for Id {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> Result<Self, Failure> {
        let Path(id) = Path::from_request_parts(parts, admin).await.map_err(|_| Problem::not_found("id"))?;
        Ok(Self(id))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Admin> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &Admin) -> Result<Self, Failure> {
        let query = axum::extract::Query::try_from_uri(&parts.uri).map_err(|rejection| {
            // The cause reads "field: what is wrong with it".
            let cause = std::error::Error::source(&rejection).map(ToString::to_string).unwrap_or_default();
            let (field, message) = cause.split_once(": ").unwrap_or(("", &cause));
            Problem::from(FieldError::new(field, "INVALID", message))
        })?;
        Ok(Self(query.0))
    }
}
