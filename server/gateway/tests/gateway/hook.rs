//! The `PreToolUse` hook, alone and between the other routes.

use axum::routing::post;
use axum::{Json, Router};
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::mcp_server::{Mcp, PATH, done, refund, refunds, refusal};
use crate::relay::{Line, relayed};
use crate::user::User;
use crate::world::{PUBLIC_URL, World};

fn event(order: i64) -> Value {
    json!({
        "session_id": "chat-1",
        "cwd": "/srv/shop",
        "hook_event_name": "PreToolUse",
        "tool_name": "mcp__stripe__refund",
        "tool_input": { "order": order },
        "tool_use_id": "toolu_1",
    })
}

fn with(mut event: Value, field: &str, value: impl Into<Value>) -> Value {
    event[field] = value.into();
    event
}

/// The reason for a denial, or `None` for a pass. Any other reply would let the call run unchecked.
async fn denial(user: &User, event: impl ToString) -> Option<String> {
    let reply =
        user.request(Method::POST, "/v1/hooks/claude-code").body(event.to_string()).send().await.unwrap();
    assert_eq!(reply.status(), 200);
    let body = Some(reply.text().await.unwrap()).filter(|body| !body.is_empty())?;
    let output = &body.parse::<Value>().unwrap()["hookSpecificOutput"];
    assert!(output["hookEventName"] == "PreToolUse" && output["permissionDecision"] == "deny", "{output}");
    Some(output["permissionDecisionReason"].as_str().unwrap().to_owned())
}

async fn capped(pool: PgPool, limit: i64, window: &str, action: &str) -> World {
    let world = World::start(pool).await;
    world.set_limits(refunds(limit, window, action)).await;
    world
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_passes_with_an_empty_reply_until_its_cap_and_is_then_denied(pool: PgPool) {
    let world = capped(pool, 1, "hour", "block").await;
    assert_eq!(denial(&world.agent, event(1)).await, None);
    assert!(denial(&world.agent, event(1)).await.unwrap().contains("Try again in"));
    assert_eq!(denial(&world.agent, with(event(1), "tool_name", "Bash")).await, None);
    assert_eq!(world.used("refunds").await, 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_conversation_is_our_header_or_else_the_bodys(pool: PgPool) {
    let world = capped(pool, 1, "conversation", "block").await;
    let named = world.agent.with("x-session-id", "chat-2");
    assert_eq!(denial(&world.agent, event(1)).await, None);
    assert!(denial(&world.agent, event(2)).await.is_some());
    assert_eq!(denial(&named, event(3)).await, None);
    assert!(denial(&world.agent, with(event(4), "session_id", "chat-2")).await.is_some());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_failure_is_a_denial_that_names_its_cause(pool: PgPool) {
    let world = capped(pool.clone(), 9, "hour", "block").await;
    let writing = |bytes| with(event(1), "tool_input", json!({ "content": "x".repeat(bytes) })).to_string();
    let (agent, stranger) = (&world.agent, &world.anonymous.bearing(&json!("wrong")));
    for (user, body, cause) in [
        (&world.anonymous, event(1).to_string(), "key"),
        (stranger, writing(8 << 20), "key"),
        (agent, "{".into(), "not JSON"),
        (agent, "[]".into(), "tool_name"),
        (agent, with(event(1), "tool_name", 7).to_string(), "tool_name"),
        (agent, with(event(1), "session_id", "x".repeat(300)).to_string(), "session_id"),
        (agent, with(event(1), "tool_input", vec![0; 500_000]).to_string(), "500,000 JSON values"),
        (agent, writing(24 << 20), "16 MiB"),
    ] {
        let reason = denial(user, body).await.unwrap();
        assert!(reason.contains(cause), "{reason}");
    }
    assert_eq!(denial(agent, writing(2 << 20)).await, None);
    assert_eq!(world.used("refunds").await, 1);
    pool.close().await;
    assert!(denial(agent, event(1)).await.unwrap().starts_with("Capstan could not check this call"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn other_events_pass_untouched(pool: PgPool) {
    let world = capped(pool, 0, "hour", "block").await;
    for user in [&world.agent, &world.anonymous] {
        assert_eq!(denial(user, with(event(1), "hook_event_name", "PostToolUse")).await, None);
    }
    assert!(world.admin.column("/api/calls", "id").await.is_empty());
    assert!(denial(&world.agent, with(event(1), "hook_event_name", Value::Null)).await.is_some());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_call_is_denied_with_its_link_and_collected_once_by_the_same_call(pool: PgPool) {
    let world = capped(pool, 0, "hour", "ask").await;
    world.set_settings(json!({ "gateway_wait_seconds": 0 })).await;
    let reason = denial(&world.agent, event(1)).await.unwrap();
    let approval = world.held().await;
    assert!(reason.ends_with(&approval.replace("/api", PUBLIC_URL)), "{reason}");
    world.admin.act(&format!("{approval}/approve")).await.ok();
    assert!(denial(&world.agent, event(2)).await.is_some());
    assert_eq!(denial(&world.agent, with(event(1), "tool_use_id", "toolu_2")).await, None);
    assert!(denial(&world.agent, event(1)).await.is_some());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_call_waits_for_its_person_and_then_runs_over_mcp_without_another(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    assert_eq!(tokio::join!(denial(&mcp.world.agent, event(1)), mcp.approve()).0, None);
    assert_eq!(mcp.client.with("x-session-id", "chat-1").post(PATH, refund(1)).await.ok(), done(&json!(1)));
    assert_eq!(mcp.world.used("refunds").await, 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_proposed_then_hooked_then_run_takes_one_slot_and_one_approval(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "ask").await;
    let proposal = json!({ "type": "tool_use", "id": "toolu_1", "name": "mcp__stripe__refund", "input": { "order": 1 } });
    let message = json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": "some-model", "content": [proposal],
        "stop_reason": "tool_use", "usage": { "input_tokens": 9, "output_tokens": 9 },
    });
    let model = Router::new().route("/v1/messages", post(Json(message)));
    let _model = mcp.world.upstream("anthropic", "anthropic", model).await;
    // Claude Code names its session by itself to the model and the hook, but not to an MCP server.
    let agent = mcp.world.agent.with("x-claude-code-session-id", "chat-1");
    let client = mcp.client.with("x-session-id", "chat-1");

    let prompt = json!({ "model": "some-model", "max_tokens": 99, "messages": [{ "role": "user", "content": "Refund 1" }] });
    let (reply, ()) = tokio::join!(agent.post("/gateway/anthropic/v1/messages", prompt), mcp.approve());
    assert_eq!(reply.ok()["content"], json!([proposal]));
    mcp.world.set_settings(json!({ "gateway_wait_seconds": 0 })).await;
    assert_eq!(denial(&mcp.world.agent, event(1)).await, None);
    assert_eq!(client.post(PATH, refund(1)).await.ok(), done(&json!(1)));
    assert_eq!(mcp.world.used("refunds").await, 1);
    assert_eq!(mcp.world.admin.column("/api/approvals", "status").await, ["released"]);
    refusal(&client.post(PATH, refund(1)).await.ok());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_too_large_to_hold_is_denied_and_not_stored(pool: PgPool) {
    let world = capped(pool, 0, "hour", "ask").await;
    let large = with(event(1), "tool_input", json!({ "content": "x".repeat(3 << 20) }));
    assert!(denial(&world.agent, &large).await.unwrap().contains("over 1 MiB"));
    assert_eq!(denial(&world.agent, with(large, "tool_name", "Write")).await, None);
    assert!(world.admin.column("/api/approvals?status=pending", "id").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn overload_denies_even_a_call_that_no_limit_matches(pool: PgPool) {
    let (pool, line) = relayed(&pool).await;
    let (world, bash) = (World::start(pool).await, with(event(1), "tool_name", "Bash"));
    assert_eq!(denial(&world.agent, &bash).await, None);
    line.send_replace(Line::Stuck);
    let reason = denial(&world.agent, &bash).await.unwrap();
    assert!(reason.contains("Too many requests are waiting"), "{reason}");
}
