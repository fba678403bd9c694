//! Two engines on one database, with the agent `support` and a clock at 14:10 UTC.

use capstan_engine::{Clock, Engine, PolicyChange, Secret};
use capstan_rules::*;
use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;
use uuid::Uuid;

pub struct Cluster {
    pub pool: PgPool,
    pub clock: Clock,
    pub nodes: [Engine; 2],
    pub caller: Caller,
}

pub fn cap(target: &str, limit: i64, window: &str, action: &str) -> Value {
    json!({ "id": format!("{target} {window} {action}"), "target": target, "limit": limit, "window": window, "action": action })
}

pub fn budget(per: &str, limit: i64, unit: &str, window: &str) -> Value {
    json!({ "id": format!("{per} {unit} {window}"), "per": per, "limit": limit, "unit": unit, "window": window })
}

pub fn admin() -> Decider {
    Decider { email: "admin@example.com".parse().unwrap(), is_admin: true, owned_agents: Vec::new() }
}

pub fn support() -> AgentId {
    "support".parse().unwrap()
}

impl Cluster {
    pub async fn start(pool: PgPool, org: Value) -> Self {
        let clock = Clock::fake("2027-03-10T14:10:00Z".parse().unwrap());
        let start = || async { Engine::start(pool.clone(), clock.clone()).await.unwrap() };
        let nodes = [start().await, start().await];
        let caller =
            Caller { key_id: Uuid::nil(), agent: support(), person: None, tenant: None, expires_at: None };
        let mut cluster = Self { pool, clock, nodes, caller };
        cluster.change("INSERT INTO people (email, role, created_at) VALUES ('admin@example.com', 'admin', now()) ON CONFLICT DO NOTHING").await;
        cluster.caller = cluster.new_key("support", None).await;
        cluster.save_org(org).await;
        cluster
    }

    pub async fn change(&self, statement: &'static str) {
        let mut change = PolicyChange::begin(self.with_records().await).await.unwrap();
        sqlx::query(statement).execute(change.connection()).await.unwrap();
        change.commit().await.unwrap();
    }

    /// Adds the agent too, if it is new.
    pub async fn new_key(&self, agent: &str, person: Option<&str>) -> Caller {
        let (secret, mut change) = (Secret::generate("key_"), PolicyChange::begin(&self.pool).await.unwrap());
        let insert = sqlx::query(
            "WITH agent AS (INSERT INTO agents (id, name, created_at) VALUES ($1, $1, now()) ON CONFLICT DO NOTHING)
             INSERT INTO runtime_keys (id, agent_id, name, secret_hash, hint, person, created_at)
             VALUES (gen_random_uuid(), $1, 'test', $2, '', $3, now())",
        );
        insert
            .bind(agent)
            .bind(Secret::hash(secret.expose()))
            .bind(person)
            .execute(change.connection())
            .await
            .unwrap();
        change.commit().await.unwrap();
        self.nodes[0].identify(secret.expose()).await.unwrap().unwrap()
    }

    pub async fn save_org(&self, body: Value) {
        let limits = self.nodes[0].policy().await.unwrap().org.merged(&body).unwrap();
        let mut change = PolicyChange::begin(&self.pool).await.unwrap();
        change.save_org_limits(&limits).await.unwrap();
        change.commit().await.unwrap();
    }

    /// Without validation.
    pub async fn save_agent(&self, document: Value) {
        let mut change = PolicyChange::begin(&self.pool).await.unwrap();
        change.save_agent_limits(&support(), &serde_json::from_value(document).unwrap()).await.unwrap();
        change.commit().await.unwrap();
    }

    pub async fn save_quotas(&self, body: Value) {
        let quotas = self.nodes[0].policy().await.unwrap().quotas.merged(&body).unwrap();
        let mut change = PolicyChange::begin(&self.pool).await.unwrap();
        change.save_quotas(&quotas).await.unwrap();
        change.commit().await.unwrap();
    }

    /// Dollars for a million tokens of the model `m`, in or out.
    pub async fn set_price(&self, dollars: i64) {
        let prices =
            Prices::default().merged(&json!({ "m": { "input": dollars, "output": dollars } })).unwrap();
        let mut change = PolicyChange::begin(&self.pool).await.unwrap();
        change.save_prices(&prices).await.unwrap();
        change.commit().await.unwrap();
    }

    pub async fn reprice(&self) {
        let mut change = PolicyChange::begin(&self.pool).await.unwrap();
        self.nodes[0].reprice(&mut change, &"m".parse().unwrap()).await.unwrap();
        change.commit().await.unwrap();
    }

    pub async fn report(&self, node: usize, body: Value) -> Result<Receipt, Rejection> {
        self.nodes[node % 2].report_usage(&self.caller, UsageReport::read(&body).unwrap()).await.unwrap()
    }

    pub async fn gate(&self, node: usize, id: &str, input: Value) -> GateReply {
        self.nodes[node % 2]
            .run_gates(&self.caller, id.parse().unwrap(), Vec::new(), input)
            .await
            .unwrap()
            .unwrap()
    }

    pub fn wait(&self, seconds: i64) {
        self.clock.advance(TimeDelta::seconds(seconds));
    }

    pub async fn ask(&self, node: usize, body: Value) -> Decision {
        self.nodes[node % 2].authorize(&self.caller, Request::read(&body).unwrap()).await.unwrap()
    }

    /// "allow", or the refusal's code.
    pub async fn code(&self, node: usize, body: Value) -> &'static str {
        self.ask(node, body).await.code.map_or("allow", Code::as_str)
    }

    /// How many are allowed of `times` sent at once, to both nodes.
    pub async fn allowed(&self, body: Value, times: usize) -> usize {
        let replies = futures::future::join_all((0..times).map(|node| self.ask(node, body.clone()))).await;
        replies.iter().filter(|reply| reply.is_allowed()).count()
    }

    pub async fn answer(&self, node: usize, id: Uuid, approve: bool) -> Result<Approval, Unanswerable> {
        let engine = &self.nodes[node % 2];
        let mut transaction = engine.begin().await.unwrap();
        let answered =
            engine.answer(&mut transaction, id, &Answer { by: admin(), approve, note: None }).await.unwrap();
        transaction.commit().await.unwrap();
        answered
    }

    /// On both nodes at once.
    pub async fn delete_expired(&self) {
        self.nodes[0].roll_up().await.unwrap();
        tokio::try_join!(self.nodes[0].delete_expired(), self.nodes[1].delete_expired()).unwrap();
    }

    pub async fn meters(&self) -> Vec<Meter> {
        self.nodes[1].meters(&[support()]).await.unwrap().remove(0)
    }

    pub async fn used(&self) -> Vec<i64> {
        self.meters().await.iter().map(|meter| meter.used).collect()
    }

    pub async fn cells_once_filed(&self) -> i64 {
        self.nodes[0].tick().await.unwrap();
        self.number("SELECT count(*) FROM cells").await
    }

    pub async fn with_records(&self) -> &PgPool {
        self.nodes[0].with_records().await.unwrap()
    }

    pub async fn number(&self, query: &'static str) -> i64 {
        sqlx::query_scalar(query).fetch_one(self.with_records().await).await.unwrap()
    }
}
