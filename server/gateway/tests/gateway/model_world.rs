//! A node in front of one scripted provider, known to it as `openai` and as `anthropic`.

use std::collections::VecDeque;
use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use crate::user::Reply;
use crate::world::{Server, World};

pub const CHAT: &str = "/gateway/openai/v1/chat/completions";
pub const RESPONSES: &str = "/gateway/openai/v1/responses";
pub const MESSAGES: &str = "/gateway/anthropic/v1/messages";
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Models {
    world: World,
    script: Arc<Mutex<VecDeque<oneshot::Receiver<Response>>>>,
    pub received: watch::Receiver<Vec<(Parts, Bytes)>>,
    pub provider: Server,
}

impl Deref for Models {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Models {
    /// With roomy budgets `tokens` and `dollars`, a price for the model `m`, and a cap of one `refund` an hour.
    pub async fn start(pool: PgPool) -> Self {
        let (world, script) = (World::start(pool).await, Arc::<Mutex<VecDeque<_>>>::default());
        let ((record, received), answers) = (watch::channel(Vec::new()), script.clone());
        let answer = move |request: Request| async move {
            let (parts, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let answer: oneshot::Receiver<Response> =
                answers.lock().pop_front().expect("no answer is scripted");
            record.send_modify(|received| received.push((parts, body)));
            answer.await.unwrap_or_default()
        };
        let provider = world.upstream("openai", "openai", Router::new().fallback(answer)).await;
        world.upstream_at("anthropic", "anthropic", &provider.url).await;
        let price = json!({ "input": 1000, "output": 4000, "cache_read": 100, "cache_write": 2000 });
        world.admin.put("/api/prices", json!({ "m": price })).await.ok();
        let models = Self { world, script, received, provider };
        models.set_budgets(100_000_000).await;
        models.cap_refunds(1, "block").await;
        models
    }

    pub async fn set_budgets(&self, tokens: i64) {
        let budget =
            |unit: &str, limit: i64| json!({ "id": unit, "window": "month", "unit": unit, "limit": limit });
        self.set_limits(json!({ "budgets": [budget("tokens", tokens), budget("dollars", 1_000_000)] })).await;
    }

    pub async fn cap_refunds(&self, limit: i64, action: &str) {
        let cap = json!({ "id": "refunds", "target": "*refund", "window": "hour", "limit": limit, "action": action });
        self.set_limits(json!({ "call_caps": [cap] })).await;
    }

    /// The provider's next answer, which it gives once it is sent.
    pub fn will_wait(&self) -> oneshot::Sender<Response> {
        let (sender, answer) = oneshot::channel();
        self.script.lock().push_back(answer);
        sender
    }

    pub fn will_answer(&self, answer: impl IntoResponse) {
        self.will_wait().send(answer.into_response()).unwrap();
    }

    /// The stream ends when the feed is dropped.
    pub fn will_stream(&self) -> Feed {
        let (sender, mut chunks) = mpsc::unbounded_channel();
        let body = Body::from_stream(futures::stream::poll_fn(move |context| chunks.poll_recv(context)));
        self.will_answer(([("content-type", "text/event-stream")], body));
        Feed(sender)
    }

    pub async fn until_received(&self, count: usize) {
        timeout(PATIENCE, self.received.clone().wait_for(|all| all.len() >= count)).await.unwrap().unwrap();
    }

    pub fn last_body(&self) -> String {
        String::from_utf8(self.received.borrow().last().unwrap().1.to_vec()).unwrap()
    }

    /// What the agent gets when the provider answers `answer`.
    pub async fn whole(&self, path: &str, answer: Value) -> Reply {
        self.will_answer(axum::Json(answer));
        self.agent.post(path, json!({ "model": "m", "max_tokens": 500 })).await
    }

    pub async fn open(&self, path: &str) -> Listener {
        self.open_with(path, STREAMED).await
    }

    pub async fn open_with(&self, path: &str, body: &str) -> Listener {
        let response = self.agent.request(Method::POST, path).body(body.to_owned()).send().await.unwrap();
        assert_eq!(response.status(), 200);
        Listener { response, bytes: Vec::new() }
    }

    /// What the agent gets when the provider streams `events`.
    pub async fn streamed(&self, path: &str, events: &[Value]) -> Vec<Value> {
        self.will_stream().events(events);
        self.open(path).await.events().await
    }

    /// The count of tokens as it stands, with whatever is still reserved.
    pub async fn tokens_now(&self) -> Value {
        let limits = self.admin.get("/api/agents/support/limits").await.ok();
        limits["effective"].as_array().unwrap().iter().find(|limit| limit["id"] == "tokens").unwrap()["used"]
            .clone()
    }
}

/// A request of 44 bytes, whose input is guessed at [`GUESS`] tokens.
pub const STREAMED: &str = r#"{"model":"m","max_tokens":500,"stream":true}"#;
pub const GUESS: i64 = 11;

pub struct Feed(pub mpsc::UnboundedSender<io::Result<Bytes>>);

impl Feed {
    pub fn bytes(&self, bytes: impl Into<Bytes>) {
        self.0.send(Ok(bytes.into())).unwrap();
    }

    pub fn events(&self, events: &[Value]) {
        self.bytes(wire(events));
    }
}

/// Text stands for itself, as `[DONE]` does.
pub fn wire(events: &[Value]) -> String {
    let written = events.iter().map(|event| match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (None, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    });
    written.collect()
}

pub struct Listener {
    pub response: reqwest::Response,
    bytes: Vec<u8>,
}

impl Listener {
    /// Everything so far, once it has `text`.
    pub async fn until(&mut self, text: &str) -> String {
        while !String::from_utf8_lossy(&self.bytes).contains(text) {
            assert!(self.read().await, "it ended with no {text}: {}", String::from_utf8_lossy(&self.bytes));
        }
        String::from_utf8_lossy(&self.bytes).into()
    }

    /// The data of every event, to the stream's end.
    pub async fn events(mut self) -> Vec<Value> {
        while self.read().await {}
        let data =
            str::from_utf8(&self.bytes).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
        data.map(|data| serde_json::from_str(data).unwrap_or(json!(data))).collect()
    }

    async fn read(&mut self) -> bool {
        let chunk = timeout(PATIENCE, self.response.chunk()).await.unwrap().unwrap();
        chunk.map(|chunk| self.bytes.extend(chunk)).is_some()
    }
}

/// Checks for an error in either provider's shape, and gives its message.
#[track_caller]
pub fn failed<'a>(reply: &'a Reply, status: u16, code: &str) -> &'a str {
    assert_eq!((reply.status, &reply.body["error"]["code"]), (status, &json!(code)), "{}", reply.body);
    reply.body["error"]["message"].as_str().unwrap()
}
