//! A running `capstan serve`, and requests to it.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, StatusCode};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::program::patiently;

pub struct Server {
    process: Child,
    client: Client,
    pub url: String,
    /// The last thing that it printed.
    pub link: String,
}

impl Server {
    pub async fn start(mut command: Command) -> Self {
        let mut process = command.env("CAPSTAN_LOG", "warn").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut addresses = Vec::new();
        while addresses.len() < 2 {
            let line = lines.next_line().await.unwrap().expect("the server ended before it was up");
            addresses.extend(line.split(' ').find(|word| word.starts_with("http")).map(str::to_owned));
        }
        let [url, link] = addresses.try_into().unwrap();
        Self { process, client: capstan_admin::direct_client().build().unwrap(), url, link }
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(id) = self.process.id() {
            kill_process(Pid::from_raw(id.try_into().unwrap()).unwrap(), signal).unwrap();
        }
    }

    pub async fn ended(mut self) -> ExitStatus {
        patiently(self.process.wait()).await.unwrap()
    }

    pub async fn stop(self, signal: Signal) {
        self.signal(signal);
        let status = self.ended().await;
        assert_eq!(status.success(), signal != Signal::KILL, "it ended with {status}");
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub async fn status_of(&self, path: &str) -> StatusCode {
        self.request(Method::GET, path).send().await.unwrap().status()
    }

    pub async fn get(&self, token: &str, path: &str) -> Value {
        succeed(self.request(Method::GET, path).bearer_auth(token)).await
    }

    pub async fn send(&self, token: &str, method: Method, path: &str, body: Value) -> Value {
        succeed(self.request(method, path).bearer_auth(token).json(&body)).await
    }

    /// Uses a one-time link, and returns the person whom it signed in.
    pub async fn redeem(&self, link: &str, mut form: Value) -> Result<Value, StatusCode> {
        form["secret"] = json!(link.rsplit('/').next());
        let reply = self.request(Method::POST, "/api/session/link").json(&form).send().await.unwrap();
        if reply.status().is_success() { Ok(reply.json().await.unwrap()) } else { Err(reply.status()) }
    }

    /// Makes the agent `support` with a cap on refunds, and returns its key. The cap is per
    /// conversation, so that no window can end in the middle of a test.
    pub async fn agent_with_refund_cap(&self, token: &str, limit: u32, action: &str) -> String {
        self.send(token, Method::POST, "/api/agents", json!({ "id": "support" })).await;
        let cap = json!({ "id": "refunds", "target": "stripe/refund", "window": "conversation", "limit": limit, "action": action });
        self.send(token, Method::PUT, "/api/agents/support/limits", json!({ "call_caps": [cap] })).await;
        let created =
            self.send(token, Method::POST, "/api/agents/support/keys", json!({ "name": "test" })).await;
        created["key"].as_str().unwrap().to_owned()
    }

    /// The decision's code, or `allow`.
    pub async fn refund(&self, key: &str, wait_seconds: u32) -> String {
        let body = json!({ "tool": "stripe/refund", "session_id": "one", "wait_seconds": wait_seconds });
        let reply = self.request(Method::POST, "/v1/authorize").bearer_auth(key).json(&body).send();
        let decision: Value = reply.await.unwrap().json().await.unwrap();
        decision["code"].as_str().or(decision["decision"].as_str()).unwrap().to_owned()
    }

    pub async fn waiting_calls(&self, token: &str) -> Vec<Value> {
        self.get(token, "/api/approvals?status=pending").await["items"].as_array().unwrap().clone()
    }

    pub async fn approve(&self, token: &str, call: &Value) {
        let path = format!("/api/approvals/{}/approve", call["id"].as_str().unwrap());
        self.send(token, Method::POST, &path, json!({})).await;
    }
}

/// Lets it stop its Postgres before the test's directory is removed.
impl Drop for Server {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
        for _ in 0..1000 {
            if !matches!(self.process.try_wait(), Ok(None)) {
                return;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub async fn succeed(request: RequestBuilder) -> Value {
    let reply = request.send().await.unwrap();
    let (status, body) = (reply.status(), reply.text().await.unwrap());
    assert!(status.is_success(), "{status}: {body}");
    serde_json::from_str(&body).unwrap()
}
