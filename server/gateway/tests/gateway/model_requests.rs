//! What reaches a model upstream, and what does not.

use axum::Json;
use axum::http::StatusCode;
use serde_json::json;
use sqlx::PgPool;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::model_samples::{chat_end, completion, message};
use crate::model_world::{CHAT, MESSAGES, Models, RESPONSES, failed};
use crate::world::PROVIDER_KEY;

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_request_and_its_reply_pass_unchanged_but_for_the_key(pool: PgPool) {
    let models = Models::start(pool).await;
    let body = r#"{ "z": 1.10, "model": "m", "max_tokens": 9, "new_field": [12345678901234567890123] }"#;
    let answer = r#"{ "z": 1.10, "content": [], "usage": { "input_tokens": 1, "output_tokens": 2 } }"#;
    models.will_answer(([("request-id", "req_1"), ("content-type", "application/json")], answer));
    let client = models.anonymous.with("x-api-key", &models.key).with("anthropic-beta", "new-1");
    let request = client.request(reqwest::Method::POST, &format!("{MESSAGES}?beta=true"));
    let reply = request.body(body).send().await.unwrap();
    assert_eq!(reply.headers()["request-id"], "req_1");
    assert!(reply.headers().contains_key("ratelimit"));
    assert_eq!(reply.text().await.unwrap(), answer);
    assert_eq!(models.last_body(), body);

    models.whole(CHAT, completion(&[], "stop")).await.ok();
    let received = models.received.borrow();
    let (anthropic, openai) = (&received[0].0, &received[1].0);
    assert_eq!(anthropic.uri, "/v1/messages?beta=true");
    assert_eq!(anthropic.headers["anthropic-beta"], "new-1");
    assert_eq!(anthropic.headers["x-api-key"], PROVIDER_KEY);
    assert_eq!(openai.headers["authorization"], format!("Bearer {PROVIDER_KEY}"));
    assert!(!format!("{received:?}").contains(&models.key));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn asking_for_a_streams_usage_changes_nothing_else(pool: PgPool) {
    let models = Models::start(pool).await;
    models.will_stream().events(&chat_end("stop"));
    let body = r#"{"z":1.10,"stream_options":{"b":1e2},"stream":true,"model":"m","a":{ "y": 1, "x": 2 }}"#;
    models.open_with(CHAT, body).await.events().await;
    assert_eq!(models.last_body(), body.replace("1e2", r#"1e2,"include_usage":true"#));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_request_that_could_be_read_two_ways_or_not_be_metered_is_refused(pool: PgPool) {
    let models = Models::start(pool).await;
    for (path, body, cause) in [
        (CHAT, r#"{"model":"m","model":"dear"}"#, "model: Give this once"),
        (CHAT, r#"{"model":"m","mod\u0065l":"dear"}"#, "model: Give this once"),
        (CHAT, r#"{"model":"m","Stream":true}"#, "stream: Give this once"),
        (CHAT, r#"{"model":"m","max_tokens":1,"max_toKenſ":9999}"#, "max_tokens: Give this once"),
        (
            CHAT,
            r#"{"model":"m","stream":true,"stream_options":{"include_usage":false,"include_usage":true}}"#,
            "once",
        ),
        (CHAT, r#"{"model":"m","stream":"true"}"#, "stream: Expected true or false"),
        (CHAT, r#"{"model":"m","n":"5"}"#, "n: Expected a whole number"),
        (MESSAGES, r#"{"model":"m","max_tokens":-1}"#, "max_tokens: Expected a whole number"),
        (MESSAGES, "{}", "Name the model"),
        (CHAT, "[]", "not a JSON object"),
        (RESPONSES, r#"{"model":"m","background":true}"#, "cannot meter a background response"),
    ] {
        let reply = models.agent.post(path, body).await;
        assert!(failed(&reply, 400, "INVALID_INPUT").contains(cause), "{body}: {}", reply.body);
    }
    assert!(models.received.borrow().is_empty());
    assert_eq!(models.used("tokens").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn only_listed_routes_are_forwarded_and_no_path_leaves_the_base(pool: PgPool) {
    let models = Models::start(pool).await;
    for path in [
        "openai/v1/batches",
        "openai/v1/messages",
        "openai/chat/completions",
        "anthropic/v1/messages/batches",
    ] {
        let reply = models.agent.post(&format!("/gateway/{path}"), json!({ "model": "m" })).await;
        assert!(failed(&reply, 404, "ROUTE_NOT_FORWARDED").contains("base URL should end in"));
        assert_eq!(reply.body["type"] == "error", path.starts_with("anthropic"));
    }
    failed(&models.agent.delete("/gateway/openai/v1/models/m").await, 404, "ROUTE_NOT_FORWARDED");
    failed(&models.agent.get("/gateway/nobody/v1/models").await, 404, "NOT_FOUND");

    // Written by hand, since a client would tidy these paths before it sent them.
    for path in
        ["models/..", "models/%2e%2e", "models/../files", "models/a%2f..%2f..%2ffiles", "../v1/models"]
    {
        let mut socket = TcpStream::connect(models.server.url.trim_start_matches("http://")).await.unwrap();
        let (key, mut reply) = (&models.key, String::new());
        let request = format!("GET /gateway/openai/v1/{path} HTTP/1.0\r\nx-api-key: {key}\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        socket.read_to_string(&mut reply).await.unwrap();
        assert!(reply.contains("ROUTE_NOT_FORWARDED"), "{path}: {reply}");
    }
    assert!(models.received.borrow().is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn free_routes_need_a_key_and_no_budget(pool: PgPool) {
    let models = Models::start(pool).await;
    models.set_budgets(0).await;
    (0..3).for_each(|_| models.will_answer(Json(json!({ "input_tokens": 7 }))));
    models.agent.get("/gateway/openai/v1/models").await.ok();
    models.agent.get("/gateway/anthropic/v1/models/claude-1.5").await.ok();
    let counted = models.agent.post(&format!("{MESSAGES}/count_tokens"), json!({ "model": "m" })).await;
    assert_eq!(counted.ok()["input_tokens"], 7);

    models.admin.delete(&format!("/api/keys/{}", models.key_id)).await.ok();
    for client in [&models.agent, &models.anonymous, &models.admin] {
        let reply = client.get("/gateway/openai/v1/models").await;
        assert_eq!((reply.status, &reply.body["error"]["type"]), (401, &json!("authentication_error")));
    }
    assert_eq!(models.received.borrow().len(), 3);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_redirect_is_not_followed(pool: PgPool) {
    let models = Models::start(pool).await;
    let elsewhere = format!("{}/elsewhere", models.provider.url);
    models.will_answer((StatusCode::TEMPORARY_REDIRECT, [("location", elsewhere)]));
    let reply = models.whole(MESSAGES, message(&[])).await;
    failed(&reply, 502, "UPSTREAM_REDIRECTED");
    assert!(!reply.headers.contains_key("location"));
    assert_eq!(models.received.borrow().len(), 1);
    assert_eq!(models.used("tokens").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn refusals_come_in_the_providers_shape_and_say_whether_to_retry(pool: PgPool) {
    let models = Models::start(pool).await;
    models.set_limits(json!({ "rate_limit_rpm": 1 })).await;
    models.whole(CHAT, completion(&[], "stop")).await.ok();
    models.clock.advance(chrono::TimeDelta::seconds(90));
    let slowed = models.agent.post(CHAT, json!({ "model": "m" })).await;
    failed(&slowed, 429, "AGENT_RATE_LIMIT");
    assert_eq!(slowed.header("retry-after"), "30");
    assert!(!slowed.headers.contains_key("x-should-retry"));

    models.set_budgets(100).await;
    let spent = models.agent.post(MESSAGES, json!({ "model": "m", "max_tokens": 100 })).await;
    failed(&spent, 429, "BUDGET_EXCEEDED");
    assert_eq!([&spent.body["type"], &spent.body["error"]["type"]], ["error", "rate_limit_error"]);
    assert_eq!(spent.header("x-should-retry"), "false");
    failed(&models.agent.post(CHAT, json!({ "model": "unpriced" })).await, 403, "MODEL_PRICE_UNKNOWN");
    assert_eq!(models.received.borrow().len(), 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_may_have_32_mib_and_its_images_are_not_counted_as_text(pool: PgPool) {
    let models = Models::start(pool).await;
    models.set_budgets(5000).await;
    let with = |part| json!({ "model": "m", "max_tokens": 9, "messages": [{ "content": [part] }] });
    let image =
        format!(r#"{{"model":"m","max_tokens":9,"url":"data:image/png;base64,{}"}}"#, "A".repeat(31 << 20));
    (0..2).for_each(|_| models.will_answer(Json(message(&[]))));
    models.agent.post(MESSAGES, &image).await.ok();
    assert!(models.last_body() == image);
    let encoded = "A".repeat(100_000);
    models.agent.post(MESSAGES, with(json!({ "source": { "type": "base64", "data": encoded } }))).await.ok();

    for text in [encoded.clone(), format!(r#"\","data":"{encoded}"#)] {
        failed(&models.agent.post(MESSAGES, with(json!({ "text": text }))).await, 429, "BUDGET_EXCEEDED");
    }
    let oversized =
        models.agent.request(reqwest::Method::POST, CHAT).header("content-length", (32 << 20) + 1);
    let never = futures::stream::pending::<std::io::Result<Vec<u8>>>();
    failed(
        &crate::user::Reply::to(oversized.body(reqwest::Body::wrap_stream(never))).await,
        413,
        "BODY_TOO_LARGE",
    );
}
