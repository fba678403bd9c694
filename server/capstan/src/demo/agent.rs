//! A simulated agent: its script, and the requests that it makes of the real engine.

use std::time::Duration;

use anyhow::Result;
use capstan_contract::{NewAgent, NewKey, Problem};
use capstan_engine::Engine;
use capstan_rules::{Caller, LimitId, QuotaCheck, Request, UsageReport};
use futures::future::try_join_all;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::{Value, json};

/// Tells the simulation's held calls from those that somebody makes by hand.
pub const CONVERSATION_PREFIX: &str = "demo-";

/// Requests are bodies as `/v1` takes them, with `{n}` for a number and `{user}` for an end user.
#[derive(Deserialize)]
pub struct Script {
    pub agent: NewAgent,
    pub limits: Value,
    pub key: NewKey,
    /// One of its own budgets, to be sized so that its history has spent most of it.
    pub nearly_spent: Option<LimitId>,
    customers: Vec<String>,
    habits: Vec<Habit>,
    /// A conversation that ends in a held call.
    escalation: Vec<Value>,
}

#[derive(Deserialize)]
struct Habit {
    /// At the height of a working day.
    per_hour: f64,
    /// While the demo runs, if that differs: cheap calls are brisker then, to give the pages some life.
    live_per_hour: Option<f64>,
    #[serde(default)]
    route: Route,
    request: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
enum Route {
    #[default]
    #[serde(rename = "/v1/authorize")]
    Authorize,
    #[serde(rename = "/v1/usage")]
    Usage,
    #[serde(rename = "/v1/quotas/check")]
    QuotaCheck,
    #[serde(rename = "/v1/gates")]
    Gates,
}

#[derive(Clone, Copy)]
pub enum Pace {
    Live,
    /// This share of the height of a working day.
    Past(f64),
}

impl Habit {
    fn per_hour(&self, pace: Pace) -> f64 {
        match pace {
            Pace::Live => self.live_per_hour.unwrap_or(self.per_hour),
            // Now and then an agent gets stuck in a loop, and meets its limits.
            Pace::Past(share) if rand::random_ratio(1, 20) => self.per_hour * share * 4.0,
            Pace::Past(share) => self.per_hour * share,
        }
    }
}

pub struct SimulatedAgent {
    pub script: Script,
    pub key: String,
}

impl SimulatedAgent {
    /// Makes, at once, the requests that its habits would make in that much time.
    pub async fn work_for(&self, engine: &Engine, time: Duration, pace: Pace) -> Result<()> {
        let requests = self.script.habits.iter().flat_map(|habit| {
            let expected = habit.per_hour(pace) * time.as_secs_f64() / 3600.0;
            let count = expected * rand::random_range(0.5..1.5) + rand::random::<f64>();
            std::iter::repeat_n(habit, count as usize)
        });
        let conversations: Vec<_> = requests
            .map(|habit| self.converse(engine, habit.route, std::slice::from_ref(&habit.request)))
            .collect();
        try_join_all(conversations).await.map(drop)
    }

    pub async fn escalate(&self, engine: &Engine) -> Result<()> {
        self.converse(engine, Route::Authorize, &self.script.escalation).await
    }

    /// Makes the requests in order, in a new conversation with one of its customers.
    async fn converse(&self, engine: &Engine, route: Route, requests: &[Value]) -> Result<()> {
        let session = format!("{CONVERSATION_PREFIX}{:08x}", rand::random::<u32>());
        let tenant = self.script.customers.choose(&mut rand::rng());
        let number = rand::random_range(1000..10_000).to_string();
        // A few users make most of the requests.
        let user = format!("user-{}", 101 + rand::random_range(0..8) * rand::random_range(0..8));
        for request in requests {
            let filled = request.to_string().replace("{n}", &number).replace("{user}", &user);
            let mut body: Value = serde_json::from_str(&filled)?;
            body["tenant_id"] = json!(tenant);
            if matches!(route, Route::Authorize) {
                body["session_id"] = json!(session);
            }
            self.send(engine, route, &body, &user).await?;
        }
        Ok(())
    }

    pub async fn ask(&self, engine: &Engine, body: &Value) -> Result<()> {
        self.send(engine, Route::Authorize, body, "").await
    }

    /// An agent whose key somebody has revoked falls silent, as a real one would. It shrugs off a
    /// refusal too, since anybody may have changed its limits, gates or tenants.
    async fn send(&self, engine: &Engine, route: Route, body: &Value, user: &str) -> Result<()> {
        let Some(caller) = engine.identify(&self.key).await? else { return Ok(()) };
        match route {
            Route::Authorize => {
                let decision = engine.authorize(&caller, Request::read(body).map_err(Problem::from)?).await?;
                if decision.is_allowed() && body["model"].is_string() {
                    report(engine, &caller, &usage_of(body, &decision.id.to_string(), user)).await?;
                }
            }
            Route::Usage => report(engine, &caller, body).await?,
            Route::QuotaCheck => {
                drop(engine.check_quota(&caller, QuotaCheck::read(body).map_err(Problem::from)?).await?)
            }
            Route::Gates => {
                if let Some((first, rest)) = Vec::<LimitId>::deserialize(&body["gates"])?.split_first() {
                    drop(engine.run_gates(&caller, first.clone(), rest.to_vec(), body["in"].clone()).await?);
                }
            }
        }
        Ok(())
    }
}

/// What a model request turned out to use: less than it reserved, and partly from a cache.
fn usage_of(request: &Value, decision: &str, user: &str) -> Value {
    let part_of = |field: &str| rand::random_range(0..=request[field].as_u64().unwrap_or(0));
    json!({
        "id": decision, "subject": user, "input_tokens": request["input_tokens"],
        "cache_read_tokens": part_of("input_tokens"), "output_tokens": part_of("max_output_tokens"),
    })
}

async fn report(engine: &Engine, caller: &Caller, body: &Value) -> Result<()> {
    drop(engine.report_usage(caller, UsageReport::read(body).map_err(Problem::from)?).await?);
    Ok(())
}
