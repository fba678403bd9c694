//! `peers limitador|postgres STORE_URL PORT CAP` answers `/v1/authorize` under three limits: a daily cap on refunds
//! for each agent, and a rate for each agent and each key. A key is `AGENT.ANYTHING`, and is taken on trust.
mod on_postgres;
mod on_redis;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use axum::{Json, Router, routing::post, serve::ListenerExt};
use std::sync::Arc;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RATE: u32 = 1_000_000_000;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

enum Limiter {
    Redis(on_redis::Limiter),
    Postgres(on_postgres::Limiter),
}

#[derive(serde::Deserialize)]
struct Call {
    tool: String,
}

async fn authorize(
    State(limiter): State<Arc<Limiter>>,
    headers: HeaderMap,
    Json(Call { tool }): Json<Call>,
) -> (StatusCode, &'static str) {
    let key = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let Some((key, (agent, _))) = key.and_then(|key| Some((key, key.split_once('.')?))) else {
        return (StatusCode::UNAUTHORIZED, "");
    };
    let allowed = match &*limiter {
        Limiter::Redis(limiter) => limiter.allows(agent, key, tool).await,
        Limiter::Postgres(limiter) => limiter.allows(agent, key, &tool).await,
    };
    match allowed {
        Ok(true) => (StatusCode::OK, r#"{"decision":"allow"}"#),
        Ok(false) => (StatusCode::FORBIDDEN, r#"{"decision":"block"}"#),
        Err(error) => {
            eprintln!("{error:?}");
            (StatusCode::INTERNAL_SERVER_ERROR, "")
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, kind, store, port, cap] = &arguments[..] else {
        return Err("usage: peers limitador|postgres STORE_URL PORT CAP".into());
    };
    let limiter = match kind.as_str() {
        "limitador" => Limiter::Redis(on_redis::Limiter::new(store, cap.parse()?).await?),
        _ => Limiter::Postgres(on_postgres::Limiter::new(store, cap.parse()?).await?),
    };
    let routes = Router::new().route("/v1/authorize", post(authorize)).with_state(Arc::new(limiter));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    Ok(axum::serve(listener, routes).await?)
}
