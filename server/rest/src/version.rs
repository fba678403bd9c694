//! `ETag` and `If-Match`, for the documents that people edit.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::HeaderName;
use axum::http::header::{ETAG, IF_MATCH};
use axum::http::request::Parts;
use capstan_admin::Admin;
use capstan_contract::Problem;

use crate::failure::Failure;

pub type Versioned<T> = Result<([(HeaderName, String); 1], Json<T>), Failure>;

pub fn versioned<T>(version: i64, view: T) -> Versioned<T> {
    Ok(([(ETAG, format!("\"{version}\""))], Json(view)))
}

/// The version that the caller last read, if they said.
pub struct IfMatch(pub Option<i64>);

impl FromRequestParts<Admin> for IfMatch {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &Admin) -> Result<Self, Failure> {
        let Some(tag) = parts.headers.get(IF_MATCH).filter(|tag| *tag != "*") else { return Ok(Self(None)) };
        // A proxy that compresses replies weakens their tags on the way.
        let version =
            tag.to_str().ok().and_then(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().ok());
        let detail = "If-Match does not hold an ETag of this document. Send the one that GET gave.";
        Ok(Self(Some(version.ok_or_else(|| Problem::new(412, "STALE_VERSION", detail))?)))
    }
}
