//! What becomes of work under way when a server is told to stop.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use futures::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::program::{Capstan, eventually, patiently};
use crate::provider::{MAX_TOKENS, Provider, TOKENS};
use crate::server::Server;

/// Longer than a test's patience, so a server that waits it out fails the test.
const NO_HURRY: &str = "--drain-seconds 3600";

struct Gateway {
    capstan: Capstan,
    provider: Provider,
    token: String,
    key: String,
}

impl Gateway {
    async fn start(pool: &PgPool, flags: &str) -> (Self, Server) {
        let (capstan, provider) = (Capstan::on(pool), Provider::start().await);
        let (token, server) = (capstan.admin_token().await, capstan.serve(flags).await);
        let key = server.agent_with_refund_cap(&token, 0, "ask").await;
        server.count_tokens(&token).await;
        provider.add_to(&server, &token).await;
        (Self { capstan, provider, token, key }, server)
    }

    async fn tokens_used(&self) -> i64 {
        self.capstan.serve("").await.tokens_used(&self.token).await
    }
}

async fn begin_to_stop(server: &Server) {
    server.signal(Signal::TERM);
    eventually(async || server.request(Method::GET, "/readyz").send().await.is_err()).await;
}

#[sqlx::test(migrations = false)]
async fn model_and_mcp_streams_finish_and_are_settled_after_the_socket_has_closed(pool: PgPool) {
    let (gateway, server) = Gateway::start(&pool, NO_HURRY).await;
    let streams = [server.begin_chat(&gateway.key).await, server.begin_tool_call(&gateway.key).await];

    begin_to_stop(&server).await;
    gateway.provider.go_on();

    for stream in streams {
        assert!(stream.text().await.unwrap().contains("The second half."));
    }
    assert!(server.ended().await.success());
    assert_eq!(gateway.tokens_used().await, TOKENS);
}

#[sqlx::test(migrations = false)]
async fn a_stream_still_open_at_the_deadline_is_cut_and_charged_for_what_it_sent(pool: PgPool) {
    let (gateway, server) = Gateway::start(&pool, "--drain-seconds 1").await;
    let stream = server.begin_chat(&gateway.key).await;

    server.stop(Signal::TERM).await;

    assert!(stream.text().await.is_err(), "a cut stream passed for a whole one");
    let used = gateway.tokens_used().await;
    assert!(0 < used && used < 100, "{used}");
}

#[sqlx::test(migrations = false)]
async fn a_second_signal_stops_at_once_and_leaves_a_stream_counted_at_its_reservation(pool: PgPool) {
    let (gateway, server) = Gateway::start(&pool, NO_HURRY).await;
    let _stream = server.begin_chat(&gateway.key).await;

    begin_to_stop(&server).await;
    server.stop(Signal::INT).await;

    assert!(gateway.tokens_used().await > MAX_TOKENS);
}

#[sqlx::test(migrations = false)]
async fn every_decision_that_was_counted_is_answered(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let (token, server) = (capstan.admin_token().await, capstan.serve(NO_HURRY).await);
    let key = server.agent_with_refund_cap(&token, 1_000_000, "block").await;
    let (allowed, call) = (AtomicI64::new(0), json!({ "tool": "stripe/refund", "session_id": "one" }));

    let clients = (0..32).map(|_| async {
        let ask = || server.request(Method::POST, "/v1/authorize").bearer_auth(&key).json(&call).send();
        while let Ok(reply) = ask().await {
            assert_eq!(reply.json::<Value>().await.unwrap()["decision"], "allow");
            if allowed.fetch_add(1, Relaxed) == 200 {
                server.signal(Signal::TERM);
            }
        }
    });
    patiently(join_all(clients)).await;

    assert!(server.ended().await.success());
    let limits = capstan.serve("").await.get(&token, "/api/agents/support/limits").await;
    assert_eq!(limits["effective"][0]["used"], allowed.into_inner());
}

#[sqlx::test(migrations = false)]
async fn live_streams_end_and_a_waiting_caller_collects_its_call_on_another_node(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let token = capstan.admin_token().await;
    let (server, other) = tokio::join!(capstan.serve(NO_HURRY), capstan.serve(""));
    let key = server.agent_with_refund_cap(&token, 0, "ask").await;
    let stream = server.request(Method::GET, "/api/live").bearer_auth(&token).send().await.unwrap();
    assert_eq!(stream.status(), 200);

    let stop_once_held = async {
        eventually(async || !other.waiting_calls(&token).await.is_empty()).await;
        server.signal(Signal::TERM);
    };
    let (answer, ()) = tokio::join!(patiently(server.refund(&key, 300)), stop_once_held);

    assert_eq!(answer, "CALL_CAP_ASK");
    patiently(stream.bytes()).await.expect("the stream was cut, not ended");
    assert!(server.ended().await.success());
    other.approve(&token, &other.waiting_calls(&token).await[0]).await;
    assert_eq!(other.refund(&key, 0).await, "allow");
    assert_eq!(other.refund(&key, 0).await, "CALL_CAP_ASK");
}

#[sqlx::test(migrations = false)]
async fn a_caller_waiting_at_a_gate_is_denied_at_once(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let (token, server) = (capstan.admin_token().await, capstan.serve(NO_HURRY).await);
    let key = server.agent_with_refund_cap(&token, 0, "block").await;
    let gate = json!({ "id": "shut", "type": "ratelimit", "keyExpr": "all", "limit": 1, "windowSeconds": 300, "policy": "wait", "maxWaitSeconds": 300 });
    server.send(&token, Method::PUT, "/api/agents/support/limits", json!({ "gates": [gate] })).await;

    let run_until_denied = async {
        while server.send(&key, Method::POST, "/v1/gates/shut", json!({ "in": 1 })).await["port"] != "deny" {}
    };
    let stop_once_waiting = async {
        let hits = async || server.get(&token, "/api/agents/support/gates").await.to_string();
        eventually(async || hits().await.contains("\"used\":2")).await;
        server.signal(Signal::TERM);
    };
    patiently(async { tokio::join!(run_until_denied, stop_once_waiting) }).await;

    assert!(server.ended().await.success());
}

#[sqlx::test(migrations = false)]
async fn with_notice_readiness_turns_false_while_decisions_go_on(pool: PgPool) {
    let capstan = Capstan::on(&pool).with("CAPSTAN_UNREADY_SECONDS", "3600");
    let (token, server) = (capstan.admin_token().await, capstan.serve("").await);
    let key = server.agent_with_refund_cap(&token, 1, "block").await;

    server.signal(Signal::TERM);

    eventually(async || server.status_of("/readyz").await == 503).await;
    let health = server.request(Method::GET, "/healthz").send().await.unwrap();
    assert_eq!((health.status().as_u16(), health.headers()["connection"].to_str().unwrap()), (200, "close"));
    assert_eq!(server.refund(&key, 0).await, "allow");
    server.stop(Signal::TERM).await;
}
