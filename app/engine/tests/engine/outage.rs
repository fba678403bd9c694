//! An engine whose way to Postgres runs through a relay that the test can cut or silence.

use std::sync::{Arc, Mutex};

use capstan_engine::{Engine, Error, PolicyChange};
use capstan_rules::{Decision, Port, QuotaCheck, Request, UsageReport};
use futures::StreamExt;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::sync::watch;

use crate::cluster::*;
use crate::relay::{Line, relayed};

async fn behind_relay(cluster: &Cluster) -> (Engine, watch::Sender<Line>) {
    let (pool, line) = relayed(&cluster.pool).await;
    (Engine::start(pool, cluster.clock.clone()).await.unwrap(), line)
}

async fn ask(engine: &Engine, cluster: &Cluster, body: Value) -> Result<Decision, Error> {
    engine.authorize(&cluster.caller, Request::read(&body).unwrap()).await
}

/// What this thread logs.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Log {
    fn start() -> (Self, tracing::subscriber::DefaultGuard) {
        let (log, subscriber) = (Self::default(), tracing_subscriber::fmt().with_ansi(false));
        let writer = log.clone();
        (log, tracing::subscriber::set_default(subscriber.with_writer(move || writer.clone()).finish()))
    }

    fn lines_with(&self, event: &str) -> Vec<String> {
        String::from_utf8_lossy(&self.0.lock().unwrap())
            .lines()
            .filter(|line| line.contains(event))
            .map(str::to_owned)
            .collect()
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn in_an_outage_rates_and_gates_pass_the_rest_wait_and_recovery_needs_no_restart(pool: PgPool) {
    let cluster = Cluster::start(
        pool,
        json!({ "rate_limit_rpm": 1, "call_caps": [cap("refund", 9, "hour", "block")] }),
    )
    .await;
    cluster.save_agent(json!({ "gates": [{ "id": "g", "type": "quota", "keyExpr": "", "budgetTokens": 1, "windowSeconds": 1, "scope": "agent" }] })).await;
    let ((engine, line), (log, _logging)) = (behind_relay(&cluster).await, Log::start());
    assert!(!ask(&engine, &cluster, json!({ "tool": "search" })).await.unwrap().degraded);

    line.send_replace(Line::Cut);
    for _ in 0..3 {
        let reply = ask(&engine, &cluster, json!({ "tool": "search" })).await.unwrap();
        assert!(reply.is_allowed() && reply.degraded);
    }
    let gate =
        engine.run_gates(&cluster.caller, "g".parse().unwrap(), Vec::new(), json!(1)).await.unwrap().unwrap();
    assert_eq!((gate.port, gate.degraded), (Port::Allow, true));
    let storage =
        |bytes| engine.check_quota(&cluster.caller, QuotaCheck::new("storage", bytes, None).unwrap());
    assert!(storage(1).await.unwrap().degraded && storage(-1).await.is_err());
    assert!(ask(&engine, &cluster, json!({ "tool": "refund" })).await.is_err());
    assert!(
        engine
            .report_usage(
                &cluster.caller,
                UsageReport::read(&json!({ "model": "m", "input_tokens": 1 })).unwrap()
            )
            .await
            .is_err()
    );
    assert!(engine.identify("key_unknown").await.is_err());
    assert_eq!(log.lines_with("quota.store_degraded").len(), 1);

    line.send_replace(Line::Up);
    assert_eq!(
        ask(&engine, &cluster, json!({ "tool": "search" })).await.unwrap().code.unwrap().as_str(),
        "AGENT_RATE_LIMIT"
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_silent_database_is_an_outage_and_keys_are_trusted_for_fifteen_minutes_of_one(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let (engine, line) = behind_relay(&cluster).await;
    line.send_replace(Line::Silent);
    cluster.wait(899);
    assert!(ask(&engine, &cluster, json!({ "tool": "search" })).await.unwrap().degraded);
    line.send_replace(Line::Cut);
    cluster.wait(1);
    assert!(ask(&engine, &cluster, json!({ "tool": "search" })).await.is_err());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_busy_database_is_no_outage_and_switches_no_limit_off(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "rate_limit_rpm": 9 })).await;
    cluster.ask(0, json!({ "tool": "search" })).await;
    let mut hog = cluster.pool.begin().await.unwrap();
    sqlx::query("SELECT FROM ledger FOR UPDATE").execute(&mut *hog).await.unwrap();
    let error = ask(&cluster.nodes[0], &cluster, json!({ "tool": "search" })).await.unwrap_err();
    assert!(matches!(error, Error::Overloaded) || error.to_string().contains("statement timeout"), "{error}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_slow_batch_that_loses_its_connection_switches_no_limit_off(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "rate_limit_rpm": 1 })).await;
    cluster.ask(0, json!({ "tool": "search" })).await;
    let mut hog = cluster.pool.begin().await.unwrap();
    sqlx::query("SELECT FROM ledger FOR UPDATE").execute(&mut *hog).await.unwrap();
    let end_it = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock' AND query_start < now() - interval '1 s'";
    tokio::select! {
        answer = ask(&cluster.nodes[0], &cluster, json!({ "tool": "search" })) => assert!(answer.is_err(), "{answer:?}"),
        () = async { loop { cluster.number(end_it).await; } } => {}
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_that_freezes_while_reading_under_the_lock_loses_it(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let mut frozen = PolicyChange::begin(&cluster.pool).await.unwrap();
    let endless = sqlx::query("SELECT repeat('x', 10000), generate_series(1, 100000000)");
    let mut rows = endless.fetch(frozen.connection());
    rows.next().await.unwrap().unwrap();

    let search = || ask(&cluster.nodes[0], &cluster, json!({ "tool": "search" }));
    // On a busy machine the first batch can run out of time.
    assert!(search().await.is_ok() || search().await.is_ok());
    while let Some(Ok(_)) = rows.next().await {}
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_refusal_by_a_quota_emits_an_event_with_no_personal_data(pool: PgPool) {
    let mut cluster = Cluster::start(pool, json!({})).await;
    cluster.caller = cluster.new_key("support", Some("admin@example.com")).await;
    cluster.save_quotas(json!({ "default": { "qps": 1 } })).await;
    let (log, _logging) = Log::start();
    cluster.allowed(json!({ "tool": "a", "tenant_id": "acme", "session_id": "private" }), 3).await;
    let events = log.lines_with("quota.exceeded");
    assert_eq!(events.len(), 2);
    assert!(
        events[0].ends_with(r#"quota.exceeded tenant="acme" quota="qps" retry_after=2"#),
        "{}",
        events[0]
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_batch_that_runs_out_of_time_while_the_database_answers_is_overload(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "rate_limit_rpm": 9 })).await;
    let (engine, line) = behind_relay(&cluster).await;
    ask(&engine, &cluster, json!({ "tool": "search" })).await.unwrap();
    line.send_replace(Line::Stuck);
    assert!(matches!(ask(&engine, &cluster, json!({ "tool": "search" })).await, Err(Error::Overloaded)));
    assert!(!ask(&engine, &cluster, json!({ "tool": "search" })).await.unwrap().degraded);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_connection_that_goes_silent_in_the_middle_of_a_query_does_not_stop_upkeep_for_good(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let (engine, line) = behind_relay(&cluster).await;
    let mut hog = cluster.pool.begin().await.unwrap();
    sqlx::query("LOCK ledger").execute(&mut *hog).await.unwrap();
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    let (stuck, ()) = tokio::join!(engine.tick(), async {
        while cluster.number(waiting).await == 0 {}
        line.send_replace(Line::Stuck);
        hog.rollback().await.unwrap();
    });
    assert!(matches!(stuck, Err(Error::Unavailable)));
    // Another idle connection may have gone silent too.
    assert!(engine.tick().await.is_ok() || engine.tick().await.is_ok());
}
