//! Whether a decision's cost grows with recorded usage: `make bench-history`.
//!
//! Two databases are filled through the engine, then asked in turn, one request at a time.

use std::time::{Duration, Instant};

use capstan_engine::{Clock, Engine, MIGRATOR, PolicyChange, Secret};
use capstan_rules::{AgentLimits, Caller, OrgLimits, Port, Request, UsageReport};
use chrono::TimeDelta;
use futures::future::try_join_all;
use serde_json::json;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, PgPool};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZES: [usize; 2] = [50_000, 5_000_000];
const SUBJECTS: usize = 500;
const ROUNDS: usize = 2000;
const HISTORY: TimeDelta = TimeDelta::days(20);
const NEVER_REACHED: i64 = 1_000_000_000_000;

struct Installation {
    engine: Engine,
    clock: Clock,
    caller: Caller,
}

impl Installation {
    async fn filled(server: &PgConnectOptions, records: usize) -> Result<Self> {
        let name = format!("history_{records}");
        sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}")))
            .execute(&PgPool::connect_with(server.clone()).await?)
            .await?;
        let pool = PgPool::connect_with(server.clone().database(&name)).await?;
        MIGRATOR.run(&pool).await?;
        let secret = set_up(&pool).await?;
        let clock = Clock::fake("2027-03-02T00:00:00Z".parse()?);
        let engine = Engine::start(pool, clock.clone()).await?;
        let caller = engine.identify(secret.expose()).await?.ok_or("no key")?;

        eprintln!("Reporting {records} uses");
        for _ in 0..records / SUBJECTS {
            let report = |subject| {
                let body = json!({ "id": uuid::Uuid::now_v7(), "model": "gpt-4o", "input_tokens": 100, "subject": format!("{subject}") });
                UsageReport::read(&body)
                    .map(|report| engine.report_usage(&caller, report))
                    .map_err(|_| "bad report")
            };
            try_join_all((0..SUBJECTS).map(report).collect::<std::result::Result<Vec<_>, _>>()?).await?;
            clock.advance(HISTORY / (records / SUBJECTS) as i32);
        }
        Ok(Self { engine, clock, caller })
    }

    async fn time(&self, work: &str, round: usize) -> Result<Duration> {
        self.clock.advance(TimeDelta::milliseconds(7));
        let request =
            Request::read(&json!({ "model": "gpt-4o", "input_tokens": 100 })).map_err(|_| "bad request")?;
        let began = Instant::now();
        let allowed = if work == "budget" {
            self.engine.authorize(&self.caller, request).await?.is_allowed()
        } else {
            let reply = self
                .engine
                .run_gates(&self.caller, work.parse()?, Vec::new(), json!(round % SUBJECTS))
                .await?;
            reply.is_ok_and(|reply| reply.port == Port::Allow && !reply.degraded)
        };
        if allowed { Ok(began.elapsed()) } else { Err("a request was refused".into()) }
    }
}

async fn set_up(pool: &PgPool) -> Result<Secret> {
    let budget =
        |per| json!({ "id": per, "per": per, "window": "month", "unit": "dollars", "limit": 1_000_000_000 });
    let org = OrgLimits::default()
        .merged(&json!({ "budgets": [budget("org"), budget("agent"), budget("key")] }))
        .map_err(|_| "bad budgets")?;
    let gate = |scope| json!({ "id": format!("gate per {scope}"), "type": "quota", "scope": scope, "keyExpr": "$in.in", "budgetTokens": NEVER_REACHED, "windowSeconds": HISTORY.num_seconds() / 2 });
    let limits = AgentLimits::default()
        .merged(&json!({ "gates": [gate("agent"), gate("key")] }), &org)
        .map_err(|_| "bad gates")?;

    let (secret, mut change) = (Secret::generate(""), PolicyChange::begin(pool).await?);
    let insert = sqlx::query(
        "WITH agent AS (INSERT INTO agents (id, name, created_at) VALUES ('a', 'a', now()))
         INSERT INTO runtime_keys (id, agent_id, name, secret_hash, hint, created_at)
         VALUES (gen_random_uuid(), 'a', '', $1, '', now())",
    );
    insert.bind(Secret::hash(secret.expose())).execute(change.connection()).await?;
    change.save_org_limits(&org).await?;
    change.save_agent_limits(&"a".parse()?, &limits).await?;
    change.commit().await?;
    Ok(secret)
}

#[tokio::main]
async fn main() -> Result<()> {
    let server = std::env::var("DATABASE_URL")?.parse()?;
    let installations =
        [Installation::filled(&server, SIZES[0]).await?, Installation::filled(&server, SIZES[1]).await?];
    for work in ["budget", "gate per agent", "gate per key"] {
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..ROUNDS {
            for (installation, times) in installations.iter().zip(&mut times) {
                times.push(installation.time(work, round).await?.as_micros());
            }
        }
        let [small, large] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        println!("{work}: median {small} µs, then {large} µs: {:.2}x", large as f64 / small as f64);
    }
    Ok(())
}
