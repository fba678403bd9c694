use capstan_engine::{ApprovalFilter, Statuses};
use capstan_rules::{ApprovalStatus, Decider, Unanswerable};
use futures::future::{join, join3};
use serde_json::{Value, json};
use sqlx::PgPool;
use uuid::Uuid;

use crate::cluster::*;

fn refund(order: i64) -> Value {
    json!({ "tool": "stripe/refund", "session_id": "a", "arguments": { "order": order } })
}

fn patient_refund() -> Value {
    json!({ "tool": "stripe/refund", "wait_seconds": 60 })
}

async fn always_asks(pool: PgPool) -> Cluster {
    Cluster::start(pool, json!({ "call_caps": [cap("stripe/refund", 0, "hour", "ask")] })).await
}

/// Until `callers` have been told to wait.
async fn first_pending(cluster: &Cluster, callers: i64) -> Uuid {
    while cluster.number("SELECT coalesce(sum(repeats), 0) FROM calls").await < callers {}
    cluster.nodes[0].pending_approvals().await.unwrap()[0].id
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_approval_on_one_node_releases_one_of_the_callers_waiting_on_both(pool: PgPool) {
    let cluster = always_asks(pool).await;
    let approve = async { cluster.answer(0, first_pending(&cluster, 2).await, true).await.unwrap() };
    let (first, second, _) =
        join3(cluster.code(0, patient_refund()), cluster.code(1, patient_refund()), approve).await;
    let mut codes = [first, second];
    codes.sort();
    assert_eq!(codes, ["APPROVAL_USED", "allow"]);
    assert_eq!(cluster.used().await, [1]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_wait_ends_when_the_call_expires(pool: PgPool) {
    let cluster = always_asks(pool).await;
    let an_hour_passes = async {
        first_pending(&cluster, 1).await;
        cluster.wait(3600);
    };
    assert_eq!(join(cluster.code(0, patient_refund()), an_hour_passes).await.0, "APPROVAL_EXPIRED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_shutdown_answers_waiting_callers_and_their_approvals_survive_it(pool: PgPool) {
    let cluster = always_asks(pool.clone()).await;
    let shut_down = async {
        let id = first_pending(&cluster, 1).await;
        cluster.nodes[0].shutdown().await;
        id
    };
    let (code, id) = join(cluster.code(0, patient_refund()), shut_down).await;
    assert_eq!(code, "CALL_CAP_ASK");
    drop(cluster);

    let restarted = always_asks(pool).await;
    restarted.answer(1, id, true).await.unwrap();
    assert_eq!(restarted.allowed(json!({ "tool": "stripe/refund", "approval_id": id }), 20).await, 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_two_deciding_at_once_one_wins(pool: PgPool) {
    let cluster = always_asks(pool).await;
    let id = cluster.ask(0, refund(1)).await.approval.unwrap().id;
    match join(cluster.answer(0, id, true), cluster.answer(1, id, false)).await {
        (Ok(won), Err(Unanswerable::Settled(told))) | (Err(Unanswerable::Settled(told)), Ok(won)) => {
            assert_eq!(won, *told)
        }
        both => panic!("{both:?}"),
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_inbox_lists_what_a_person_may_see_by_status(pool: PgPool) {
    let cluster = always_asks(pool).await;
    let mut ids = Vec::new();
    for order in 0..3 {
        ids.push(cluster.ask(0, refund(order)).await.approval.unwrap().id);
    }
    cluster.answer(0, ids[1], true).await.unwrap();
    let list = async |seen_by: Decider, statuses, after| {
        let filter = ApprovalFilter { seen_by: &seen_by, statuses, agent: None, after, limit: 10 };
        cluster.nodes[1]
            .approvals(&filter)
            .await
            .unwrap()
            .iter()
            .map(|held| held.approval.id)
            .collect::<Vec<_>>()
    };
    let (pending, stranger) =
        (Statuses::Only(ApprovalStatus::Pending), Decider { is_admin: false, ..admin() });
    assert_eq!(list(admin(), pending, None).await, [ids[0], ids[2]]);
    assert_eq!(list(admin(), pending, Some(ids[0])).await, [ids[2]]);
    assert_eq!(list(admin(), Statuses::AllButPending, None).await, [ids[1]]);
    assert!(list(stranger.clone(), pending, None).await.is_empty());
    assert_eq!(
        list(Decider { owned_agents: vec![support()], ..stranger }, Statuses::All, Some(ids[2])).await,
        [ids[1], ids[0]]
    );

    cluster.wait(3600);
    assert_eq!(list(admin(), Statuses::Only(ApprovalStatus::Expired), None).await, [ids[2], ids[0]]);
    assert_eq!(list(admin(), Statuses::Only(ApprovalStatus::Uncollected), None).await, [ids[1]]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_call_keeps_its_exact_arguments_and_its_conversation(pool: PgPool) {
    let cluster = always_asks(pool).await;
    cluster.ask(0, json!({ "tool": "stripe/get_charge", "session_id": "a" })).await;
    cluster.ask(0, json!({ "tool": "elsewhere", "session_id": "b" })).await;
    let arguments: Value = r#"{"amount": 90071992547409931.10, "memo": "a\u0000b"}"#.parse().unwrap();
    let reply =
        cluster.ask(0, json!({ "tool": "stripe/refund", "session_id": "a", "arguments": arguments })).await;
    let held = cluster.nodes[1].approval(reply.approval.unwrap().id).await.unwrap().unwrap();
    assert_eq!(held.arguments.to_string(), r#"{"amount":90071992547409931.10,"memo":"a\u0000b"}"#);
    let earlier = cluster.nodes[1].calls_before(&held.approval).await.unwrap();
    assert_eq!(earlier.iter().map(|call| call.name.as_str()).collect::<Vec<_>>(), ["stripe/get_charge"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_list_leaves_out_large_arguments_and_the_call_itself_has_them(pool: PgPool) {
    let (cluster, arguments) = (always_asks(pool).await, json!({ "text": "x".repeat(20_000) }));
    cluster.ask(0, json!({ "tool": "stripe/refund", "arguments": arguments })).await;
    for statuses in [Statuses::All, Statuses::Only(ApprovalStatus::Pending)] {
        let filter = ApprovalFilter { seen_by: &admin(), statuses, agent: None, after: None, limit: 10 };
        let listed = cluster.nodes[0].approvals(&filter).await.unwrap().remove(0);
        assert_eq!(listed.arguments, Value::Null);
        assert_eq!(
            cluster.nodes[0].approval(listed.approval.id).await.unwrap().unwrap().arguments,
            arguments
        );
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn arguments_that_do_not_parse_back_are_shown_as_text(pool: PgPool) {
    let cluster = always_asks(pool).await;
    let reply = cluster
        .ask(0, json!({ "tool": "stripe/refund", "arguments": { "$serde_json::private::Number": "x" } }))
        .await;
    let held = cluster.nodes[0].approval(reply.approval.unwrap().id).await.unwrap().unwrap();
    assert_eq!(held.arguments, r#"{"$serde_json::private::Number":"x"}"#);
}
