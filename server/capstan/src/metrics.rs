//! `GET /metrics`, for Prometheus. Its token is a setting, so that a scrape needs no database.

use std::ffi::OsStr;

use anyhow::{Result, ensure};
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use capstan_engine::Engine;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

const VARIABLE: &str = "CAPSTAN_METRICS_TOKEN";
const SHORTEST_TOKEN: usize = 16;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The token's hash, which compares in constant time. With none, metrics are off.
#[derive(Clone, Copy)]
pub struct Access(Option<blake3::Hash>);

impl Access {
    pub fn by(token: Option<&OsStr>) -> Result<Self> {
        let token = token.unwrap_or_default().as_encoded_bytes().trim_ascii();
        if token.is_empty() {
            return Ok(Self(None));
        }
        ensure!(
            token.len() >= SHORTEST_TOKEN && token.iter().all(u8::is_ascii_graphic),
            "{VARIABLE} must be {SHORTEST_TOKEN} or more ASCII characters with no spaces; `openssl rand -hex 24` makes one"
        );
        Ok(Self(Some(blake3::hash(token))))
    }
}

pub fn router(engine: Engine, access: Access) -> Router {
    Router::new().route("/metrics", get(move |request: Parts| scrape(engine, access, request)))
}

async fn scrape(engine: Engine, Access(expected): Access, request: Parts) -> Response {
    let Some(expected) = expected else {
        return (StatusCode::NOT_FOUND, format!("Metrics are off. Set {VARIABLE} to turn them on.\n"))
            .into_response();
    };
    if capstan_rest::bearer(&request).map(|token| blake3::hash(token.as_bytes())) != Some(expected) {
        let advice = format!("Send {VARIABLE} as a bearer token.\n");
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response();
    }
    let mut registry = Registry::with_prefix("capstan");
    registry.register("build", "The running program", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
    engine.register_metrics(&mut registry).await;
    capstan_gateway::register_metrics(&mut registry);
    let mut text = String::new();
    match encode(&mut text, &registry) {
        Ok(()) => ([(CONTENT_TYPE, OPEN_METRICS), (CACHE_CONTROL, "no-store")], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
