use chrono::TimeDelta;
use serde_json::json;
use sqlx::PgPool;

use crate::cluster::*;

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_allow_has_a_record_and_identical_refusals_share_one(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "call_caps": [cap("a", 3, "hour", "block")] })).await;
    for _ in 0..10 {
        cluster.ask(0, json!({ "tool": "a" })).await;
    }
    let rows: Vec<(String, i32, Option<i64>)> =
        sqlx::query_as("SELECT outcome, repeats, used FROM calls ORDER BY id")
            .fetch_all(cluster.with_records().await)
            .await
            .unwrap();
    let allow = || ("allow".to_owned(), 1, None);
    assert_eq!(rows, [allow(), allow(), allow(), ("block".to_owned(), 7, Some(3))]);
    assert_eq!(cluster.number("SELECT count(last_used_at) FROM runtime_keys").await, 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn traffic_and_tools_come_from_the_last_day(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "call_caps": [cap("gmail/*", 2, "hour", "block")] })).await;
    cluster.ask(0, json!({ "tool": "forgotten" })).await;
    cluster.wait(24 * 3600);
    cluster.allowed(json!({ "tool": "Gmail/Send-Email" }), 5).await;
    cluster.wait(3600);
    cluster.ask(0, json!({ "tool": "bash" })).await;
    cluster.ask(0, json!({ "model": "m" })).await;
    let traffic = cluster.nodes[0].traffic(&[support()], TimeDelta::hours(1)).await.unwrap().remove(0);
    assert_eq!((&traffic.ran[21..], &traffic.stopped[21..]), (&[0, 2, 2][..], &[0, 3, 0][..]));
    assert_eq!(traffic.ran.iter().sum::<u64>(), 4);
    assert_eq!(cluster.nodes[0].tools_seen(&[support()]).await.unwrap(), ["gmail/send_email", "bash"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn upkeep_sweeps_dead_cells_and_leaves_live_counts(pool: PgPool) {
    let org = json!({ "call_caps": [cap("a", 1, "conversation", "block")], "rate_limit_rpm": 9 });
    let cluster = Cluster::start(pool, org).await;
    cluster.ask(0, json!({ "tool": "a", "session_id": "s", "call_id": "c", "stage": "proposed" })).await;
    assert_eq!(cluster.cells_once_filed().await, 6);
    cluster.wait(29 * 24 * 3600);
    assert_eq!(cluster.cells_once_filed().await, 2, "the conversation, and the tool's name");
    assert_eq!(cluster.code(1, json!({ "tool": "a", "session_id": "s" })).await, "CALL_CAP_EXCEEDED");
}
