use capstan_rules::Port;
use futures::future::{join, join_all};
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::cluster::*;

async fn with_gates(pool: PgPool, gates: Value) -> Cluster {
    let cluster = Cluster::start(pool, json!({})).await;
    let limits =
        capstan_rules::AgentLimits::default().merged(&json!({ "gates": gates }), &Default::default());
    cluster.save_agent(json!(limits.unwrap())).await;
    cluster
}

fn throttle(id: &str, limit: i64, policy: &str) -> Value {
    json!({ "id": id, "type": "ratelimit", "keyExpr": "$in.in", "limit": limit, "windowSeconds": 60, "policy": policy })
}

async fn busiest(cluster: &Cluster, place: usize) -> Vec<(Option<String>, i64)> {
    let gate = cluster.nodes[0].policy().await.unwrap().agents[&support()].limits.gates[place].clone();
    let readings = cluster.nodes[1].busiest_gate_keys(&support(), &gate).await.unwrap();
    readings.into_iter().map(|reading| (reading.key, reading.used)).collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_ratelimit_gate_is_exact_across_nodes(pool: PgPool) {
    let cluster = with_gates(pool, json!([throttle("g", 30, "deny")])).await;
    let replies = join_all((0..100).map(|node| cluster.gate(node, "g", json!("u1")))).await;
    assert_eq!(replies.iter().filter(|reply| reply.port == Port::Allow && reply.value == "u1").count(), 30);
    cluster.gate(0, "g", json!("u2")).await;
    assert_eq!(busiest(&cluster, 0).await, [(Some("u1".into()), 100), (Some("u2".into()), 1)]);
    cluster.wait(60);
    assert_eq!(busiest(&cluster, 0).await, []);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_waiting_gate_suspends_until_its_next_window_if_that_is_soon(pool: PgPool) {
    let cluster = with_gates(pool, json!([throttle("first", 9, "deny"), throttle("waits", 1, "wait")])).await;
    cluster.gate(0, "waits", json!("u1")).await;
    cluster.wait(29);
    assert_eq!(cluster.gate(0, "waits", json!("u1")).await.port, Port::Deny, "31 seconds is too long");

    cluster.wait(1);
    let chain = cluster.nodes[0].run_gates(
        &cluster.caller,
        "first".parse().unwrap(),
        vec!["waits".parse().unwrap()],
        json!("u1"),
    );
    let the_minute_ends = async {
        while busiest(&cluster, 0).await.is_empty() {}
        cluster.wait(30);
    };
    assert_eq!(join(chain, the_minute_ends).await.0.unwrap().unwrap().port, Port::Allow);
    assert_eq!(
        (busiest(&cluster, 0).await, busiest(&cluster, 1).await),
        (vec![], vec![(Some("u1".into()), 1)])
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_quota_gate_sees_reports_from_any_node_and_from_its_own_batch(pool: PgPool) {
    let gate = |id, scope| json!({ "id": id, "type": "quota", "keyExpr": "$in.in", "budgetTokens": 100, "windowSeconds": 10, "scope": scope });
    let cluster = with_gates(pool, json!([gate("all", "agent"), gate("each", "key")])).await;
    let report = |node, tokens: i64| {
        cluster.report(node, json!({ "model": "m", "input_tokens": tokens, "subject": "u1" }))
    };
    assert_eq!(join(report(0, 100), cluster.gate(0, "each", json!("u1"))).await.1.port, Port::Deny);
    cluster.wait(6);
    report(1, 30).await.unwrap();
    assert_eq!(busiest(&cluster, 0).await, [(None, 130)]);
    cluster.wait(4);
    assert_eq!(busiest(&cluster, 1).await, [(Some("u1".into()), 30)]);
    assert_eq!(cluster.gate(0, "all", json!(null)).await.port, Port::Allow);
}
