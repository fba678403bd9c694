use std::time::{Duration, Instant};

use proptest::prelude::*;
use serde_json::json;
use sqlx::{Executor, PgPool};

use crate::against_memory::{Step, any_step, pick, walk};
use crate::cluster::*;

pub const DAY: i64 = 24 * 3600;
pub const SHORTEST: &str =
    "UPDATE retention SET call_days = 7, argument_days = 1, rollup_days = 90, audit_days = 90";
const WEEKS: &str = "SELECT count(*) FROM pg_inherits WHERE inhparent = 'calls'::regclass";

fn any_step_over_years() -> impl Strategy<Value = Step> {
    let window = pick(&[DAY, 30 * DAY, 100 * DAY, 366 * DAY]);
    prop_oneof![
        34 => any_step(),
        3 => pick(&[DAY, 3 * DAY, 8 * DAY, 20 * DAY]).prop_map(Step::Wait),
        2 => (0..12usize).prop_map(Step::ReportLate),
        1 => window.prop_map(|seconds| Step::SaveQuotas(json!({ "monthly_window_seconds": seconds }))),
        2 => Just(Step::DeleteExpired),
    ]
}

/// The memory store keeps every tally and approval.
#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_shortest_retention_changes_no_verdict_and_no_meter(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.change(SHORTEST).await;
    let began = cluster.clock.now();
    assert!(walk(&cluster, any_step_over_years()).await >= 10, "the walk should reach most outcomes");
    assert!((cluster.clock.now() - began).num_days() > 800, "the walk should outlast every tally");
    assert_eq!(cluster.number("SELECT count(*) FROM usage_tallies WHERE slot < '2027-05-01'").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
#[should_panic(expected = "left == right")]
async fn that_walk_notices_when_tallies_go_with_the_call_records(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.change(SHORTEST).await;
    let too_eager = "CREATE RULE too_eager AS ON UPDATE TO report_state
                     DO ALSO DELETE FROM usage_tallies WHERE slot < NEW.calls_from";
    cluster.change(too_eager).await;
    walk(&cluster, any_step_over_years()).await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn calls_go_on_their_day_and_whole_weeks_are_dropped(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    for _ in 0..20 {
        cluster.ask(0, json!({ "tool": "a" })).await;
        cluster.wait(DAY);
    }
    cluster.delete_expired().await;
    assert_eq!(cluster.number("SELECT count(*) FROM calls").await, 20);
    assert_eq!(cluster.nodes[0].kept(&cluster.pool).await.unwrap().calls_from, None);

    for left in [7, 6, 5] {
        cluster.wait(if left == 7 { 83 * DAY } else { DAY });
        cluster.delete_expired().await;
        assert_eq!(cluster.number("SELECT count(*) FROM calls").await, left);
    }
    // A drop may have given way to the other node.
    cluster.nodes[0].delete_expired().await.unwrap();
    assert_eq!(cluster.number(WEEKS).await, 2);
    assert_eq!(cluster.number("SELECT sum(allowed)::bigint FROM traffic_days").await, 20);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_backlog_of_many_steps_is_shared_by_two_nodes_and_ends_at_the_cutoff(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.ask(0, json!({ "tool": "a" })).await;
    let copies = "INSERT INTO calls (at, id, key_id, repeats, replayed, agent_id, kind, name, stage, outcome)
                  SELECT at - n * interval '1 second', id, key_id, repeats, replayed, agent_id, kind, name, stage, outcome
                  FROM calls, generate_series(1, 24000) n";
    cluster.with_records().await.execute(copies).await.unwrap();
    cluster.wait(90 * DAY);
    cluster.delete_expired().await;
    assert_eq!(cluster.number("SELECT count(*) FROM calls").await, 601, "those from 14:00 to 14:10 remain");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_long_report_delays_the_drop_but_not_the_deletion_or_a_decision(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.ask(0, json!({ "tool": "a" })).await;
    cluster.wait(100 * DAY);
    cluster.ask(0, json!({ "tool": "a" })).await;
    let weeks = cluster.number(WEEKS).await;

    let mut report = cluster.pool.begin().await.unwrap();
    report.execute("SELECT count(*) FROM calls").await.unwrap();
    let ((), allowed) = tokio::join!(cluster.delete_expired(), cluster.allowed(json!({ "tool": "a" }), 20));
    assert_eq!((allowed, cluster.number("SELECT count(*) FROM calls").await), (20, 21));
    assert_eq!(cluster.number(WEEKS).await, weeks);

    report.commit().await.unwrap();
    cluster.nodes[0].delete_expired().await.unwrap();
    assert_eq!(cluster.number(WEEKS).await, weeks - 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn nothing_that_traffic_leaves_stays_for_ever_but_storage_in_use(pool: PgPool) {
    let org = json!({ "call_caps": [cap("a", 1, "conversation", "ask")], "budgets": [budget("org", 99, "tokens", "month")] });
    let cluster = Cluster::start(pool, org).await;
    cluster.change(SHORTEST).await;
    for stage in ["proposed", "run", "run", "run"] {
        cluster.ask(0, json!({ "tool": "a", "session_id": "s", "stage": stage, "tenant_id": "gone" })).await;
    }
    let id = cluster.ask(0, json!({ "model": "m", "input_tokens": 5, "tenant_id": "gone" })).await.id;
    cluster.report(0, json!({ "id": id, "output_tokens": 2, "response_id": "r" })).await.unwrap();
    let storage = capstan_rules::QuotaCheck::new("storage", 9, Some("stores".parse().unwrap())).unwrap();
    cluster.nodes[0].check_quota(&cluster.caller, storage).await.unwrap();
    cluster
        .change("INSERT INTO tenants (id, version, last_seen_at) VALUES ('listed', 1, '2020-01-01')")
        .await;

    cluster.wait(740 * DAY);
    cluster.nodes[0].tick().await.unwrap();
    cluster.delete_expired().await;
    // A table that is added later is in this list until it is emptied too, or is named as a setting.
    let filled = sqlx::query_scalar::<_, String>(
        "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()
           AND query_to_xml(format('SELECT 1 FROM %I', tablename), false, true, '')::text <> '' ORDER BY tablename COLLATE \"C\"",
    );
    assert_eq!(
        filled.fetch_all(&cluster.pool).await.unwrap().join(" "),
        "_sqlx_migrations agents cells filing ledger organization people report_state retention runtime_keys tenants"
    );
    let left = "SELECT id FROM tenants UNION ALL SELECT series || ' ' || subject FROM cells ORDER BY 1";
    let left: Vec<String> = sqlx::query_scalar(left).fetch_all(&cluster.pool).await.unwrap();
    assert_eq!(left, ["listed", "storage_bytes stores", "stores"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_upgraded_installation_deletes_nothing_for_30_days(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    assert_eq!(cluster.number("SELECT count(begins_at) FROM retention").await, 0);
    cluster.ask(0, json!({ "tool": "a", "hold": "Look." })).await;
    cluster.wait(200 * DAY);

    let upgrade = include_str!("../../../../migrations/0012_retention.sql");
    let (makes_table, _) = upgrade.split_once("ALTER TABLE").unwrap();
    cluster.pool.execute("DROP TABLE retention").await.unwrap();
    cluster.pool.execute(makes_table).await.unwrap();
    // The migration goes by the database's clock.
    let shift = sqlx::query("UPDATE retention SET begins_at = $1 + (begins_at - now())");
    shift.bind(cluster.clock.now()).execute(&cluster.pool).await.unwrap();

    let stored = "SELECT (SELECT count(*) FROM calls) + (SELECT count(arguments) FROM approvals)";
    for (days, left) in [(29, 2), (2, 0)] {
        cluster.wait(days * DAY);
        cluster.delete_expired().await;
        assert_eq!(cluster.number(stored).await, left);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn what_a_request_needs_for_a_minute_is_gone_within_the_hour(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let call = |n| json!({ "tool": "a", "call_id": format!("c{n}"), "stage": "proposed", "arguments": [n] });
    cluster.ask(0, call(0)).await;
    let cells = cluster.cells_once_filed().await;
    for n in 1..20 {
        cluster.ask(0, call(n)).await;
    }
    assert!(cluster.cells_once_filed().await >= cells + 19);
    cluster.wait(3600);
    assert!(cluster.cells_once_filed().await < cells);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn one_tick_sweeps_more_than_a_step_of_dead_cells(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let dead =
        "INSERT INTO cells SELECT 'dead', md5(n::text), '{}', '2027-01-01' FROM generate_series(1, 60000) n";
    cluster.pool.execute(dead).await.unwrap();
    let began = Instant::now();
    cluster.nodes[0].tick().await.unwrap();
    let (took, left) = (began.elapsed(), cluster.number("SELECT count(*) FROM cells").await);
    println!("swept {} cells in {took:?}", 60_000 - left);
    assert!(left == 0 || took >= Duration::from_millis(500), "it stopped early, with {left} left");
}
