//! How long a replay takes, what it holds, and what it does to decisions: `make bench-replay`.
//!
//! Each draft is replayed alone, and then while decisions are asked for one at a time.

use std::time::{Duration, Instant};

use capstan_engine::{Clock, Engine, MIGRATOR, PolicyChange, Secret};
use capstan_rules::replay::{Draft, Replay, Summary};
use capstan_rules::{Caller, Request, Time};
use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;
use sqlx::postgres::PgConnectOptions;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DECISIONS_AT_REST: usize = 1000;

async fn filled(calls: i64, now: Time) -> Result<(Engine, Caller)> {
    let server: PgConnectOptions = std::env::var("DATABASE_URL")?.parse()?;
    sqlx::query("CREATE DATABASE replay").execute(&PgPool::connect_with(server.clone()).await?).await?;
    let pool = PgPool::connect_with(server.database("replay")).await?;
    MIGRATOR.run(&pool).await?;
    for day in [now - TimeDelta::days(6), now] {
        sqlx::query("SELECT ensure_calls_partition($1)").bind(day).execute(&pool).await?;
    }
    sqlx::query(include_str!("replay.sql")).bind(calls).bind(now).execute(&pool).await?;
    sqlx::query("VACUUM ANALYZE").execute(&pool).await?;

    let (secret, mut change) = (Secret::generate(""), PolicyChange::begin(&pool).await?);
    let insert = sqlx::query(
        "INSERT INTO runtime_keys (id, agent_id, name, secret_hash, hint, created_at)
         VALUES (gen_random_uuid(), 'a0', '', $1, '', now())",
    );
    insert.bind(Secret::hash(secret.expose())).execute(change.connection()).await?;
    change.commit().await?;
    // Later than the replays' end, so that the timed decisions add nothing to them.
    let engine = Engine::start(pool, Clock::fake(now + TimeDelta::seconds(1))).await?;
    let caller = engine.identify(secret.expose()).await?.ok_or("no key")?;
    Ok((engine, caller))
}

async fn replay(engine: Engine, body: Value, now: Time) -> Result<String> {
    let (policy, draft) = (engine.policy().await?, Draft::read(&body).map_err(|_| "bad draft")?);
    let began = Instant::now();
    let (replay, summary) =
        engine.replay(Replay::new(&policy, draft, now), None, Summary::new(&policy, now)).await?;
    let (ran, stopped) = summary.days.iter().fold((0, 0), |sum, day| (sum.0 + day.ran, sum.1 + day.stopped));
    Ok(format!(
        "{:.2?}, {ran} ran and {stopped} stopped, at most {} cells",
        began.elapsed(),
        replay.most_held
    ))
}

/// The median, the 99th percentile and the slowest.
async fn decisions(engine: &Engine, caller: &Caller, go_on: impl Fn(usize) -> bool) -> Result<[Duration; 3]> {
    let mut times = Vec::new();
    while times.is_empty() || go_on(times.len()) {
        let (request, began) =
            (Request::read(&json!({ "tool": "search" })).map_err(|_| "bad request")?, Instant::now());
        engine.authorize(caller, request).await?;
        times.push(began.elapsed());
    }
    times.sort();
    Ok([50, 99, 100].map(|percent| times[(times.len() - 1) * percent / 100]))
}

#[tokio::main]
async fn main() -> Result<()> {
    let calls = std::env::var("CALLS").map_or(Ok(1_000_000), |calls| calls.parse::<i64>())?;
    let now = "2027-03-10T14:00:00Z".parse()?;
    let (engine, caller) = filled(calls, now).await?;
    // An agent makes this many in an hour. Each size is a little below its demand.
    let hourly = calls / 20 / 144;
    let cap = |window, limit| json!({ "target": "stripe/*", "window": window, "limit": limit });
    let drafts = [
        ("cap an hour", "call_cap", cap("hour", hourly * 7 / 10)),
        ("cap a day", "call_cap", cap("day", hourly * 17)),
        ("cap per conversation", "call_cap", cap("conversation", 14)),
        ("rate", "rate_limit_rpm", json!({ "limit": 19 })),
        ("budget a day", "budget", json!({ "window": "day", "unit": "tokens", "limit": hourly * 9000 })),
    ];
    println!("{calls} records for each");
    for (name, kind, draft) in drafts {
        let body = json!({ "kind": kind, "draft": draft });
        println!("{name}: {}", replay(engine.clone(), body.clone(), now).await?);
        let at_rest = decisions(&engine, &caller, |made| made < DECISIONS_AT_REST).await?;
        let running = tokio::spawn(replay(engine.clone(), body, now));
        let meanwhile = decisions(&engine, &caller, |_| !running.is_finished()).await?;
        println!("  beside decisions: {}", running.await??);
        for ((measure, rest), busy) in ["median", "p99", "slowest"].into_iter().zip(at_rest).zip(meanwhile) {
            println!(
                "  {measure} decision: {rest:.2?}, then {busy:.2?}: {:.2}x",
                busy.div_duration_f64(rest)
            );
        }
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(most) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("Most memory used: {}", most.trim());
    }
    Ok(())
}
