//! What a client is sent: JSON-RPC messages, whole or as a stream, or an error.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use capstan_contract::Problem;
use futures::stream::{self, BoxStream, StreamExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::forward::{Fault, reply_headers};
use crate::sse::{self, Sse};

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INVALID_REQUEST: i64 = -32600;
pub(super) const INVALID_PARAMS: i64 = -32602;
const INTERNAL_ERROR: i64 = -32603;
pub(super) const HEADER_MISMATCH: i64 = -32020;

const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(15);

pub(super) type Events = BoxStream<'static, Sse>;

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub content: Content,
}

pub(super) enum Content {
    Nothing,
    One(String),
    Batch(Vec<String>),
    Stream(Events),
}

impl Reply {
    /// One of the gateway's own.
    pub fn of(content: Content) -> Self {
        Self { status: StatusCode::OK, headers: reply_headers(&HeaderMap::new()), content }
    }
}

impl Content {
    pub fn into_events(self) -> Events {
        let messages = match self {
            Self::Stream(events) => return events,
            Self::Nothing => Vec::new(),
            Self::One(message) => vec![message],
            Self::Batch(messages) => messages,
        };
        stream::iter(messages).map(event).boxed()
    }
}

pub(super) fn event(message: String) -> Sse {
    Sse::default().event("message").data(message)
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let Self { status, mut headers, content } = self;
        headers.remove(CONTENT_TYPE);
        headers.remove(CONTENT_ENCODING);
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
        let (kind, body) = match content {
            Content::Nothing => return (status, headers).into_response(),
            Content::One(message) => ("application/json", message.into()),
            Content::Batch(messages) => ("application/json", format!("[{}]", messages.join(",")).into()),
            Content::Stream(events) => ("text/event-stream", kept_alive(events)),
        };
        (status, headers, [(CONTENT_TYPE, kind)], body).into_response()
    }
}

fn kept_alive(events: Events) -> Body {
    Body::from_stream(stream::unfold(events, |mut events| async {
        let bytes = match timeout(KEEP_ALIVE_EVERY, events.next()).await {
            Ok(event) => sse::write(event?),
            Err(_) => sse::KEEP_ALIVE,
        };
        Some((Ok::<_, Infallible>(bytes), events))
    }))
}

/// A JSON-RPC error, ours or an upstream's. A refused call is not one: it has a result.
pub(super) struct Failure {
    pub status: StatusCode,
    pub headers: Box<HeaderMap>,
    pub error: Value,
}

impl Failure {
    pub fn bad_request(code: i64, message: impl Into<String>) -> Self {
        let error = json!({ "code": code, "message": message.into() });
        Self { status: StatusCode::BAD_REQUEST, headers: Box::default(), error }
    }

    pub fn answer_to(&self, id: &Value) -> String {
        json!({ "jsonrpc": "2.0", "id": id, "error": self.error }).to_string()
    }

    pub fn answers_to(&self, ids: &[Value]) -> Content {
        Content::Batch(ids.iter().map(|id| self.answer_to(id)).collect())
    }

    pub fn into_response_to(self, id: &Value) -> Response {
        let content = Content::One(self.answer_to(id));
        Reply { status: self.status, headers: *self.headers, content }.into_response()
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut headers = Box::<HeaderMap>::default();
        headers.extend(problem.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        let code = if status.is_server_error() { INTERNAL_ERROR } else { INVALID_REQUEST };
        let error = json!({ "code": code, "message": problem.detail, "data": { "code": problem.code } });
        Self { status, headers, error }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        fault.problem().into()
    }
}
