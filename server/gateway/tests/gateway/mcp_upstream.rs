//! An MCP upstream's streams, and its faults.

use std::io;

use axum::Json;
use axum::body::Body;
use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::sync::broadcast;

use crate::mcp_server::*;
use crate::world::PROVIDER_KEY;

const NEWS: &str =
    "id: 1\ndata: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{\"data\":\"é\"}}\n\n";

/// An upstream whose streams carry what the test sends, and break off at an empty text.
async fn fed_by_hand(pool: PgPool) -> (Mcp, broadcast::Sender<String>) {
    let feed = broadcast::Sender::<String>::new(8);
    let source = feed.clone();
    let mcp = Mcp::answering(pool, 9, "block", move |_| {
        as_stream(Body::from_stream(stream::unfold(source.subscribe(), |mut texts| async {
            let text = texts.recv().await.ok()?;
            Some((if text.is_empty() { Err(io::Error::other("reset")) } else { Ok(text) }, texts))
        })))
    });
    (mcp.await, feed)
}

#[track_caller]
fn fault(answer: &Value) -> &str {
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(1), &json!(-32603)), "{answer}");
    assert!(answer["error"]["message"].as_str().unwrap().starts_with("The upstream stripe "), "{answer}");
    answer["error"]["data"]["code"].as_str().unwrap()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn events_pass_as_they_come_and_the_answer_ends_the_stream(pool: PgPool) {
    let (mcp, feed) = fed_by_hand(pool).await;
    let mut stream = mcp.open(refund(1)).await;
    feed.send(NEWS.into()).unwrap();
    let event = next_event(&mut stream).await;
    assert!(event.contains("id: 1\n") && messages_in(&event) == messages_in(NEWS), "{event}");
    feed.send(format!("data: {}\n\n", done(&json!(1)))).unwrap();
    assert_eq!(rest_of(stream).await, [done(&json!(1))]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_reads_the_same_however_its_bytes_are_split(pool: PgPool) {
    let whole = format!(": hello\n\n{NEWS}data: {}\n\n", done(&json!(1))).replace('\n', "\r\n");
    let expected = messages_in(&whole);
    let mcp = Mcp::answering(pool, 9, "block", move |request| {
        let size = request.headers["x-chunk"].to_str().unwrap().parse().unwrap();
        let chunks: Vec<_> = whole.as_bytes().chunks(size).map(<[u8]>::to_vec).collect();
        as_stream(Body::from_stream(stream::iter(chunks).map(Ok::<_, io::Error>)))
    })
    .await;
    for size in ["1", "2", "3", "7", "1000"] {
        let sent = mcp.client.with("x-chunk", size).request(Method::POST, PATH).body(refund(1).to_string());
        assert_eq!(rest_of(sent.send().await.unwrap()).await, expected, "{size}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_listening_stream_carries_nothing_more_once_its_key_is_revoked(pool: PgPool) {
    let (mcp, feed) = fed_by_hand(pool).await;
    let mut stream = mcp.client.request(Method::GET, PATH).send().await.unwrap();
    feed.send(NEWS.into()).unwrap();
    assert_eq!(messages_in(&next_event(&mut stream).await), messages_in(NEWS));
    mcp.world.admin.delete(&format!("/api/keys/{}", mcp.world.key_id)).await.ok();
    feed.send(NEWS.into()).unwrap();
    assert!(rest_of(stream).await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_that_breaks_stalls_or_garbles_ends_in_an_error_and_the_call_counts(pool: PgPool) {
    let (mcp, feed) = fed_by_hand(pool).await;
    for (text, code) in [("", "UPSTREAM_FAILED"), ("data: <html>\n\n", "UPSTREAM_GARBLED")] {
        let stream = mcp.open(refund(1)).await;
        feed.send(text.into()).unwrap();
        assert_eq!(fault(&rest_of(stream).await[0]), code);
    }
    mcp.world.set_settings(json!({ "upstream_timeout_seconds": 1 })).await;
    assert_eq!(fault(&rest_of(mcp.open(refund(1)).await).await[0]), "UPSTREAM_TIMEOUT");
    assert_eq!(mcp.world.used("refunds").await, 3);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_that_ends_early_is_an_error_unless_it_can_be_resumed(pool: PgPool) {
    let mcp = Mcp::answering(pool, 9, "block", |request| match request.body.contains("refund") {
        true => as_stream("id: 7\nretry: 50\ndata: \n\n"),
        false => well_behaved(request),
    })
    .await;
    assert_eq!(fault(&rest_of(mcp.open(refund(1)).await).await[0]), "UPSTREAM_GARBLED");
    let sent = mcp.initialize().await.request(Method::POST, PATH).body(refund(1).to_string());
    let text = sent.send().await.unwrap().text().await.unwrap();
    assert!(text.contains("id: 7\n") && text.contains("retry: 50\n") && !text.contains("error"), "{text}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_reply_is_a_clear_error_that_starts_no_sign_in(pool: PgPool) {
    let mcp = Mcp::answering(pool, 9, "block", |request| {
        let challenge = [("www-authenticate", "Bearer resource_metadata=\"/.well-known/x\"")];
        match request.headers["x-fault"].to_str().unwrap() {
            "401" => (StatusCode::UNAUTHORIZED, challenge).into_response(),
            "403" => (StatusCode::FORBIDDEN, challenge).into_response(),
            "redirect" => (StatusCode::TEMPORARY_REDIRECT, [("location", "/elsewhere")]).into_response(),
            "html" => "<html>".into_response(),
            "other json" => Json(json!({ "ok": true })).into_response(),
            "silence" => StatusCode::ACCEPTED.into_response(),
            "huge" => " ".repeat(33 << 20).into_response(),
            _ => (StatusCode::BAD_GATEWAY, "<html>").into_response(),
        }
    })
    .await;
    let faults = [
        ("401", "UPSTREAM_REFUSED"),
        ("403", "UPSTREAM_REFUSED"),
        ("redirect", "UPSTREAM_REDIRECTED"),
        ("html", "UPSTREAM_GARBLED"),
        ("other json", "UPSTREAM_GARBLED"),
        ("silence", "UPSTREAM_GARBLED"),
        ("huge", "UPSTREAM_GARBLED"),
        ("proxy", "UPSTREAM_FAILED"),
    ];
    for (kind, code) in faults {
        let reply = mcp.client.with("x-fault", kind).post(PATH, refund(1)).await;
        assert_eq!((reply.status, fault(&reply.body)), (502, code), "{kind}");
        assert!(!reply.headers.contains_key("www-authenticate") && !reply.headers.contains_key("location"));
    }
    assert_eq!(mcp.received().len(), faults.len());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_upstreams_own_errors_keep_their_status(pool: PgPool) {
    let error = json!({ "code": -32022, "message": "Unsupported", "data": { "supported": ["2025-11-25"] } });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "error": error });
    let sent = body.clone();
    let mcp = Mcp::answering(pool, 9, "block", move |request| match request.method {
        Method::GET => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        _ => (StatusCode::BAD_REQUEST, Json(sent.clone())).into_response(),
    })
    .await;
    let reply = mcp.post(request(1, "server/discover")).await;
    assert_eq!((reply.status, reply.body), (400, body));
    assert_eq!(mcp.client.get(PATH).await.status, 405);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_credential_that_the_upstream_quotes_is_hidden(pool: PgPool) {
    let mcp = Mcp::answering(pool, 99, "block", |request| {
        let (form, quote) = (request.headers["x-form"].to_str().unwrap(), format!("Bad key {PROVIDER_KEY}"));
        let mut answer = json!({ "jsonrpc": "2.0", "id": 1 });
        match form {
            "result" => answer["result"] = json!({ "isError": true, "content": [{ "text": quote }] }),
            _ => answer["error"] = json!({ "code": 1, "message": quote, "data": { "sent": [quote] } }),
        }
        let dash = request.headers["x-dash"].to_str().unwrap();
        let answer = answer.to_string().replace('-', dash);
        let reply = match form {
            "400" => (StatusCode::BAD_REQUEST, answer).into_response(),
            "stream" => as_stream(format!("data: {answer}\n\n")),
            _ => answer.into_response(),
        };
        ([("x-error", quote)], reply).into_response()
    })
    .await;
    for form in ["400", "200", "stream", "result"] {
        for (dash, body) in [("-", refund(1)), ("\\u002d", refund(1)), ("-", json!([refund(1)]))] {
            let sent = mcp.client.with("x-form", form).with("x-dash", dash).request(Method::POST, PATH);
            let reply = sent.body(body.to_string()).send().await.unwrap();
            assert_eq!(reply.headers()["x-error"], "Bad key [hidden]");
            let text = reply.text().await.unwrap();
            assert!(text.contains("Bad key [hidden]") && !text.contains("0123456789"), "{form}: {text}");
        }
    }
}
