//! Extractors whose refusals are problem documents. Who is calling is a type, so no handler forgets to ask.

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use capstan_admin::{Actor, Admin};
use capstan_contract::Problem;
use capstan_rules::FieldError;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;

const MAX_BODY_BYTES: usize = 1 << 20;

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
        Ok(Self(actor.ok_or_else(|| Problem::unauthenticated(advice))?))
    }
}

/// The body as JSON, whatever its `Content-Type`, since plain `curl -d` calls it a form. None is `{}`.
pub struct Body(pub Value);

impl FromRequest<Admin> for Body {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &Admin) -> Result<Self, Failure> {
        Self::read(request).await
    }
}

impl Body {
    pub async fn read(request: Request) -> Result<Self, Failure> {
        let bytes = bytes_of(request, MAX_BODY_BYTES).await?;
        let json = if bytes.trim_ascii().is_empty() { b"{}" } else { &*bytes };
        Ok(Self(capstan_rules::json::parse(json).map_err(Problem::from)?))
    }
}

/// Refuses a body past `max_bytes` without reading it, if its length is stated.
pub async fn bytes_of(request: Request, max_bytes: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        Problem::new(
            413,
            "BODY_TOO_LARGE",
            format!("This route takes a body of {} MiB at most.", max_bytes >> 20),
        )
    };
    let body = request.into_body();
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, max_bytes).await.map_err(|_| too_large())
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
