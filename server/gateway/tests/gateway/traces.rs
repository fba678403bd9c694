//! `POST /v1/traces`.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::user::{Reply, User};
use crate::world::World;

const TRACES: &str = "/v1/traces";
const INPUT: &str = "gen_ai.usage.input_tokens";
const OUTPUT: &str = "gen_ai.usage.output_tokens";
const TOTAL: &str = "gen_ai.usage.total_tokens";

async fn with_budget(pool: PgPool) -> World {
    let world = World::start(pool).await;
    let budget = json!({ "id": "daily", "per": "agent", "window": "day", "unit": "tokens", "limit": 1000 });
    world.set_limits(json!({ "budgets": [budget] })).await;
    world
}

/// An object stands for itself, as an OTLP value.
fn attributes(values: Value) -> Vec<Value> {
    let typed = |value: &Value| match value {
        Value::String(text) => json!({ "stringValue": text }),
        Value::Number(number) => json!({ "intValue": number.to_string() }),
        other => other.clone(),
    };
    values
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| json!({ "key": key, "value": typed(value) }))
        .collect()
}

/// The parent 0 is none.
fn span(id: u64, parent: u64, values: Value) -> Value {
    let [id, parent] = [id, parent].map(|id| format!("{id:016x}"));
    json!({ "traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": id, "parentSpanId": parent, "name": "chat",
        "kind": 3, "startTimeUnixNano": "1894025400000000000", "attributes": attributes(values) })
}

fn export(spans: &[Value]) -> Value {
    json!({ "resourceSpans": [{ "scopeSpans": [{ "scope": { "name": "agent" }, "spans": spans }] }] })
}

async fn send(sender: &User, spans: &[Value]) -> Value {
    sender.post(TRACES, export(spans)).await.ok()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn spans_spend_a_budget_once_however_often_they_are_sent(pool: PgPool) {
    let world = with_budget(pool).await;
    let spans: Vec<_> = (1..=600).map(|id| span(id, 0, json!({ INPUT: 1, OUTPUT: 1 }))).collect();
    for part in [&spans[..300], &spans, &spans] {
        assert_eq!(send(&world.agent, part).await, json!({}));
    }
    assert_eq!(world.used("daily").await, 1200);
    world.agent.authorize(json!({ "model": "chat" })).await.refused(429, "BUDGET_EXCEEDED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn gzipped_protobuf_is_read_and_answered_in_protobuf(pool: PgPool) {
    let world = with_budget(pool).await;
    let spans = [
        span(1, 3, json!({ INPUT: 100, OUTPUT: { "doubleValue": 20.0 } })),
        span(2, 3, json!({ INPUT: -1 })),
        span(3, 0, json!({ TOTAL: "120" })),
    ];
    let message: ExportTraceServiceRequest = serde_json::from_value(export(&spans)).unwrap();
    let sender = world.agent.with("content-type", "application/x-protobuf").with("content-encoding", "gzip");
    let reply =
        sender.request(Method::POST, TRACES).body(gzip(&message.encode_to_vec())).send().await.unwrap();
    assert_eq!(reply.headers()["content-type"], "application/x-protobuf");
    let accepted = ExportTraceServiceResponse::decode(reply.bytes().await.unwrap()).unwrap();
    assert_eq!(accepted.partial_success.unwrap().rejected_spans, 1);
    assert_eq!(world.used("daily").await, 120);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn json_numbers_are_read_bare_or_quoted_and_other_fields_are_ignored(pool: PgPool) {
    let world = with_budget(pool).await;
    let counts =
        [json!({ "intValue": 7 }), json!({ "intValue": "7" }), json!({ "doubleValue": 7.0 }), json!("7")];
    for (id, count) in (1..).zip(counts) {
        let odd = json!({ INPUT: count, OUTPUT: {}, "score": { "doubleValue": "NaN" }, "new": { "newValue": [1] } });
        let mut span = span(id, 0, odd);
        (span["parentSpanId"], span["endTimeUnixNano"]) = (Value::Null, json!(1_894_025_400_000_000_001_u64));
        assert_eq!(send(&world.agent, &[span]).await, json!({}));
    }
    assert_eq!(world.used("daily").await, 28);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn cached_tokens_are_inside_the_input_and_priced_at_their_own_rates(pool: PgPool) {
    let world = with_budget(pool).await;
    let price = json!({ "input": 1000, "output": 2000, "cache_read": 100, "cache_write": 3000 });
    world.admin.put("/api/prices", json!({ "chat": price })).await.ok();
    let usage = json!({ "gen_ai.request.model": "chat", INPUT: 100, OUTPUT: 5, TOTAL: 105,
        "gen_ai.usage.cache_read.input_tokens": 80, "gen_ai.usage.cache_creation.input_tokens": 10 });
    send(&world.agent, &[span(1, 0, usage)]).await;
    assert_eq!(world.used("daily").await, 105);
    assert_eq!(world.admin.get("/api/usage").await.ok()["total"]["dollars"], "0.058");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn parts_that_do_not_add_up_lose_no_tokens(pool: PgPool) {
    let (world, mut used) = (with_budget(pool).await, 0);
    let cases = [
        (json!({ INPUT: 10, OUTPUT: 5, TOTAL: 40 }), 40),
        (json!({ INPUT: 10, OUTPUT: 5, TOTAL: 1 }), 15),
        (json!({ OUTPUT: 5, TOTAL: 40 }), 40),
        (json!({ INPUT: 3, "gen_ai.usage.cache_write.input_tokens": 50 }), 53),
        (json!({ "gen_ai.usage.prompt_tokens": 4, "gen_ai.usage.completion_tokens": 2 }), 6),
    ];
    for (id, (usage, tokens)) in (1..).zip(cases) {
        send(&world.agent, &[span(id, 0, usage.clone())]).await;
        used += tokens;
        assert_eq!(world.used("daily").await, used, "{usage}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_run_that_repeats_its_steps_totals_adds_nothing_however_the_trace_is_split(pool: PgPool) {
    let world = with_budget(pool).await;
    let splits: [&[&[usize]]; 4] =
        [&[&[3, 2, 1, 0]], &[&[0], &[1], &[2], &[3]], &[&[0, 1], &[3, 2]], &[&[3], &[0, 1, 2]]];
    for (n, split) in (1..).zip(splits) {
        let (run, step) = (n * 10, n * 10 + 1);
        let spans = [
            span(step + 1, step, json!({ INPUT: 10, OUTPUT: 5 })),
            span(step + 2, run, json!({ INPUT: 20, OUTPUT: 5 })),
            span(step, run, json!({})),
            span(run, 0, json!({ TOTAL: 40 })),
        ];
        for part in split {
            send(&world.agent, &part.iter().map(|n| spans[*n].clone()).collect::<Vec<_>>()).await;
        }
        assert_eq!(world.used("daily").await, n * 40, "{split:?}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_response_that_was_reported_already_is_not_counted_again(pool: PgPool) {
    let world = with_budget(pool).await;
    world
        .agent
        .post("/v1/usage", json!({ "model": "chat", "response_id": "r-1", "input_tokens": 30 }))
        .await
        .ok();
    send(&world.agent, &[span(1, 0, json!({ "gen_ai.response.id": "r-1", INPUT: 30 }))]).await;
    assert_eq!(world.used("daily").await, 30);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn spans_feed_quota_gates_for_the_agent_and_for_each_subject(pool: PgPool) {
    let world = World::start(pool).await;
    let gates = json!([
        { "id": "all", "type": "quota", "budgetTokens": 201, "windowSeconds": 60 },
        { "id": "each", "type": "quota", "scope": "key", "keyExpr": "$in.in", "budgetTokens": 100, "windowSeconds": 60 },
    ]);
    world.admin.put("/api/agents/support/limits", json!({ "gates": gates })).await.ok();
    let port = async |gate: &str, key: &str| {
        world.agent.post(&format!("/v1/gates/{gate}"), json!({ "in": key })).await.ok()["port"].take()
    };
    let spans = [span(1, 0, json!({ TOTAL: 100, "user.id": 7 })), span(2, 0, json!({ TOTAL: 100 }))];
    send(&world.agent.with("x-subject", "u-1"), &spans).await;
    assert_eq!([port("each", "7").await, port("each", "u-1").await], ["deny", "deny"]);
    assert_eq!([port("each", "u-2").await, port("all", "").await], ["allow", "allow"]);
    send(&world.agent, &[span(3, 0, json!({ TOTAL: 1 }))]).await;
    assert_eq!(port("all", "").await, "deny");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_tenant_is_the_spans_else_its_resources_else_the_headers(pool: PgPool) {
    let world = World::start(pool).await;
    let sender = world.agent.with("x-tenant-id", "header");
    let mut body =
        export(&[span(1, 0, json!({ TOTAL: 1, "tenant.id": "span" })), span(2, 0, json!({ TOTAL: 2 }))]);
    body["resourceSpans"][0]["resource"] =
        json!({ "attributes": attributes(json!({ "capstan.tenant_id": "resource" })) });
    sender.post(TRACES, body).await.ok();
    send(&sender, &[span(3, 0, json!({ TOTAL: 3 }))]).await;
    let rows = world.admin.get("/api/usage?group_by=tenant").await.ok()["items"].take();
    for (tenant, tokens) in [("span", 1), ("resource", 2), ("header", 3)] {
        assert_eq!(
            rows.as_array().unwrap().iter().find(|row| row["tenant"] == tenant).unwrap()["tokens"],
            tokens
        );
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn bad_spans_are_rejected_with_a_reason_and_the_rest_are_counted(pool: PgPool) {
    let world = with_budget(pool).await;
    let key = world.admin.post("/api/agents/support/keys", json!({ "tenant": "acme" })).await.ok();
    let mut not_hex = span(6, 0, json!({ INPUT: 1 }));
    not_hex["traceId"] = json!("é".repeat(16));
    let spans = [
        span(1, 0, json!({ INPUT: -5 })),
        span(2, 0, json!({ INPUT: { "doubleValue": 1.5 } })),
        span(3, 0, json!({ INPUT: i64::MAX })),
        span(4, 0, json!({ INPUT: 1, "tenant.id": "globex" })),
        span(0, 0, json!({ INPUT: 1 })),
        not_hex,
        span(7, 0, json!({ INPUT: 9 })),
    ];
    let partial = send(&world.anonymous.bearing(&key["key"]), &spans).await["partialSuccess"].take();
    assert_eq!(partial["rejectedSpans"], 6);
    assert!(partial["errorMessage"].as_str().unwrap().starts_with("gen_ai.usage.input_tokens: Expected"));
    assert_eq!(world.used("daily").await, 9);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_export_that_cannot_be_read_is_refused_with_its_cause(pool: PgPool) {
    let world = World::start(pool).await;
    for (encoding, body, status, cause) in [
        ("identity", b"{\"resourceSpans\": 1".to_vec(), 400, "not OTLP JSON"),
        ("gzip", b"{}".to_vec(), 400, "not gzip"),
        ("br", b"{}".to_vec(), 415, "gzip"),
        ("gzip", gzip(&vec![b' '; 1 << 20]).repeat(17), 413, "16 MiB"),
    ] {
        let sender = world.agent.with("content-encoding", encoding);
        let reply = Reply::to(sender.request(Method::POST, TRACES).body(body)).await;
        assert_eq!(reply.status, status);
        assert!(reply.body["message"].as_str().unwrap().contains(cause), "{}", reply.body);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_small_export_of_very_many_parts_is_refused_but_a_prompt_full_of_brackets_is_not(pool: PgPool) {
    let world = World::start(pool).await;
    let within = |tag: u8, inner: Vec<u8>| {
        let mut field = vec![tag << 3 | 2];
        prost::encode_length_delimiter(inner.len(), &mut field).unwrap();
        [field, inner].concat()
    };
    let many = |tag| within(tag, Vec::new()).repeat(400_001);
    for (kind, body) in [
        ("application/x-protobuf", many(1)),
        ("application/x-protobuf", within(1, within(1, many(1)))),
        ("application/x-protobuf", within(1, within(2, within(2, many(9))))),
        ("application/json", format!(r#"{{"resourceSpans":[{}{{}}]}}"#, "{},".repeat(400_000)).into_bytes()),
    ] {
        let request = world.agent.with("content-type", kind).request(Method::POST, TRACES);
        assert_eq!(Reply::to(request.body(body)).await.status, 413);
    }
    let prompt = span(1, 0, json!({ "prompt": "\"{".repeat(400_001) }));
    assert_eq!(send(&world.agent, &[prompt]).await, json!({}));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_export_needs_a_key_that_is_still_good(pool: PgPool) {
    let world = World::start(pool).await;
    assert_eq!(send(&world.agent, &[]).await, json!({}));
    world.admin.delete(&format!("/api/keys/{}", world.key_id)).await.ok();
    for sender in [&world.anonymous, &world.admin, &world.agent] {
        assert_eq!(sender.post(TRACES, export(&[])).await.status, 401);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn while_the_store_is_stuck_the_exporter_is_told_to_retry_and_its_retry_counts_once(pool: PgPool) {
    let world = with_budget(pool.clone()).await;
    let spans = [span(1, 0, json!({ INPUT: 10 }))];
    send(&world.agent, &[]).await;
    let mut stuck = pool.begin().await.unwrap();
    sqlx::query("LOCK cells").execute(&mut *stuck).await.unwrap();
    let reply = world.agent.post(TRACES, export(&spans)).await;
    assert_eq!((reply.status, reply.header("retry-after")), (503, "1"));
    stuck.rollback().await.unwrap();
    let retries = async { while world.agent.post(TRACES, export(&spans)).await.status == 503 {} };
    tokio::time::timeout(std::time::Duration::from_secs(30), retries).await.unwrap();
    assert_eq!(world.used("daily").await, 10);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_export_with_too_many_new_names_is_told_to_come_again_and_then_counts_once(pool: PgPool) {
    let world = with_budget(pool).await;
    let of_its_own_model =
        |id| span(id, 0, json!({ INPUT: 1, "gen_ai.request.model": format!("model-{id}") }));
    let spans: Vec<_> = (1..=2010).map(of_its_own_model).collect();
    let refusal = world.agent.post(TRACES, export(&spans)).await;
    assert_eq!((refusal.status, refusal.header("retry-after")), (429, "1"));
    for path in ["/v1/usage", "/v1/authorize"] {
        let refusal = world.agent.post(path, json!({ "model": "new", "input_tokens": 1 })).await;
        let detail = refusal.refused(429, "CREATION_RATE_LIMIT")["detail"].as_str().unwrap();
        assert!(detail.contains("2,000 new tool and model names"), "{detail}");
        assert_eq!(refusal.header("retry-after"), "1");
    }

    world.clock.advance(chrono::TimeDelta::seconds(1));
    assert_eq!(send(&world.agent, &spans).await, json!({}));
    assert_eq!(world.used("daily").await, 2010);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn one_key_may_export_five_thousand_new_spans_at_once(pool: PgPool) {
    let world = with_budget(pool).await;
    let with_response = |id| span(id, 0, json!({ INPUT: 1, "gen_ai.response.id": format!("response-{id}") }));
    assert_eq!(send(&world.agent, &(1..=5000).map(with_response).collect::<Vec<_>>()).await, json!({}));
    assert_eq!(world.used("daily").await, 5000);
}
