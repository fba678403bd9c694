//! A server on loopback that takes notices, and answers as it is told to.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::app::{App, Org, text};

pub const SECRET_PATH: &str = "/services/private-part";

pub struct Receiver {
    pub url: String,
    /// The status, and `Retry-After`. With none, requests hang.
    answer: watch::Sender<Option<(u16, &'static str)>>,
    received: Arc<Mutex<Vec<(HeaderMap, Value)>>>,
    server: JoinHandle<()>,
}

impl Receiver {
    pub async fn start() -> Self {
        let (answer, answers) = watch::channel(Some((200, "")));
        let received = Arc::new(Mutex::new(Vec::new()));
        let kept = received.clone();
        let take = move |headers: HeaderMap, axum::Json(body): axum::Json<Value>| {
            kept.lock().unwrap().push((headers, body));
            let mut answers = answers.clone();
            async move {
                let (status, wait) = answers.wait_for(Option::is_some).await.unwrap().unwrap();
                (StatusCode::from_u16(status).unwrap(), [("retry-after", wait)], "a private reply")
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}{SECRET_PATH}", listener.local_addr().unwrap());
        let router = Router::new().route(SECRET_PATH, axum::routing::post(take));
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, answer, received, server }
    }

    /// Makes it a channel, and gives the channel's path.
    pub async fn join(&self, org: &Org, kind: &str, events: Value) -> String {
        let channel = json!({ "name": self.url.replace(SECRET_PATH, ""), "kind": kind, "url": self.url, "events": events });
        format!("/api/channels/{}", text(&org.admin.post("/api/channels", channel).await.ok()["id"]))
    }

    pub fn answer(&self, status: u16, retry_after: &'static str) {
        self.answer.send_replace(Some((status, retry_after)));
    }

    pub fn hang(&self) {
        self.answer.send_replace(None);
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.received.lock().unwrap().iter().map(|(_, body)| body.clone()).collect()
    }

    pub fn headers(&self, name: &str) -> Vec<String> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .map(|(headers, _)| headers[name].to_str().unwrap().into())
            .collect()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl App {
    /// Lets the time pass, and then sends all that is due.
    pub async fn deliver_after(&self, seconds: i64) {
        self.clock.advance(chrono::TimeDelta::seconds(seconds));
        futures::future::try_join_all(self.admin.deliver_notices().await.unwrap()).await.unwrap();
    }
}
