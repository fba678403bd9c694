//! A simulated agent: its script, and the requests that it makes of the real engine.

use std::time::Duration;

use anyhow::Result;
use capstan_contract::{NewAgent, NewKey, Problem};
use capstan_engine::Engine;
use capstan_rules::Request;
use futures::future::try_join_all;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Tells the simulation's held calls from those that somebody makes by hand.
pub const CONVERSATION_PREFIX: &str = "demo-";

/// Requests are bodies for `POST /v1/authorize`, with `{n}` for a number.
#[derive(Deserialize)]
pub struct Script {
    pub agent: NewAgent,
    pub limits: Value,
    pub key: NewKey,
    customers: Vec<String>,
    habits: Vec<Habit>,
    /// A conversation that ends in a held call.
    escalation: Vec<Value>,
}

#[derive(Deserialize)]
struct Habit {
    per_hour: f64,
    request: Value,
}

pub struct SimulatedAgent {
    pub script: Script,
    pub key: String,
    pub is_new: bool,
}

impl SimulatedAgent {
    /// Makes, at once, the requests that its habits would make in that much time.
    pub async fn work_for(&self, engine: &Engine, time: Duration) -> Result<()> {
        let requests = self.script.habits.iter().flat_map(|habit| {
            let expected = habit.per_hour * time.as_secs_f64() / 3600.0;
            let count = expected * rand::random_range(0.5..1.5) + rand::random::<f64>();
            std::iter::repeat_n(std::slice::from_ref(&habit.request), count as usize)
        });
        let conversations: Vec<_> = requests.map(|request| self.converse(engine, request)).collect();
        try_join_all(conversations).await.map(drop)
    }

    pub async fn escalate(&self, engine: &Engine) -> Result<()> {
        self.converse(engine, &self.script.escalation).await
    }

    /// Makes the requests in order, in a new conversation with one of its customers.
    async fn converse(&self, engine: &Engine, requests: &[Value]) -> Result<()> {
        let session = format!("{CONVERSATION_PREFIX}{:08x}", rand::random::<u32>());
        let tenant = self.script.customers.choose(&mut rand::rng());
        let number = rand::random_range(1000..10_000).to_string();
        for request in requests {
            let mut body: Map<_, _> = serde_json::from_str(&request.to_string().replace("{n}", &number))?;
            body.extend([("session_id".into(), json!(session)), ("tenant_id".into(), json!(tenant))]);
            self.ask(engine, &body.into()).await?;
        }
        Ok(())
    }

    /// An agent whose key somebody has revoked falls silent, as a real one would.
    pub async fn ask(&self, engine: &Engine, body: &Value) -> Result<()> {
        if let Some(caller) = engine.identify(&self.key).await? {
            engine.authorize(&caller, Request::read(body).map_err(Problem::from)?).await?;
        }
        Ok(())
    }
}
