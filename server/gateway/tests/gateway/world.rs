//! A running node with an admin and the agent `support`, at ten past two in the afternoon.

use axum::Router;
use capstan_admin::{Actor, Admin, SecretKey};
use capstan_engine::{Clock, Engine};
use capstan_gateway::Gateway;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::user::User;

pub const PUBLIC_URL: &str = "http://capstan.example.com";
/// What the gateway holds for every upstream.
pub const PROVIDER_KEY: &str = "provider-key-0123456789";

pub struct World {
    pub clock: Clock,
    pub gateway: Gateway,
    pub server: Server,
    pub anonymous: User,
    pub admin: User,
    /// Bears `key`.
    pub agent: User,
    pub key: String,
    pub key_id: String,
}

impl World {
    pub async fn start(pool: PgPool) -> Self {
        let clock = Clock::fake("2030-01-07T14:10:00Z".parse().unwrap());
        let engine = Engine::start(pool, clock.clone()).await.unwrap();
        let node = Admin::new(engine, PUBLIC_URL, SecretKey::generate());
        let gateway = Gateway::new(node.clone());
        let server = Server::start(capstan_rest::router(node.clone()).merge(gateway.router())).await;
        let anonymous = User::anonymous(&server.url);

        let (operator, email) = (Actor::operator(), "admin@example.com");
        node.invite(&operator, &json!({ "email": email, "role": "admin" })).await.unwrap();
        let person = node.actor_for(&operator, email).await.unwrap();
        let admin = anonymous.bearing(&json!(node.create_token(&person, &json!({})).await.unwrap().token));
        admin.post("/api/agents", json!({ "id": "support" })).await.ok();
        let made = admin.post("/api/agents/support/keys", json!({ "name": "Production" })).await.ok();
        let [key, key_id] = ["key", "id"].map(|field| made[field].as_str().unwrap().to_owned());
        Self { clock, gateway, server, agent: anonymous.bearing(&made["key"]), anonymous, admin, key, key_id }
    }

    /// Serves `mock` as the upstream `name`, for as long as the result is kept.
    pub async fn upstream(&self, name: &str, kind: &str, mock: Router) -> Server {
        let server = Server::start(mock).await;
        self.upstream_at(name, kind, &server.url).await;
        server
    }

    pub async fn upstream_at(&self, name: &str, kind: &str, url: &str) {
        let upstream = json!({ "kind": kind, "url": url, "api_key": PROVIDER_KEY });
        self.admin.put(&format!("/api/upstreams/{name}"), upstream).await.ok();
    }

    pub async fn set_limits(&self, limits: Value) {
        self.admin.put("/api/org/limits", limits).await.ok();
    }

    pub async fn set_settings(&self, settings: Value) {
        self.admin.put("/api/org/settings", settings).await.ok();
    }

    /// The agent's count of one limit, once every request that has ended is settled.
    pub async fn used(&self, limit_id: &str) -> Value {
        self.gateway.finish().await;
        let limits = self.admin.get("/api/agents/support/limits").await.ok();
        let mut effective = limits["effective"].as_array().unwrap().iter();
        effective.find(|limit| limit["id"] == limit_id).unwrap()["used"].clone()
    }

    /// Waits for a call to be held, and gives its approval's path.
    pub async fn held(&self) -> String {
        let pending = async {
            loop {
                if let Some(id) = self.admin.column("/api/approvals?status=pending", "id").await.pop() {
                    return format!("/api/approvals/{}", id.as_str().unwrap());
                }
            }
        };
        tokio::time::timeout(std::time::Duration::from_secs(30), pending).await.unwrap()
    }
}

/// A router served on loopback until this is dropped.
pub struct Server {
    pub url: String,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        Self { url, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
