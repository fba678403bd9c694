//! Clients that hang up, and upstreams that refuse, stall, break off or send garbage.

use std::io;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tokio::time::timeout;

use crate::model_samples::*;
use crate::model_world::{CHAT, GUESS, MESSAGES, Models, PATIENCE, RESPONSES, STREAMED, failed};
use crate::world::PROVIDER_KEY;

/// Ten tokens, by their length.
const WORDS: &str = "Forty bytes of text that the model wrote";

fn last_error(events: &[Value]) -> &str {
    text(&events.last().unwrap()["error"]["code"])
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_client_that_hangs_up_stops_the_upstream_and_pays_for_what_was_written(pool: PgPool) {
    let models = Models::start(pool).await;
    let feed = models.will_stream();
    feed.events(&[says(WORDS), says("a"), says("last")]);
    models.open(CHAT).await.until("last").await;
    timeout(PATIENCE, feed.0.closed()).await.unwrap();
    assert_eq!(models.used("tokens").await, GUESS + 12);

    // Anthropic has said by then what the input was.
    let feed = models.will_stream();
    feed.events(&message_events(&[json!({ "type": "text", "text": WORDS })])[..3]);
    models.open(MESSAGES).await.until(WORDS).await;
    assert_eq!(models.used("tokens").await, GUESS + 12 + 30 + 10);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_client_that_hangs_up_before_the_last_chunk_is_charged_in_full(pool: PgPool) {
    let (models, end) = (Models::start(pool).await, chat_end("stop"));
    let feed = models.will_stream();
    feed.events(&end[..1]);
    models.open(CHAT).await.until("stop").await;
    feed.events(&end[1..]);
    assert_eq!(models.used("tokens").await, 42);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_client_that_hangs_up_before_any_answer_is_charged(pool: PgPool) {
    let models = Models::start(pool).await;
    let (whole, _stream) = (models.will_wait(), models.will_wait());
    for (count, body) in [(1, r#"{"model":"m"}"#), (2, STREAMED)] {
        tokio::select! {
            _ = models.agent.post(CHAT, body) => panic!("nothing was answered"),
            () = models.until_received(count) => {}
        }
    }
    // The stream is given up after a while. The other request is heard out, and its call takes no slot.
    let settled = async { while models.tokens_now().await != 4 + 4096 + GUESS {} };
    timeout(PATIENCE, settled).await.unwrap();
    let calls = json!({ "tool_calls": [function("a", "refund", "{}")] });
    whole.send(Json(completion(&[calls], "tool_calls")).into_response()).unwrap();
    assert_eq!(models.used("tokens").await, 42 + GUESS);
    assert_eq!(models.used("refunds").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_upstreams_refusal_passes_through_without_its_key_and_costs_nothing(pool: PgPool) {
    let models = Models::start(pool).await;
    let error = json!({ "error": { "code": "theirs", "message": format!("Too much for {PROVIDER_KEY}.") } });
    models.will_answer((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")], Json(error.clone())));
    let reply = models.agent.post(CHAT, STREAMED).await;
    assert_eq!((failed(&reply, 429, "theirs"), reply.header("retry-after")), ("Too much for [hidden].", "7"));
    assert_eq!(models.streamed(CHAT, &[error]).await, [reply.body]);
    assert_eq!(models.used("tokens").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_failed_connection_costs_nothing(pool: PgPool) {
    let models = Models::start(pool).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    models.upstream_at("openai", "openai", &format!("http://{}", listener.local_addr().unwrap())).await;
    let hang_up = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
    failed(&tokio::join!(models.agent.post(CHAT, STREAMED), hang_up).0, 502, "UPSTREAM_FAILED");
    drop(listener);
    failed(&models.agent.post(CHAT, STREAMED).await, 502, "UPSTREAM_UNREACHABLE");
    assert_eq!(models.used("tokens").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_upstream_that_stalls_times_out_and_is_charged_so_far(pool: PgPool) {
    let models = Models::start(pool).await;
    models.set_settings(json!({ "upstream_timeout_seconds": 1 })).await;
    let _silent = models.will_wait();
    failed(&models.agent.post(CHAT, STREAMED).await, 504, "UPSTREAM_TIMEOUT");
    assert_eq!(models.used("tokens").await, GUESS);

    let feed = models.will_stream();
    feed.events(&[says(WORDS)]);
    assert_eq!(last_error(&models.open(CHAT).await.events().await), "UPSTREAM_TIMEOUT");
    assert_eq!(models.used("tokens").await, 2 * GUESS + 10);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_that_breaks_off_ends_in_an_error_and_drops_its_unfinished_call(pool: PgPool) {
    let models = Models::start(pool).await;
    let feed = models.will_stream();
    feed.events(&[begins(0, "refund"), continues(0, "{}"), says(WORDS)]);
    let mut client = models.open(CHAT).await;
    client.until(WORDS).await;
    feed.0.send(Err(io::Error::other("reset"))).unwrap();
    let events = client.events().await;
    assert_eq!((last_error(&events), chat_outcome(&events, 0).1.len()), ("UPSTREAM_FAILED", 0));
    assert_eq!(models.used("tokens").await, GUESS + 11);

    let message = message_events(&[tool_use("refund", json!({}))]);
    let response = response_events(&[call_item("a", "refund", "{}")]);
    for (path, events) in [(MESSAGES, &message[..3]), (RESPONSES, &response[..3])] {
        let got = models.streamed(path, events).await;
        assert_eq!((got.len(), &got[1]["type"], last_error(&got)), (2, &json!("error"), "UPSTREAM_GARBLED"));
    }
    assert_eq!(models.used("refunds").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn garbage_is_an_error_and_none_of_it_is_passed_on(pool: PgPool) {
    let models = Models::start(pool).await;
    models.will_answer(Html("<h1>Welcome</h1>"));
    failed(&models.agent.post(CHAT, STREAMED).await, 502, "UPSTREAM_GARBLED");
    let endless = [b"data: ".as_slice(), &vec![b'x'; 34 << 20]].concat();
    for (garbage, cause) in [
        (b"data: {\"choices\": [refund\n\n".to_vec(), "cannot read"),
        (b"data: {\"choices\": [{\"delta\": {\"tool_calls\": \"refund\"}}]}\n\n".to_vec(), "cannot read"),
        (b"data: \xff\n\n".to_vec(), "not text"),
        (endless, "more than 32 MiB"),
    ] {
        models.will_stream().bytes(garbage);
        let events = models.open(CHAT).await.events().await;
        assert_eq!((events.len(), last_error(&events)), (1, "UPSTREAM_GARBLED"));
        assert!(text(&events[0]["error"]["message"]).contains(cause), "{}", events[0]);
    }
    assert_eq!(models.used("tokens").await, 5 * GUESS);
    failed(
        &models.whole(CHAT, completion(&[json!({ "tool_calls": 1 })], "stop")).await,
        502,
        "UPSTREAM_GARBLED",
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_of_calls_without_end_is_cut_off(pool: PgPool) {
    let models = Models::start(pool).await;
    let calls: Vec<_> = (0..2100).map(|index| begins(index, "refund")).collect();
    let events = models.streamed(CHAT, &calls).await;
    assert!(text(&events.last().unwrap()["error"]["message"]).contains("32 MiB of tool calls"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_error_under_status_200_passes_through_without_the_key(pool: PgPool) {
    let models = Models::start(pool).await;
    let error = json!({ "message": format!("Bad key {PROVIDER_KEY}.") });
    let mut replies = Vec::new();
    for path in [CHAT, RESPONSES, MESSAGES] {
        replies.push(models.whole(path, json!({ "error": error })).await.ok());
    }
    for (path, event) in [
        (RESPONSES, json!({ "type": "response.failed", "response": { "error": error } })),
        (RESPONSES, json!({ "type": "error", "message": error["message"] })),
        (MESSAGES, json!({ "type": "error", "error": error })),
        (CHAT, json!({ "choices": [{ "index": 0, "finish_reason": "error", "error": error }] })),
    ] {
        replies.push(json!(models.streamed(path, &[event]).await));
    }
    for reply in replies.iter().map(ToString::to_string) {
        assert!(reply.contains("Bad key [hidden].") && !reply.contains(PROVIDER_KEY), "{reply}");
    }
}
