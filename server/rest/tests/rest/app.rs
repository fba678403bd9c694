//! A running server, and an organization to tell stories about.

use capstan_admin::{Actor, Admin, SecretKey};
use capstan_engine::{Clock, Engine};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::user::{Reply, User};

pub const PASSWORD: &str = "correct horse battery";
pub const PUBLIC_URL: &str = "http://capstan.example.com";

pub struct App {
    pub admin: Admin,
    pub clock: Clock,
    pub pool: PgPool,
    pub anonymous: User,
    server: JoinHandle<()>,
}

impl App {
    /// A fresh installation, at ten past two in the afternoon.
    pub async fn start(pool: PgPool) -> Self {
        Self::start_at(pool, PUBLIC_URL).await
    }

    pub async fn start_at(pool: PgPool, public_url: &str) -> Self {
        Self::serve(pool, Clock::fake("2030-01-07T14:10:00Z".parse().unwrap()), public_url, shared_key())
            .await
    }

    pub async fn another_node(&self) -> Self {
        self.node_with(shared_key()).await
    }

    pub async fn node_with(&self, secret_key: SecretKey) -> Self {
        Self::serve(self.pool.clone(), self.clock.clone(), PUBLIC_URL, secret_key).await
    }

    async fn serve(pool: PgPool, clock: Clock, public_url: &str, secret_key: SecretKey) -> Self {
        let engine = Engine::start(pool.clone(), clock.clone()).await.unwrap();
        let admin = Admin::new(engine, public_url, secret_key);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let anonymous = User::anonymous(&format!("http://{}", listener.local_addr().unwrap()));
        let router = capstan_rest::router(admin.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { admin, clock, pool, anonymous, server }
    }

    /// Adds a person as the command line does, and gives them a token.
    pub async fn person(&self, email: &str, role: &str) -> User {
        let operator = Actor::operator();
        self.admin.invite(&operator, &json!({ "email": email, "role": role })).await.unwrap();
        let person = self.admin.actor_for(&operator, email).await.unwrap();
        self.anonymous.bearing(&json!(self.admin.create_token(&person, &json!({})).await.unwrap().token))
    }

    /// Sets a person's password to [`PASSWORD`] through a link, which signs their browser in.
    pub async fn browser(&self, email: &str) -> User {
        let link = self.admin.person_link(&Actor::operator(), email).await.unwrap();
        self.anonymous.signed_in_by(&self.redeem(&link.url, json!({ "password": PASSWORD })).await)
    }

    pub async fn redeem(&self, link: &str, mut body: Value) -> Reply {
        body["secret"] = link.rsplit('/').next().into();
        self.anonymous.post("/api/session/link", body).await
    }

    pub async fn sign_in(&self, email: &str, password: &str) -> Reply {
        self.anonymous.post("/api/session", json!({ "email": email, "password": password })).await
    }
}

fn shared_key() -> SecretKey {
    SecretKey::parse("the secret key of every node in a test").unwrap()
}

impl Drop for App {
    fn drop(&mut self) {
        self.server.abort();
        self.admin.close_streams();
    }
}

/// One person of each kind, and two agents: `support`, and `release`, which the outsider owns.
pub struct Org {
    pub app: App,
    pub admin: User,
    pub owner: User,
    pub outsider: User,
    pub viewer: User,
    /// Holds a key of `support`.
    pub agent: User,
    pub key_id: String,
}

impl Org {
    pub async fn start(pool: PgPool) -> Self {
        let app = App::start(pool).await;
        let admin = app.person("admin@example.com", "admin").await;
        let owner = app.person("owner@example.com", "member").await;
        let outsider = app.person("outsider@example.com", "member").await;
        let viewer = app.person("viewer@example.com", "viewer").await;
        let support =
            json!({ "id": "support", "name": "Support assistant", "owners": ["owner@example.com"] });
        admin.post("/api/agents", support).await.ok();
        admin.post("/api/agents", json!({ "id": "release", "owners": ["outsider@example.com"] })).await.ok();
        let key = owner.post("/api/agents/support/keys", json!({ "name": "Production" })).await.ok();
        let (agent, key_id) = (app.anonymous.bearing(&key["key"]), text(&key["id"]));
        Self { app, admin, owner, outsider, viewer, agent, key_id }
    }

    pub async fn key(&self, agent: &str, body: Value) -> User {
        let key = self.admin.post(&format!("/api/agents/{agent}/keys"), body).await.ok();
        self.app.anonymous.bearing(&key["key"])
    }

    pub async fn set_org_caps(&self, caps: &[Value]) -> Value {
        self.admin.put("/api/org/limits", json!({ "call_caps": caps })).await.ok()
    }

    /// Has `support` ask for a hold on a call, and gives the approval's path.
    pub async fn hold(&self, tool: &str) -> String {
        approval_path(
            self.agent.authorize(json!({ "tool": tool, "hold": "Looks risky." })).await.refused(403, "HELD"),
        )
    }
}

pub fn approval_path(decision: &Value) -> String {
    format!("/api/approvals/{}", text(&decision["approval"]["id"]))
}

/// A cap on `stripe/refund` an hour.
pub fn refunds(limit: i64, action: &str) -> Value {
    json!({ "id": "refunds", "target": "stripe/refund", "window": "hour", "limit": limit, "action": action })
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}
