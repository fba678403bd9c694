//! The provider routes that are forwarded: those that can be metered, and some that are free.

use axum::http::request::Parts;
use capstan_contract::Problem;
use capstan_contract::UpstreamKind::{self, Anthropic, OpenAi};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    /// Shortens a conversation of the Responses API.
    Compact,
    Embeddings,
    Messages,
}

impl Api {
    pub fn can_stream(self) -> bool {
        !matches!(self, Self::Compact | Self::Embeddings)
    }
}

pub struct Route {
    /// None if the route is free.
    pub api: Option<Api>,
    /// What follows the upstream's URL.
    pub path: String,
}

impl Route {
    pub fn find(kind: UpstreamKind, upstream: &str, parts: &Parts) -> Result<Self, Problem> {
        // A base URL typed with a last slash leaves an empty segment.
        let segments: Vec<_> = parts.uri.path().split('/').skip(3).filter(|part| !part.is_empty()).collect();
        let api = match (kind, parts.method.as_str(), segments.as_slice()) {
            (OpenAi, "POST", ["v1", "chat", "completions"]) => Some(Api::Chat),
            (OpenAi, "POST", ["v1", "responses"]) => Some(Api::Responses),
            (OpenAi, "POST", ["v1", "responses", "compact"]) => Some(Api::Compact),
            (OpenAi, "POST", ["v1", "embeddings"]) => Some(Api::Embeddings),
            (Anthropic, "POST", ["v1", "messages"]) => Some(Api::Messages),
            (OpenAi, "POST", ["v1", "responses", "input_tokens"])
            | (Anthropic, "POST", ["v1", "messages", "count_tokens"])
            | (_, "GET", ["v1", "models"]) => None,
            (_, "GET", ["v1", "models", model]) if is_plain(model) => None,
            _ => return Err(not_forwarded(kind, upstream)),
        };
        Ok(Self { api, path: segments.join("/") })
    }
}

fn is_plain(model: &str) -> bool {
    model.starts_with(|c: char| c.is_ascii_alphanumeric())
        && model.chars().all(|c| c.is_ascii_alphanumeric() || "._-:@".contains(c))
}

fn not_forwarded(kind: UpstreamKind, upstream: &str) -> Problem {
    let (posts, base) = match kind {
        Anthropic => ("/v1/messages and /v1/messages/count_tokens", ""),
        _ => (
            "/v1/chat/completions, /v1/responses, /v1/responses/compact, /v1/responses/input_tokens and /v1/embeddings",
            "/v1",
        ),
    };
    let detail = format!(
        "Capstan forwards only what it can meter. For this upstream that is POST {posts}, and GET /v1/models. \
         The client's base URL should end in /gateway/{upstream}{base}."
    );
    Problem::new(404, "ROUTE_NOT_FORWARDED", detail)
}
