//! The bounds that every way in shares: room for bodies, requests in flight, and new names.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::user::{Reply, User};
use crate::world::World;

async fn other_agent(world: &World) -> User {
    world.admin.post("/api/agents", json!({ "id": "billing" })).await.ok();
    let made = world.admin.post("/api/agents/billing/keys", json!({ "name": "Production" })).await.ok();
    world.anonymous.bearing(&made["key"])
}

/// States a length and sends none of it. Gives the first status, which is 100 if the body is wanted.
async fn announce(world: &World, path: &str, bytes: usize) -> (u16, TcpStream) {
    let mut stream = TcpStream::connect(world.server.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nhost: capstan\r\nauthorization: Bearer {}\r\ncontent-length: {bytes}\r\n\
         expect: 100-continue\r\n\r\n",
        world.key
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).await.unwrap();
    (str::from_utf8(&status[9..]).unwrap().parse().unwrap(), stream)
}

fn large_call() -> Value {
    json!({ "tool": "search", "arguments": "x".repeat(20_000) })
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_agent_that_holds_its_share_of_bodies_is_shed_unread_and_others_are_served(pool: PgPool) {
    let world = World::start(pool).await;
    let _upstream = world.upstream("openai", "openai", Router::new()).await;
    let other = other_agent(&world).await;
    let paths = ["/gateway/openai/v1/chat/completions", "/mcp/tools", "/v1/traces"];
    let stalled = join_all(paths.map(|path| announce(&world, path, 16 << 20))).await;
    assert!(stalled.iter().all(|(status, _)| *status == 100));

    for path in paths.into_iter().chain(["/v1/authorize", "/v1/usage", "/v1/gates"]) {
        assert_eq!(announce(&world, path, 1 << 20).await.0, 503, "{path}");
    }
    let shed = world.agent.authorize(large_call()).await;
    assert!(shed.refused(503, "OVERLOADED")["detail"].as_str().unwrap().contains("48 MiB"));
    assert_eq!(shed.header("retry-after"), "1");
    let event = json!({ "tool_name": "Write", "tool_input": "x".repeat(1 << 20) });
    let denial = world.agent.post("/v1/hooks/claude-code", event).await.ok();
    assert_eq!(denial["hookSpecificOutput"]["permissionDecision"], "deny");
    world.agent.call("search").await.ok();
    other.authorize(large_call()).await.ok();

    drop(stalled);
    let given_back = async { while world.agent.authorize(large_call()).await.status != 200 {} };
    timeout(Duration::from_secs(30), given_back).await.unwrap();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_prompt_that_has_been_sent_holds_no_room_while_the_model_works(pool: PgPool) {
    let world = World::start(pool).await;
    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let working = async move |request: axum::extract::Request| {
        let stated = request.headers().contains_key("content-length");
        axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        arrived.send(stated).unwrap();
        std::future::pending::<()>().await
    };
    let _upstream = world.upstream("openai", "openai", Router::new().fallback(working)).await;
    let prompt = format!(r#"{{"model":"m","messages":[]{}}}"#, " ".repeat(20 << 20));
    let mut waiting = FuturesUnordered::new();
    for _ in 0..3 {
        waiting.push(world.agent.post("/gateway/openai/v1/chat/completions", prompt.clone()));
        tokio::select! {
            stated = arrivals.recv() => assert_eq!(stated, Some(true)),
            Some(reply) = waiting.next() => panic!("{}", reply.body),
        }
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_request_that_would_pass_its_agents_share_is_shed(pool: PgPool) {
    let world = World::start(pool).await;
    let _upstream = world.upstream("openai", "openai", Router::new()).await;
    let path = "/gateway/openai/v1/chat/completions";
    let (status, _stalled) = announce(&world, path, 32 << 20).await;
    assert_eq!([status, announce(&world, path, 17 << 20).await.0], [100, 503]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_that_stalls_for_a_minute_is_refused(pool: PgPool) {
    let world = World::start(pool).await;
    for (path, refusal) in [("/v1/authorize", "BODY_TOO_SLOW"), ("/v1/hooks/claude-code", "deny")] {
        let (_, mut stalled) = announce(&world, path, 100).await;
        world.clock.advance(chrono::TimeDelta::seconds(60));
        let mut reply = String::new();
        timeout(Duration::from_secs(30), stalled.read_to_string(&mut reply)).await.unwrap().unwrap();
        assert!(reply.contains(refusal) && reply.contains("within 60 seconds"), "{reply}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_of_no_stated_length_is_read_whole_up_to_the_same_bound(pool: PgPool) {
    let world = World::start(pool).await;
    for (spaces, status) in [((1 << 20) - 12, 200), ((1 << 20) - 11, 413)] {
        let chunks = [" ".repeat(spaces), r#"{"tool":"a"}"#.into()].map(Ok::<_, std::io::Error>);
        let body = reqwest::Body::wrap_stream(futures::stream::iter(chunks));
        assert_eq!(
            Reply::to(world.agent.request(Method::POST, "/v1/authorize").body(body)).await.status,
            status
        );
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn strangers_send_less_and_nobody_sends_objects_without_end(pool: PgPool) {
    let world = World::start(pool).await;
    let sign_in = json!({ "email": "admin@example.com", "password": "x".repeat(64 << 10) });
    world.anonymous.post("/api/session", sign_in).await.refused(413, "BODY_TOO_LARGE");
    let call = |objects| json!({ "tool": "a", "arguments": vec![json!({}); objects] });
    world.agent.authorize(call(49_999)).await.ok();
    let refusal = world.agent.authorize(call(50_000)).await;
    assert_eq!(refusal.refused(422, "INVALID_INPUT")["detail"], "Send at most 50,000 JSON objects.");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn json_that_is_only_passed_on_or_picked_from_is_bounded_too(pool: PgPool) {
    let world = World::start(pool).await;
    let _upstream = world.upstream("openai", "openai", Router::new()).await;
    let nested = |levels| format!(r#"{{"model":"[\"[","a":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
    for (path, otherwise) in [("/gateway/openai/v1/chat/completions", 404), ("/v1/traces", 200)] {
        assert_eq!(world.agent.post(path, nested(255)).await.status, otherwise);
        assert_eq!(world.agent.post(path, nested(256)).await.status, 400);
    }
    let refusal = world.admin.post("/api/prices/import", format!("[{}0]", "0,".repeat(500_000))).await;
    assert_eq!(refusal.refused(422, "INVALID_INPUT")["detail"], "Send at most 500,000 JSON values.");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn one_agents_open_streams_are_bounded_and_anothers_still_open(pool: PgPool) {
    let world = World::start(pool).await;
    let silent = async || {
        let never = futures::stream::pending::<Result<String, std::io::Error>>();
        ([("content-type", "text/event-stream")], Body::from_stream(never))
    };
    let _tools = world.upstream("tools", "mcp", Router::new().fallback(silent)).await;
    let _models = world.upstream("openai", "openai", Router::new()).await;
    let listen = async |user: &User| {
        user.request(Method::GET, "/mcp/tools").header("accept", "text/event-stream").send().await.unwrap()
    };
    let mut open = Vec::new();
    for _ in 0..16 {
        open.extend(join_all((0..64).map(|_| listen(&world.agent))).await);
    }
    assert!(open.iter().all(|stream| stream.status() == 200));

    assert_eq!(listen(&world.agent).await.status(), 503);
    assert_eq!(world.agent.get("/gateway/openai/v1/models").await.body["error"]["code"], "OVERLOADED");
    assert_eq!(listen(&other_agent(&world).await).await.status(), 200);
    open.pop();
    let given_back = async { while listen(&world.agent).await.status() != 200 {} };
    timeout(Duration::from_secs(30), given_back).await.unwrap();
}
