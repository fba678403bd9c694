//! A model provider and an MCP server whose streams stop halfway until they are let go.

use std::convert::Infallible;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::post;
use futures::{StreamExt, stream};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::server::Server;

pub const API_KEY: &str = "sk-known-only-to-the-gateway";
pub const MAX_TOKENS: i64 = 5000;
/// What a whole reply reports.
pub const TOKENS: i64 = 42;

pub struct Provider {
    url: String,
    go_on: CancellationToken,
}

impl Provider {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, go_on) = (format!("http://{}", listener.local_addr().unwrap()), CancellationToken::new());
        let halves = |first: Value, second: String| {
            let go_on = go_on.clone();
            post(move |headers: HeaderMap| async move {
                if headers["authorization"] != format!("Bearer {API_KEY}") {
                    return StatusCode::UNAUTHORIZED.into_response();
                }
                let second = stream::once(go_on.cancelled_owned()).map(move |()| second.clone());
                let events = stream::iter([format!("data: {first}\n\n")]).chain(second);
                let body = Body::from_stream(events.map(Ok::<_, Infallible>));
                ([("content-type", "text/event-stream")], body).into_response()
            })
        };
        let words = json!({ "choices": [{ "index": 0, "delta": { "content": "The first half." } }] });
        let end = json!({
            "choices": [{ "index": 0, "delta": { "content": "The second half." }, "finish_reason": "stop" }],
            "usage": { "prompt_tokens": 12, "completion_tokens": TOKENS - 12 },
        });
        let log =
            json!({ "jsonrpc": "2.0", "method": "notifications/message", "params": { "data": "Busy." } });
        let result =
            json!({ "jsonrpc": "2.0", "id": 1, "result": { "content": [], "note": "The second half." } });
        let router = Router::new()
            .route("/v1/chat/completions", halves(words, format!("data: {end}\n\ndata: [DONE]\n\n")))
            .route("/mcp", halves(log, format!("data: {result}\n\n")));
        tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, go_on }
    }

    /// Adds the upstreams `models` and `tools`.
    pub async fn add_to(&self, server: &Server, token: &str) {
        for (name, kind, path) in [("models", "openai", ""), ("tools", "mcp", "/mcp")] {
            let upstream = json!({ "kind": kind, "url": format!("{}{path}", self.url), "api_key": API_KEY });
            server.send(token, Method::PUT, &format!("/api/upstreams/{name}"), upstream).await;
        }
    }

    pub fn go_on(&self) {
        self.go_on.cancel();
    }
}

impl Server {
    /// Returns once the first half has come.
    pub async fn begin_chat(&self, key: &str) -> Response {
        let messages = json!([{ "role": "user", "content": "Hello" }]);
        let body =
            json!({ "model": "gpt-4o", "stream": true, "max_tokens": MAX_TOKENS, "messages": messages });
        self.begin(key, "/gateway/models/v1/chat/completions", body).await
    }

    pub async fn begin_tool_call(&self, key: &str) -> Response {
        let body =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "search" } });
        self.begin(key, "/mcp/tools", body).await
    }

    async fn begin(&self, key: &str, path: &str, body: Value) -> Response {
        let request = self.request(Method::POST, path).bearer_auth(key).json(&body);
        let mut reply = request.header("accept", "application/json, text/event-stream").send().await.unwrap();
        let first = reply.chunk().await.unwrap();
        assert_eq!(reply.status(), 200, "{first:?}");
        reply
    }

    /// Gives the organization a budget, by which [`Self::tokens_used`] can tell.
    pub async fn count_tokens(&self, token: &str) {
        let budget = json!({ "id": "tokens", "window": "month", "unit": "tokens", "limit": 1_000_000 });
        self.send(token, Method::PUT, "/api/org/limits", json!({ "budgets": [budget] })).await;
    }

    pub async fn tokens_used(&self, token: &str) -> i64 {
        let limits = self.get(token, "/api/agents/support/limits").await;
        let budget = limits["effective"].as_array().unwrap().iter().find(|limit| limit["id"] == "tokens");
        budget.and_then(|budget| budget["used"].as_i64()).unwrap_or_else(|| panic!("{limits}"))
    }
}
