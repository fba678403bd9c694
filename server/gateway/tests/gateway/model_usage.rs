//! What a model request reserves, and what it is charged.

use axum::Json;
use axum::response::IntoResponse;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::json;
use sqlx::PgPool;

use crate::model_samples::*;
use crate::model_world::{CHAT, MESSAGES, Models, RESPONSES, failed};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_request_reserves_its_input_and_n_times_its_maximum_or_the_default(pool: PgPool) {
    let models = Models::start(pool).await;
    models.set_settings(json!({ "default_max_output_tokens": 700 })).await;
    for (sent, (path, body, output)) in (1..).zip([
        (CHAT, r#"{"model":"m","n":3,"max_completion_tokens":100}"#, 300),
        (CHAT, r#"{"model":"m","n":2,"max_tokens":null}"#, 1400),
        (CHAT, r#"{"model":"m","max_tokens":90.0,"max_completion_tokens":5}"#, 90),
        (RESPONSES, r#"{"model":"m","max_output_tokens":64}"#, 64),
        (MESSAGES, r#"{"model":"m","max_tokens":32}"#, 32),
        ("/gateway/openai/v1/embeddings", r#"{"model":"m","input":"some words"}"#, 0),
    ]) {
        let answer = models.will_wait();
        let check = async {
            models.until_received(sent).await;
            assert_eq!(models.tokens_now().await, body.len().div_ceil(4) + output, "{body}");
            let usage = json!({ "prompt_tokens": 0, "input_tokens": 0 });
            answer.send(Json(json!({ "usage": usage })).into_response()).unwrap();
        };
        tokio::join!(models.agent.post(path, body), check).0.ok();
        assert_eq!(models.last_body(), body);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_fifty_requests_at_once_on_a_budget_for_ten_ten_pass(pool: PgPool) {
    let models = Models::start(pool).await;
    let body = r#"{"model":"m","max_tokens":92}"#;
    models.set_budgets(1000).await;
    let answers: Vec<_> = (0..50).map(|_| models.will_wait()).collect();
    let mut replies: FuturesUnordered<_> = (0..50).map(|_| models.agent.post(CHAT, body)).collect();
    for _ in 0..40 {
        failed(&replies.next().await.unwrap(), 429, "BUDGET_EXCEEDED");
    }
    for answer in answers {
        answer.send(Json(completion(&[], "stop")).into_response()).unwrap();
    }
    assert_eq!(replies.map(|reply| reply.status).collect::<Vec<_>>().await, [200; 10]);
    assert_eq!(models.received.borrow().len(), 10);
    assert_eq!(models.used("tokens").await, 420);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn usage_is_in_the_books_by_the_time_a_reply_ends(pool: PgPool) {
    let models = Models::start(pool).await;
    models.whole(CHAT, completion(&[], "stop")).await.ok();
    assert_eq!(models.tokens_now().await, 42);
    for (total, (path, events, last)) in (2..).zip([
        (CHAT, chat_end("stop"), "[DONE]"),
        (MESSAGES, message_events(&[]), "message_stop"),
        (RESPONSES, response_events(&[]), "response.completed"),
    ]) {
        let feed = models.will_stream();
        feed.events(&events);
        models.open(path).await.until(last).await;
        assert_eq!(models.tokens_now().await, total * 42, "{path}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_usage_chunk_reaches_only_a_client_that_asked_for_it(pool: PgPool) {
    let (models, end) = (Models::start(pool).await, chat_end("stop"));
    assert_eq!(models.streamed(CHAT, &end).await, [end[0].clone(), end[2].clone()]);
    models.will_stream().events(&end);
    let asking = r#"{"model":"m","stream":true,"stream_options":{"include_usage":true}}"#;
    assert_eq!(models.open_with(CHAT, asking).await.events().await, end);
    assert_eq!(models.used("tokens").await, 84);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn zero_usage_is_zero_and_no_usage_is_an_estimate(pool: PgPool) {
    let models = Models::start(pool).await;
    let choices = json!([{ "message": { "content": "x".repeat(400) } }]);
    models.whole(CHAT, json!({ "choices": choices, "usage": chat_usage(0, 0) })).await.ok();
    let usage = json!({ "choices": [], "usage": chat_usage(0, 0) });
    models.streamed(CHAT, &[says("Some words"), usage, json!("[DONE]")]).await;
    assert_eq!(models.used("tokens").await, 0);

    models.whole(CHAT, json!({ "choices": choices })).await.ok();
    models.whole(CHAT, json!({ "choices": choices, "usage": chat_usage(-5, 1) })).await.ok();
    assert_eq!(models.used("tokens").await, 2 * (8 + 100));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn cached_input_is_priced_at_the_cache_rate_once(pool: PgPool) {
    let models = Models::start(pool).await;
    // Each time: 50 tokens of input, 900 read, 50 written and 10 of output, for 28 cents.
    let details = json!({ "cached_tokens": 900, "cache_write_tokens": 50 });
    let chat = json!({ "prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": details });
    let responses = json!({ "input_tokens": 1000, "output_tokens": 10, "input_tokens_details": details });
    let anthropic = json!({
        "input_tokens": 50, "output_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 50,
    });
    for (path, usage) in [(CHAT, chat), (RESPONSES, responses), (MESSAGES, anthropic)] {
        models.whole(path, json!({ "usage": usage })).await.ok();
    }
    assert_eq!(models.used("tokens").await, 3 * 1010);
    assert_eq!(models.used("dollars").await, "0.84");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn anthropics_deltas_are_running_totals_that_leave_out_compaction(pool: PgPool) {
    let models = Models::start(pool).await;
    let start =
        json!({ "usage": { "input_tokens": 30, "cache_read_input_tokens": 200, "output_tokens": 1 } });
    let steps = json!([
        { "type": "compaction", "input_tokens": 1000, "output_tokens": 2000 },
        { "type": "message", "input_tokens": 40, "output_tokens": 9 },
    ]);
    let delta = |usage| json!({ "type": "message_delta", "delta": {}, "usage": usage });
    let events = [
        json!({ "type": "message_start", "message": start }),
        delta(json!({ "output_tokens": 5 })),
        delta(
            json!({ "input_tokens": 40, "cache_read_input_tokens": null, "output_tokens": 9, "iterations": steps }),
        ),
        json!({ "type": "message_stop" }),
    ];
    assert_eq!(models.streamed(MESSAGES, &events).await, events);
    assert_eq!(models.used("tokens").await, 40 + 200 + 9 + 3000);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_response_that_the_agent_also_reports_counts_once(pool: PgPool) {
    let models = Models::start(pool).await;
    models.streamed(RESPONSES, &response_events(&[])).await;
    let report = json!({ "model": "m", "response_id": "r1", "input_tokens": 30, "output_tokens": 12 });
    assert_eq!(models.agent.post("/v1/usage", report).await.ok()["duplicate"], true);
    assert_eq!(models.used("tokens").await, 42);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn reasoning_that_is_only_in_the_total_is_charged(pool: PgPool) {
    let models = Models::start(pool).await;
    let usage =
        |total| json!({ "usage": { "prompt_tokens": 10, "completion_tokens": 20, "total_tokens": total } });
    for (total, used) in [(json!(5030), 5030), (json!(1), 5060), (json!("many"), 5090)] {
        models.whole(CHAT, usage(total)).await.ok();
        assert_eq!(models.used("tokens").await, used);
    }
}
