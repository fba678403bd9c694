//! The connection test, against servers that each test starts.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::net::{TcpListener, TcpSocket};

use crate::app::{Org, text};

const KEY: &str = "sk-not-to-be-seen";

async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
    url
}

/// Gives "outcome: detail".
async fn test(org: &Org, kind: &str, url: &str) -> String {
    org.admin.put("/api/upstreams/main", json!({ "kind": kind, "url": url, "api_key": KEY })).await.ok();
    let test = org.admin.act("/api/upstreams/main/test").await.ok();
    assert!(!test.to_string().contains(KEY), "{test}");
    format!("{}: {}", text(&test["outcome"]), text(&test["detail"]))
}

/// Sends this much, and leaves the stream open.
fn events(text: &'static str) -> Response {
    let body = Body::from_stream(stream::iter([Ok::<_, Infallible>(text)]).chain(stream::pending()));
    ([("content-type", "text/event-stream"), ("mcp-session-id", "s-1")], body).into_response()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_model_provider_is_asked_for_its_list_with_its_own_headers(pool: PgPool) {
    let org = Org::start(pool).await;
    let openai = async |headers: HeaderMap| {
        assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
        Json(json!({ "object": "list", "data": [{ "id": "a" }, { "id": "b" }] }))
    };
    let anthropic = async |headers: HeaderMap| {
        assert!(headers["x-api-key"] == KEY && headers["anthropic-version"] == "2023-06-01");
        assert!(!headers.contains_key("authorization"));
        Json(json!({ "data": [{ "id": "a" }], "has_more": false }))
    };
    let url =
        serve(Router::new().route("/v1/models", get(openai)).route("/a/v1/models", get(anthropic))).await;

    assert_eq!(test(&org, "openai", &format!("{url}/v1")).await, "ok: It works, and lists 2 models.");
    assert_eq!(test(&org, "anthropic", &format!("{url}/a/")).await, "ok: It works, and lists 1 model.");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_mcp_server_of_either_revision_passes_and_keeps_no_session(pool: PgPool) {
    let org = Org::start(pool).await;
    let stateless = async |headers: HeaderMap, Json(request): Json<Value>| {
        assert!(request["method"] == "server/discover" && headers["mcp-method"] == "server/discover");
        let version = &request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
        assert_eq!(headers["mcp-protocol-version"], text(version));
        Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "supportedVersions": [version] } }))
    };
    let with_sessions = async |Json(request): Json<Value>| match request["method"].as_str() {
        Some("initialize") => events(
            "id: 0\ndata: \n\ndata: 7\n\ndata: {\"id\":1,\"result\":{\"protocolVersion\":\"2025-06-18\"}}\n\n",
        ),
        _ => StatusCode::BAD_REQUEST.into_response(),
    };
    let closed = Arc::new(Mutex::new(Vec::new()));
    let record = closed.clone();
    let close = move |headers: HeaderMap| async move {
        record.lock().unwrap().push(headers["mcp-session-id"].clone())
    };
    let url =
        serve(Router::new().route("/new", post(stateless)).route("/old", post(with_sessions).delete(close)))
            .await;

    for path in ["new", "old"] {
        assert_eq!(test(&org, "mcp", &format!("{url}/{path}")).await, "ok: It works, and speaks MCP.");
    }
    assert_eq!(*closed.lock().unwrap(), ["s-1"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_failure_is_explained_without_the_upstreams_words(pool: PgPool) {
    let org = Org::start(pool).await;
    let endless = async || Body::from_stream(stream::repeat(Ok::<_, Infallible>(vec![b' '; 1 << 16])));
    let router = Router::new()
        .nest_service("/refuses", any(async || (StatusCode::UNAUTHORIZED, format!("Incorrect key: {KEY}"))))
        .nest_service("/moved", any(async || Redirect::temporary("/refuses")))
        .nest_service("/site", any(async || format!("<html>{KEY}</html>")))
        .nest_service("/down", any(async || StatusCode::BAD_GATEWAY))
        .nest_service("/endless", any(endless));
    let url = serve(router).await;
    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();

    for (url, expected) in [
        (format!("{url}/refuses"), "key_refused: It answered 401, refusing the API key."),
        (format!("{url}/moved"), "redirect: It answered 307, a redirect."),
        (format!("{url}/site"), "wrong_kind: Its answer is not"),
        (format!("{url}/absent"), "wrong_kind: It answered 404."),
        (format!("{url}/down"), "failing: It answered 502"),
        (format!("{url}/endless"), "wrong_kind: Its answer is too long."),
        (url.replace("http", "https"), "unreachable: No secure connection"),
        (format!("http://{}", not_listening.local_addr().unwrap()), "unreachable: It cannot be reached."),
    ] {
        for kind in ["openai", "mcp"] {
            let found = test(&org, kind, &url).await;
            assert!(found.starts_with(expected), "{kind} at {url}: {found}");
        }
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_upstream_that_stalls_is_given_up_on(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/org/settings", json!({ "upstream_timeout_seconds": 1 })).await.ok();
    let url = serve(Router::new().fallback(async || events(": nothing yet\n\n"))).await;

    assert_eq!(test(&org, "mcp", &url).await, "unreachable: It did not answer within 1 s.");
}
