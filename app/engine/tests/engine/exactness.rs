use capstan_engine::Error;
use capstan_rules::Request;
use futures::future::{join, join_all};
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::cluster::*;

fn refund() -> Value {
    json!({ "tool": "stripe/refund", "session_id": "a" })
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_first_burst_through_two_nodes_allows_exactly_the_limit(pool: PgPool) {
    let mut cluster = Cluster::start(pool, json!({})).await;
    for (agent, org) in [
        ("a", json!({ "call_caps": [cap("stripe/*", 40, "hour", "block")] })),
        ("b", json!({ "call_caps": [cap("stripe/*", 40, "conversation", "block")] })),
        ("c", json!({ "call_caps": null, "rate_limit_rpm_per_user": 40 })),
    ] {
        cluster.save_org(org).await;
        cluster.caller = cluster.new_key(agent, Some("admin@example.com")).await;
        assert_eq!(cluster.allowed(refund(), 300).await, 40, "{agent}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_that_was_alone_notices_anothers_counts(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "call_caps": [cap("stripe/*", 5, "hour", "block")] })).await;
    for node in [0, 0, 0, 0, 1] {
        assert_eq!(cluster.code(node, refund()).await, "allow");
    }
    assert_eq!(cluster.code(0, refund()).await, "CALL_CAP_EXCEEDED");
    assert_eq!(cluster.number("SELECT count(*) FROM calls WHERE outcome = 'allow'").await, 5);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn once_a_change_has_returned_no_node_decides_by_the_old_state(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    // Three in a row put the node on its path that takes no lock first.
    let settle_in = || async {
        for _ in 0..3 {
            assert_eq!(cluster.code(1, json!({ "tool": "other" })).await, "allow");
        }
    };
    settle_in().await;
    cluster.save_org(json!({ "call_caps": [cap("stripe/*", 0, "hour", "block")] })).await;
    assert_eq!(cluster.code(1, refund()).await, "CALL_CAP_EXCEEDED");

    settle_in().await;
    cluster.change("UPDATE agents SET paused_by = 'admin@example.com'").await;
    assert_eq!(cluster.code(1, json!({ "tool": "other" })).await, "AGENT_PAUSED");
    cluster.change("UPDATE agents SET paused_by = NULL").await;

    settle_in().await;
    cluster.change("UPDATE runtime_keys SET revoked_at = now()").await;
    let reply = cluster.nodes[1].authorize(&cluster.caller, Request::read(&refund()).unwrap()).await;
    assert!(matches!(reply, Err(Error::InvalidKey)), "{reply:?}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_key_ends_at_its_expiry(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.change("UPDATE runtime_keys SET expires_at = '2027-03-10T14:11:00Z'").await;
    assert_eq!(cluster.code(0, refund()).await, "allow");
    cluster.wait(60);
    let reply = cluster.nodes[0].authorize(&cluster.caller, Request::read(&refund()).unwrap()).await;
    assert!(matches!(reply, Err(Error::InvalidKey)), "{reply:?}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_cap_added_under_load_counts_every_call_exactly_once(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let stream = |node| {
        let cluster = &cluster;
        async move {
            for _ in 0..25 {
                assert_eq!(cluster.code(node, refund()).await, "allow");
            }
        }
    };
    let edits = async {
        for caps in [
            json!([cap("stripe/*", 999, "day", "block")]),
            json!(null),
            json!([cap("stripe/*", 998, "day", "block")]),
        ] {
            cluster.save_org(json!({ "call_caps": caps })).await;
        }
    };
    join(join_all((0..8).map(stream)), edits).await;
    assert_eq!(cluster.used().await, [200]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn one_agents_flood_of_many_or_of_large_requests_is_shed_and_another_is_still_served(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let other = cluster.new_key("billing", None).await;
    for (bytes, sent, admitted) in [(0, 2100, 2048), (1 << 20, 40, 15)] {
        let request = Request::read(&json!({ "tool": "a", "arguments": "x".repeat(bytes) })).unwrap();
        let callers = std::iter::repeat_n(&cluster.caller, sent).chain([&other]);
        // The test's runtime has one thread, so all of these queue before the writer wakes.
        let mut asks: Vec<_> =
            callers.map(|caller| Box::pin(cluster.nodes[0].authorize(caller, request.clone()))).collect();
        asks.retain_mut(|ask| {
            let shed = futures::FutureExt::now_or_never(ask);
            assert!(matches!(shed, None | Some(Err(Error::Overloaded))));
            shed.is_none()
        });
        assert_eq!(asks.len(), admitted + 1);
        assert!(asks.pop().unwrap().await.unwrap().is_allowed());
        drop(asks);
        // The flood keeps its places until the writer has come to the end of its line.
        while cluster.nodes[0].authorize(&cluster.caller, request.clone()).await.is_err() {
            tokio::task::yield_now().await;
        }
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_frozen_while_it_holds_the_lock_does_not_stall_the_rest(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let frozen = capstan_engine::PolicyChange::begin(&cluster.pool).await.unwrap();
    assert_eq!(cluster.code(0, refund()).await, "allow");
    assert!(frozen.commit().await.is_err());
}
