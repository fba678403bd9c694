//! How decisions look over HTTP. The counting itself is tested with the rules and the engine.

use serde_json::json;
use sqlx::PgPool;

use crate::app::{Org, refunds};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn only_an_allow_is_2xx_and_a_refusal_is_also_a_problem_document(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;

    let allowed = org.agent.call("stripe/refund").await;
    assert_eq!((allowed.status, allowed.header("content-type")), (200, "application/json"));
    assert_eq!(allowed.body["decision"], "allow");
    assert_eq!(allowed.header("ratelimit"), r#""refunds";r=1;t=3000"#);
    assert_eq!(allowed.header("ratelimit-policy"), r#""refunds";q=2;w=3600"#);
    org.agent.call("stripe/refund").await.ok();

    let stopped = org.agent.call("stripe/refund").await;
    let body = stopped.refused(403, "CALL_CAP_EXCEEDED");
    assert_eq!([&body["decision"], &body["limit_id"]], ["block", "refunds"]);
    assert_eq!(body["detail"], body["message"]);
    assert_eq!(stopped.header("ratelimit"), r#""refunds";r=0;t=3000"#);
    assert_eq!((stopped.header("retry-after"), stopped.header("x-should-retry")), ("3000", "false"));
    assert!(!org.agent.call("search").await.headers.contains_key("ratelimit"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_rate_has_its_own_429_that_says_when_to_come_back(pool: PgPool) {
    let org = Org::start(pool).await;
    let key = org.key("support", json!({ "person": "owner@example.com" })).await;
    for (field, code) in [
        ("rate_limit_rpm", "AGENT_RATE_LIMIT"),
        ("rate_limit_rpm_per_key", "KEY_RATE_LIMIT"),
        ("rate_limit_rpm_per_user", "USER_RATE_LIMIT"),
    ] {
        org.admin.put("/api/org/limits", json!({ field: 1 })).await.ok();
        key.authorize(json!({ "model": "some-model", "input_tokens": 1200, "max_output_tokens": 500 }))
            .await
            .ok();

        let refused = key.call("search").await;
        refused.refused(429, code);
        let wait = refused.header("retry-after").parse().unwrap();
        assert_eq!(refused.headers.contains_key("x-should-retry"), wait > 60);
        org.app.clock.advance(chrono::TimeDelta::seconds(wait));
        key.call("search").await.ok();

        org.admin.put("/api/org/limits", json!({ field: null })).await.ok();
        org.app.clock.advance(chrono::TimeDelta::minutes(5));
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_rate_of_zero_still_gives_retry_after_but_says_not_to_retry(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/org/limits", json!({ "rate_limit_rpm": 0 })).await.ok();

    let refused = org.agent.call("search").await;
    refused.refused(429, "AGENT_RATE_LIMIT");
    assert_eq!((refused.header("retry-after"), refused.header("x-should-retry")), ("60", "false"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_conversation_comes_in_the_body_or_in_either_header(pool: PgPool) {
    let org = Org::start(pool).await;
    let cap = json!({ "id": "é \"mail\"", "target": "send_email", "window": "conversation", "limit": 2, "action": "block" });
    org.set_org_caps(&[cap]).await;
    let in_body = json!({ "tool": "send_email", "session_id": "c-1" });

    let first = org.agent.with("X-Session-Id", "c-1").call("send_email").await;
    assert_eq!(first.header("ratelimit"), r#""? ?mail?";r=1"#);
    org.agent.with("X-Intertrace-Session-Id", "c-1").call("send_email").await.ok();
    org.agent.authorize(in_body.clone()).await.refused(403, "CALL_CAP_EXCEEDED");
    assert_eq!(org.agent.call("send_email").await.ok()["uncounted"], json!(["é \"mail\""]));

    org.agent.with("X-Session-Id", "c-2").authorize(in_body).await.invalid(&["X-Session-Id CONFLICT"]);
    org.agent
        .with("X-Tenant-Id", &"t".repeat(200))
        .call("")
        .await
        .invalid(&["tool INVALID", "X-Tenant-Id INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn agent_and_person_come_from_the_key_and_never_from_the_request(pool: PgPool) {
    let org = Org::start(pool).await;
    let claims = json!({ "tool": "search", "agent_id": "release", "person": "admin@example.com" });
    org.agent.authorize(claims).await.invalid(&["agent_id UNKNOWN_FIELD", "person UNKNOWN_FIELD"]);

    let key = org.key("support", json!({ "person": "owner@example.com" })).await;
    let claiming = key.with("x-agent-id", "release").with("x-user-id", "admin@example.com");
    claiming.authorize(json!({ "tool": "search", "hold": "Look." })).await.refused(403, "HELD");
    let held = &org.admin.get("/api/approvals").await.ok()["items"][0];
    assert_eq!([&held["agent"], &held["person"]], ["support", "owner@example.com"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_id_on_another_call_is_a_conflict(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(5, "block")]).await;
    let refund = |order| {
        org.agent
            .authorize(json!({ "tool": "stripe/refund", "arguments": { "order": order }, "call_id": "1" }))
    };

    refund(1).await.ok();
    assert_eq!(refund(1).await.ok()["replayed"], true);
    refund(2).await.refused(409, "CALL_MISMATCH");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_request_names_every_bad_field(pool: PgPool) {
    let org = Org::start(pool).await;
    org.agent.act("/v1/authorize").await.invalid(&["tool REQUIRED"]);
    let body = json!({ "tool": "search", "stage": "later", "wait_seconds": 301, "session_id": "a\u{0}b" });
    org.agent.authorize(body).await.invalid(&["stage INVALID", "wait_seconds INVALID", "session_id INVALID"]);
}
