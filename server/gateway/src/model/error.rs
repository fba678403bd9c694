//! Capstan's errors, in the shape that the provider's clients read.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use capstan_contract::{Problem, UpstreamKind};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Shape {
    OpenAi,
    Anthropic,
}

impl Shape {
    pub fn of(kind: UpstreamKind) -> Self {
        if kind == UpstreamKind::Anthropic { Self::Anthropic } else { Self::OpenAi }
    }

    /// A guess, for as long as the upstream is not known.
    pub fn expected_by(parts: &Parts) -> Self {
        if parts.headers.contains_key("anthropic-version") || parts.uri.path().contains("/v1/messages") {
            Self::Anthropic
        } else {
            Self::OpenAi
        }
    }

    pub fn body(self, problem: &Problem) -> Value {
        let kind = match problem.status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let mut error = json!({ "type": kind, "code": problem.code, "message": problem.detail });
        match self {
            Self::Anthropic => json!({ "type": "error", "error": error }),
            Self::OpenAi => {
                error["param"] = json!(problem.errors.first().map(|error| &error.field));
                json!({ "error": error })
            }
        }
    }

    pub fn response(self, problem: &Problem) -> Response {
        let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(self.body(problem))).into_response();
        if let Some(seconds) = problem.retry_after {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response
    }
}
