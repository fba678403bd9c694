//! What the MCP route decides, and what it passes on.

use axum::response::IntoResponse;
use serde_json::json;
use sqlx::PgPool;

use crate::mcp_server::*;
use crate::world::PROVIDER_KEY;

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_runs_until_its_cap_and_is_then_refused_with_a_sentence(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "block").await;
    assert_eq!(mcp.post(refund(1)).await.ok(), done(&json!(1)));
    let refused = mcp.post(refund(2)).await.ok();
    assert!(refusal(&refused).contains("Try again in"), "{refused}");
    assert_eq!((&refused["id"], refused["result"].get("resultType")), (&json!(2), None));
    assert_eq!(refused["result"]["_meta"]["capstan/decision"]["code"], "CALL_CAP_EXCEEDED");

    let newest = mcp.client.with("mcp-protocol-version", "2026-07-28");
    assert_eq!(newest.post(PATH, refund(3)).await.ok()["result"]["resultType"], "complete");
    assert_eq!((mcp.refunded(), mcp.world.used("refunds").await), (vec![json!(1)], json!(1)));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_upstream_gets_the_same_bytes_with_its_own_credential(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "block").await;
    let body = r#"{ "params": {"name":"refund","arguments":{"z":1.10,"a":9007199254740993}}, "method":"tools/call", "id":"x" }"#;
    let client = mcp.client.with("mcp-param-region", "eu").with("content-type", "text/plain; charset=utf-7");
    assert_eq!(client.post(PATH, body).await.ok(), done(&json!("x")));
    let [received] = &mcp.received()[..] else { panic!() };
    assert_eq!(received.body, body);
    assert_eq!(received.headers["authorization"], format!("Bearer {PROVIDER_KEY}"));
    assert_eq!(received.headers["mcp-param-region"], "eu");
    assert_eq!(received.headers["content-type"], "application/json");
    assert!(!format!("{:?}", received.headers).contains(&mcp.world.key));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_rest_passes_uncounted_until_the_key_is_revoked(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "block").await;
    mcp.world.set_limits(json!({ "rate_limit_rpm": 0 })).await;
    assert_eq!(mcp.post(request(1, "tools/list")).await.ok(), done(&json!(1)));
    assert_eq!(
        mcp.post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await.status,
        202
    );
    assert_eq!(mcp.post(json!({ "jsonrpc": "2.0", "id": 4, "result": {} })).await.status, 202);

    mcp.world.admin.delete(&format!("/api/keys/{}", mcp.world.key_id)).await.ok();
    for reply in [
        mcp.post(request(1, "tools/list")).await,
        mcp.post(refund(1)).await,
        mcp.client.get(PATH).await,
        mcp.world.anonymous.post(PATH, refund(1)).await,
    ] {
        assert_eq!((reply.status, reply.body["error"]["code"].as_i64()), (401, Some(-32600)));
    }
    assert_eq!(mcp.received().len(), 3);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_unknown_upstream_or_a_models_is_not_found_and_counts_nothing(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "block").await;
    let _model = mcp.world.upstream("openai", "openai", axum::Router::new()).await;
    for path in ["/mcp/nope", "/mcp/openai"] {
        let reply = mcp.client.post(path, refund(1)).await;
        assert_eq!((reply.status, &reply.body["error"]["data"]["code"]), (404, &json!("NOT_FOUND")));
    }
    assert_eq!(mcp.world.admin.column("/api/calls", "id").await.len(), 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_batch_has_its_refused_calls_answered_here_and_the_rest_upstream(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "block").await;
    let answers = mcp.post(json!([refund(1), refund(2), request(3, "tools/list")])).await.ok();
    let [refused, first, list] = answers.as_array().unwrap().as_slice() else { panic!("{answers}") };
    assert!(refused["id"] == 2 && !refusal(refused).is_empty());
    assert_eq!([first, list], [&done(&json!(1)), &done(&json!(3))]);
    assert_eq!(members(&mcp.received()[0].body), [refund(1), request(3, "tools/list")]);

    refusal(&mcp.post(json!([refund(4)])).await.ok()[0]);
    assert_eq!(mcp.received().len(), 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_batchs_refusals_join_the_upstreams_stream_or_its_failure(pool: PgPool) {
    let mcp = Mcp::answering(pool, 0, "block", |request| match request.body.contains("ping") {
        true => as_stream(format!("data: {}\n\n", done(&json!(2)))),
        false => axum::http::StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    })
    .await;
    let streamed = rest_of(mcp.open(json!([refund(1), request(2, "ping"), request(3, "ping")])).await).await;
    refusal(&streamed[0]);
    assert_eq!(streamed[1], done(&json!(2)));
    assert_eq!((&streamed[2]["id"], &streamed[2]["error"]["code"]), (&json!(3), &json!(-32603)));

    let failed = mcp.post(json!([refund(1), request(2, "tools/list")])).await.ok();
    refusal(&failed[0]);
    assert_eq!((&failed[1]["id"], &failed[1]["error"]["code"]), (&json!(2), &json!(-32603)));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_sent_as_a_notification_is_decided_too(pool: PgPool) {
    let mcp = Mcp::start(pool, 1, "block").await;
    let mut unanswered = refund(1);
    unanswered.as_object_mut().unwrap().remove("id");
    assert_eq!(mcp.post(&unanswered).await.status, 202);
    let refused = mcp.post(&unanswered).await;
    assert_eq!((refused.status, &refused.body["error"]["data"]["code"]), (403, &json!("CALL_CAP_EXCEEDED")));
    assert_eq!(mcp.post(json!([unanswered, request(2, "ping")])).await.ok(), json!([done(&json!(2))]));
    assert_eq!(mcp.refunded(), [1]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_that_could_be_read_two_ways_never_reaches_the_upstream(pool: PgPool) {
    let mcp = Mcp::start(pool, 9, "block").await;
    let call = |params: &str| format!(r#"{{"id":1,"method":"tools/call","params":{params}}}"#);
    for (body, code) in [
        (r#"{"id":1,"method":"tools/call","method":"ping"}"#.to_owned(), -32700),
        (r#"{"id":1,"method":"tools/call","\u006dethod":"ping"}"#.into(), -32700),
        (call(r#"{"name":"refund","arguments":{"a":[{"n":1,"n":9}]}}"#), -32700),
        (format!("{}{}", request(1, "ping"), refund(2)), -32700),
        (format!("\u{feff}{}", refund(2)), -32700),
        (String::new(), -32700),
        (r#"{"id":1,"method":"ping","Method":"tools/call"}"#.into(), -32600),
        (r#"{"id":1,"method":"ping","paramſ":{}}"#.into(), -32600),
        (r#"{"id":1,"method":"Tools/Call "}"#.into(), -32600),
        (r#"{"id":1,"method":["tools/call"]}"#.into(), -32600),
        (call(r#"{"name":"list","NAME":"refund"}"#), -32600),
        (call(r#"{"name":"refund","Arguments":{}}"#), -32600),
        (json!([[refund(1)]]).to_string(), -32600),
        (json!([refund(1), refund(1)]).to_string(), -32600),
        (json!((0..101).map(refund).collect::<Vec<_>>()).to_string(), -32600),
        ("[]".into(), -32600),
        (call(r#"["refund"]"#), -32602),
        (call(r#"{"name":"refund","arguments":"{}"}"#), -32602),
        (format!("[{},{}]", refund(2), call(r#"{"name":" "}"#)), -32602),
    ] {
        let reply = mcp.post(&body).await;
        assert_eq!((reply.status, reply.body["error"]["code"].as_i64()), (400, Some(code)), "{body}");
    }
    assert_eq!(mcp.client.with("content-encoding", "gzip").post(PATH, refund(1)).await.status, 415);
    assert_eq!((mcp.received().len(), mcp.world.used("refunds").await), (0, json!(0)));
    mcp.post(call(r#"{"name":"refund","arguments":{"name":[{"n":1},{"n":2}],"n":{"n":"n"}}}"#)).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn headers_that_repeat_the_body_must_match_it(pool: PgPool) {
    let mcp = Mcp::start(pool, 9, "block").await;
    let sending = |method, name| mcp.client.with("mcp-method", method).with("mcp-name", name);
    for (client, body) in [
        (sending("tools/list", "refund"), refund(1)),
        (sending("tools/call", "list"), refund(1)),
        (sending("tools/call", "refund"), request(1, "ping")),
        (sending("tools/call", "refund").with("mcp-name", "list"), refund(1)),
    ] {
        let reply = client.post(PATH, body).await;
        assert_eq!((reply.status, &reply.body["id"]), (400, &json!(1)));
        assert_eq!(reply.body["error"]["code"], -32020);
    }
    for name in ["refund", "=?base64?cmVmdW5k?="] {
        assert_eq!(sending("tools/call", name).post(PATH, refund(2)).await.ok(), done(&json!(2)));
    }
    assert_eq!(mcp.refunded(), [2, 2]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_conversation_is_our_header_or_else_the_session(pool: PgPool) {
    let mcp = Mcp::start(pool, 0, "block").await;
    mcp.world.set_limits(refunds(1, "conversation", "block")).await;
    let session = mcp.initialize().await;
    for client in [session.clone(), session.with("x-session-id", "a"), mcp.client.with("mcp-session-id", "b")]
    {
        assert_eq!(client.post(PATH, refund(1)).await.ok(), done(&json!(1)));
        refusal(&client.post(PATH, refund(2)).await.ok());
    }
    let received = mcp.received();
    let sessions = received.iter().map(|it| it.headers.get("mcp-session-id").map(|id| id.to_str().unwrap()));
    assert_eq!(sessions.collect::<Vec<_>>(), [None, Some(SESSION), Some(SESSION), None]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_session_serves_only_the_agent_that_began_it(pool: PgPool) {
    let mcp = Mcp::start(pool, 9, "block").await;
    let id = mcp.post(request(0, "initialize")).await.header("mcp-session-id").to_owned();
    let admin = &mcp.world.admin;
    admin.post("/api/agents", json!({ "id": "billing" })).await.ok();
    let new_key = async |agent: &str| {
        let made = admin.post(&format!("/api/agents/{agent}/keys"), json!({ "name": "Other" })).await.ok();
        client(&mcp.world.anonymous.bearing(&made["key"]))
    };

    let stranger = new_key("billing").await;
    let borrowing = stranger.with("mcp-session-id", &id);
    for reply in
        [borrowing.post(PATH, refund(1)).await, borrowing.get(PATH).await, borrowing.delete(PATH).await]
    {
        assert_eq!(reply.status, 404);
    }
    stranger.with("mcp-session-id", SESSION).post(PATH, request(1, "ping")).await.ok();
    assert!(mcp.received().iter().all(|request| !request.headers.contains_key("mcp-session-id")));

    let owner = new_key("support").await.with("mcp-session-id", &id);
    assert_eq!(owner.post(PATH, refund(1)).await.header("mcp-session-id"), id);
    owner.delete(PATH).await.ok();
    let ended = mcp.received().pop().unwrap();
    assert!(ended.method == "DELETE" && ended.headers["mcp-session-id"] == SESSION);
}
