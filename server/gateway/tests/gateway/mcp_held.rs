//! Calls that wait for a person on the MCP route.

use serde_json::{Value, json};
use sqlx::PgPool;

use crate::mcp_server::*;
use crate::world::PUBLIC_URL;

fn wanting_progress(order: i64) -> Value {
    let mut call = refund(order);
    call["params"]["_meta"] = json!({ "progressToken": "t" });
    call
}

fn link(approval: &str) -> String {
    approval.replace("/api", PUBLIC_URL)
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_call_waits_and_runs_when_approved(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    let (reply, ()) = tokio::join!(mcp.post(refund(1)), mcp.approve());
    assert_eq!((reply.ok(), mcp.refunded()), (done(&json!(1)), vec![json!(1)]));
    assert_eq!(mcp.world.admin.column("/api/calls", "decision").await, ["allow", "ask"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_client_that_asked_for_progress_is_told_where_to_approve(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    let mut stream = mcp.open(wanting_progress(1)).await;
    let progress = &messages_in(&next_event(&mut stream).await)[0];
    assert_eq!(progress["method"], "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "t");
    assert!(progress["params"]["message"].as_str().unwrap().ends_with(&link(&mcp.world.held().await)));
    assert!(mcp.received().is_empty());
    mcp.approve().await;
    assert_eq!(rest_of(stream).await.pop(), Some(done(&json!(1))));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_denial_ends_the_wait_with_its_note(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    let stream = mcp.open(wanting_progress(1)).await;
    let deny = format!("{}/deny", mcp.world.held().await);
    mcp.world.admin.post(&deny, json!({ "note": "Already refunded." })).await.ok();
    assert!(refusal(rest_of(stream).await.last().unwrap()).ends_with("Already refunded."));
    assert!(mcp.received().is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_approved_call_is_released_on_retry_and_the_next_is_held(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    mcp.world.set_settings(json!({ "gateway_wait_seconds": 1 })).await;
    let outwaited = mcp.post(refund(1)).await.ok();
    let approval = mcp.world.held().await;
    assert!(refusal(&outwaited).ends_with(&format!(" {}", link(&approval))), "{outwaited}");
    mcp.approve().await;

    let mut retry = refund(1);
    retry["id"] = json!("a new id");
    assert_eq!(mcp.post(&retry).await.ok(), done(&retry["id"]));
    refusal(&mcp.post(&retry).await.ok());
    assert_ne!(mcp.world.held().await, approval);
    assert_eq!(mcp.refunded(), [1]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn arguments_that_change_after_approval_are_refused(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    mcp.world.set_settings(json!({ "gateway_wait_seconds": 0 })).await;
    refusal(&mcp.post(refund(1)).await.ok());
    mcp.approve().await;
    refusal(&mcp.post(refund(2)).await.ok());
    mcp.post(refund(1)).await.ok();
    assert_eq!(mcp.refunded(), [1]);
}

/// Another call's approval and run show that a wait still going would have ended too.
async fn approve_and_see_that_nothing_runs(mcp: &Mcp) {
    let abandoned = mcp.world.held().await;
    mcp.approve().await;
    let (reply, ()) = tokio::join!(mcp.post(refund(2)), mcp.approve());
    reply.ok();
    assert_eq!(mcp.world.admin.get(&abandoned).await.ok()["status"], "approved");
    assert_eq!(mcp.refunded(), [2]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn closing_the_stream_leaves_the_approval_for_the_same_call(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    drop(mcp.open(wanting_progress(1)).await);
    approve_and_see_that_nothing_runs(&mcp).await;
    assert_eq!(mcp.post(refund(1)).await.ok(), done(&json!(1)));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn hanging_up_before_any_reply_leaves_the_approval_too(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    tokio::select! {
        _ = mcp.post(refund(1)) => panic!("it did not wait"),
        _ = mcp.world.held() => {}
    }
    approve_and_see_that_nothing_runs(&mcp).await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_cancelled_by_notification_does_not_run_when_approved(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    let session = mcp.initialize().await;
    let cancel = async {
        mcp.world.held().await;
        let cancel =
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
        session.post(PATH, cancel).await.ok();
        approve_and_see_that_nothing_runs(&mcp).await;
    };
    let (reply, ()) = tokio::join!(session.post(PATH, refund(1)), cancel);
    refusal(&reply.ok());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_batchs_other_calls_do_not_wait_for_its_held_one(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "ask").await;
    let mut stream = mcp.open(json!([refund(1), refund(2)])).await;
    assert_eq!(messages_in(&next_event(&mut stream).await), [done(&json!(1))]);
    mcp.approve().await;
    assert_eq!(rest_of(stream).await, [done(&json!(2))]);
    assert_eq!(mcp.refunded(), [1, 2]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn arguments_over_a_mebibyte_pass_only_while_they_need_no_person(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "ask").await;
    mcp.world.set_settings(json!({ "gateway_wait_seconds": 0 })).await;
    let of_size = |bytes: usize| {
        let mut call = refund(1);
        call["params"]["arguments"] = json!({ "a": "x".repeat(bytes - r#"{"a":""}"#.len()) });
        call
    };
    let code = async |bytes| {
        mcp.post(of_size(bytes)).await.ok()["result"]["_meta"]["capstan/decision"]["code"].take()
    };
    assert_eq!(mcp.post(of_size((1 << 20) + 2)).await.ok(), done(&json!(1)));
    assert_eq!(code((1 << 20) + 1).await, "TOO_LARGE_TO_HOLD");
    assert!(mcp.world.admin.column("/api/approvals?status=pending", "id").await.is_empty());
    assert_eq!(code(1 << 20).await, "CALL_CAP_ASK");
    assert_eq!(mcp.received().len(), 1);
}
