//! Counts and records are exact whether their changes are still in the backlog, filed, or some of each.

use capstan_engine::{CallFilter, Engine};
use capstan_rules::Request;
use futures::future::join_all;
use serde_json::json;
use sqlx::PgPool;

use crate::cluster::{Cluster, cap, support};

const WAITING: &str = "SELECT count(*) FROM backlog";

async fn with_a_cap_of(limit: i64, pool: PgPool) -> Cluster {
    Cluster::start(pool, json!({ "call_caps": [cap("a", limit, "day", "block")] })).await
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_that_starts_later_counts_what_nobody_filed(pool: PgPool) {
    let cluster = with_a_cap_of(3, pool).await;
    assert_eq!(cluster.allowed(json!({ "tool": "a" }), 1).await, 1);
    for _ in 0..2 {
        assert_eq!(cluster.code(0, json!({ "tool": "a" })).await, "allow");
    }
    assert_eq!(cluster.number(WAITING).await, 3);

    let later = Engine::start(cluster.pool.clone(), cluster.clock.clone()).await.unwrap();
    let decision = later.authorize(&cluster.caller, Request::read(&json!({ "tool": "a" })).unwrap()).await;
    assert!(!decision.unwrap().is_allowed());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_that_missed_changes_which_were_then_filed_reads_them_from_the_tables(pool: PgPool) {
    let cluster = with_a_cap_of(4, pool).await;
    for node in [0, 0, 1, 1] {
        assert_eq!(cluster.code(node, json!({ "tool": "a" })).await, "allow");
    }
    cluster.nodes[1].tick().await.unwrap();
    assert_eq!(cluster.number(WAITING).await, 0);
    assert_eq!(cluster.code(0, json!({ "tool": "a" })).await, "CALL_CAP_EXCEEDED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn nodes_that_file_at_once_while_deciding_add_each_change_once(pool: PgPool) {
    let cluster = with_a_cap_of(1000, pool).await;
    let decide = async {
        for _ in 0..40 {
            assert_eq!(cluster.allowed(json!({ "tool": "a" }), 5).await, 5);
        }
    };
    let file = cluster.nodes.iter().map(async |node| {
        for _ in 0..40 {
            node.meters(&[support()]).await.unwrap();
        }
    });
    tokio::join!(decide, join_all(file));

    assert_eq!(cluster.used().await, [200]);
    assert_eq!(cluster.number("SELECT sum(amount)::bigint FROM tallies").await, 200);
    assert_eq!(cluster.number(WAITING).await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_backlog_in_the_stored_format_is_filed(pool: PgPool) {
    let cluster = with_a_cap_of(9, pool).await;
    let json = r#"{"cells":[["cap day a","support",{"Counter":{"start":1804636800000,"current":7,"seeded_at":99}},1804809600]],
        "tallies":[["calls support",1804687200,"a",7]],
        "usage":[["org",1804687200,"m",2,{"input":5,"output":0,"cache_read":0,"cache_write":0,"queries":1,"cost":0}]]}"#;
    let packed = lz4_flex::block::compress_prepend_size(json.as_bytes());
    let insert = sqlx::query("INSERT INTO backlog SELECT turn, $1 FROM ledger");
    insert.bind(packed).execute(&cluster.pool).await.unwrap();

    assert_eq!(cluster.used().await, [7]);
    assert_eq!(
        cluster
            .number("SELECT (SELECT amount FROM tallies) + (SELECT input FROM usage_tallies)::bigint")
            .await,
        12
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_long_backlog_is_filed_in_steps_with_the_latest_cell_last(pool: PgPool) {
    let cluster = with_a_cap_of(9, pool).await;
    for count in 1..=5 {
        // Hashes do not compress, so that no step takes more than two of these.
        let noise: String = (0..6000).map(|n: u32| blake3::hash(&n.to_be_bytes()).to_string()).collect();
        let counter = json!({ "Counter": { "start": 1804636800000_i64, "current": count, "seeded_at": 99 } });
        let cells = json!([["cap day a", "support", counter, 1804809600], ["noise", "", noise, 1804809600]]);
        let changes =
            json!({ "cells": cells, "tallies": [["calls support", 1804687200, "a", 1]], "usage": [] });
        let packed = lz4_flex::block::compress_prepend_size(changes.to_string().as_bytes());
        let insert = "WITH next AS (UPDATE ledger SET turn = turn + 1 RETURNING turn) INSERT INTO backlog SELECT turn, $1 FROM next";
        sqlx::query(insert).bind(packed).execute(&cluster.pool).await.unwrap();
    }

    assert_eq!(cluster.used().await, [5]);
    assert_eq!(cluster.number("SELECT amount FROM tallies").await, 5);
    assert_eq!(cluster.number(WAITING).await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn records_that_nobody_filed_reach_a_later_node_with_refusals_folded(pool: PgPool) {
    let cluster = with_a_cap_of(2, pool).await;
    for _ in 0..300 {
        cluster.ask(0, json!({ "tool": "a" })).await;
    }
    let unfiled = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM record_backlog");
    assert_eq!(unfiled.fetch_one(&cluster.pool).await.unwrap(), 300);

    let later = Engine::start(cluster.pool.clone(), cluster.clock.clone()).await.unwrap();
    let filter = CallFilter::default();
    let seen = join_all([&later, &cluster.nodes[1]].map(|node| node.calls(&filter, None, 9))).await;
    for calls in seen {
        assert_eq!(calls.unwrap().iter().map(|call| call.repeats).collect::<Vec<_>>(), [298, 1, 1]);
    }
    assert_eq!(
        cluster.number("SELECT sum(allowed * 1000 + blocked)::bigint FROM traffic_journal").await,
        2298
    );
}
