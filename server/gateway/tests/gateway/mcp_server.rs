//! A mock MCP server that records what reaches it, and a client of the gateway.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::user::{Reply, User};
use crate::world::{Server, World};

pub const PATH: &str = "/mcp/stripe";
pub const SESSION: &str = "session-at-the-upstream";

#[derive(Clone)]
pub struct Received {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: String,
}

/// A world whose upstream `stripe` is a mock, with the cap `refunds` on `stripe/refund`.
pub struct Mcp {
    pub world: World,
    pub client: User,
    received: Arc<Mutex<Vec<Received>>>,
    _upstream: Server,
}

impl Mcp {
    pub async fn start(pool: PgPool, limit: i64, action: &str) -> Self {
        Self::answering(pool, limit, action, well_behaved).await
    }

    pub async fn answering(
        pool: PgPool,
        limit: i64,
        action: &str,
        answer: impl Fn(&Received) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let (world, received) = (World::start(pool).await, Arc::<Mutex<Vec<Received>>>::default());
        let serve = move |State(all): State<Arc<Mutex<Vec<Received>>>>, method, headers, body| async move {
            let request = Received { method, headers, body };
            all.lock().push(request.clone());
            answer(&request)
        };
        let mock = Router::new().fallback(serve).with_state(received.clone());
        let upstream = world.upstream("stripe", "mcp", mock).await;
        world.set_limits(refunds(limit, "hour", action)).await;
        Self { client: client(&world.agent), world, received, _upstream: upstream }
    }

    pub async fn post(&self, body: impl ToString) -> Reply {
        self.client.post(PATH, body).await
    }

    /// Gives the reply as soon as its headers are in.
    pub async fn open(&self, body: Value) -> reqwest::Response {
        self.client.request(Method::POST, PATH).body(body.to_string()).send().await.unwrap()
    }

    /// A client in a new session.
    pub async fn initialize(&self) -> User {
        let reply = self.post(request(0, "initialize")).await;
        self.client.with("mcp-session-id", reply.header("mcp-session-id"))
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    /// The order of each refund that reached the upstream.
    pub fn refunded(&self) -> Vec<Value> {
        let messages = self.received().into_iter().flat_map(|request| members(&request.body));
        let refunds = messages.filter(|message| message["params"]["name"] == "refund");
        refunds.map(|call| call["params"]["arguments"]["order"].clone()).collect()
    }

    pub async fn approve(&self) {
        self.world.admin.act(&format!("{}/approve", self.world.held().await)).await.ok();
    }
}

pub fn client(agent: &User) -> User {
    agent.with("accept", "application/json, text/event-stream")
}

pub fn refunds(limit: i64, window: &str, action: &str) -> Value {
    let cap = json!({ "id": "refunds", "target": "stripe/refund", "window": window, "limit": limit, "action": action });
    json!({ "call_caps": [cap] })
}

pub fn request(id: i64, method: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method })
}

/// Its id is its order's number.
pub fn refund(order: i64) -> Value {
    let params = json!({ "name": "refund", "arguments": { "order": order } });
    json!({ "jsonrpc": "2.0", "id": order, "method": "tools/call", "params": params })
}

pub fn done(id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": { "content": [{ "type": "text", "text": "Done." }] } })
}

/// The sentence of a refused call.
#[track_caller]
pub fn refusal(answer: &Value) -> &str {
    assert_eq!(answer["result"]["isError"], true, "{answer}");
    answer["result"]["content"][0]["text"].as_str().unwrap()
}

pub fn members(body: &str) -> Vec<Value> {
    match serde_json::from_str(body) {
        Ok(Value::Array(members)) => members,
        other => other.into_iter().collect(),
    }
}

pub fn well_behaved(request: &Received) -> Response {
    let messages = members(&request.body);
    let requests = messages.iter().filter(|message| message.get("method").is_some());
    let answers: Vec<_> = requests.filter_map(|message| message.get("id")).map(done).collect();
    if answers.is_empty() {
        return StatusCode::ACCEPTED.into_response();
    }
    let in_session = messages[0]["method"] == "initialize" || request.headers.contains_key("mcp-session-id");
    let body = if request.body.starts_with('[') { json!(answers) } else { answers[0].clone() };
    (in_session.then_some([("mcp-session-id", SESSION)]), Json(body)).into_response()
}

pub fn as_stream(body: impl Into<axum::body::Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

pub fn messages_in(stream: &str) -> Vec<Value> {
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: ")).filter(|data| !data.is_empty());
    data.map(|data| data.parse().unwrap()).collect()
}

/// Up to the end of the next event.
pub async fn next_event(stream: &mut reqwest::Response) -> String {
    let mut text = String::new();
    while !text.ends_with("\n\n") {
        text += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    text
}

pub async fn rest_of(stream: reqwest::Response) -> Vec<Value> {
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    messages_in(&stream.text().await.unwrap())
}
