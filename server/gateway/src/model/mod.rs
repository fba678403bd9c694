//! `/gateway/{upstream}/v1/…`: the base URL of an OpenAI or Anthropic client.

mod api;
mod backlog;
mod chat;
mod chat_choice;
mod chat_stream;
mod client;
mod error;
mod estimate;
mod exchange;
mod history;
mod judge;
mod messages;
mod object;
mod reading;
mod relay;
mod request;
mod responses;
mod responses_stream;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::any;
use capstan_admin::GatewaySetup;
use capstan_contract::{Problem, UpstreamKind};
use capstan_rest::read_body;
use tokio::sync::oneshot;

use self::api::Route;
use self::error::Shape;
use self::exchange::Exchange;
use crate::Gateway;
use crate::sender::Sender;

/// For a request, a reply, one event, and what a stream keeps back.
const MAX_BYTES: usize = 32 << 20;
/// What a stream counts for each call beside its text, so that empty ones are bounded too.
const BYTES_PER_CALL: usize = 16 << 10;

pub(crate) fn routes() -> Router<Gateway> {
    Router::new().route("/gateway/{*path}", any(serve))
}

async fn serve(State(gateway): State<Gateway>, request: Request) -> Response {
    let (parts, mut body) = request.into_parts();
    let mut shape = Shape::expected_by(&parts);
    let admitted = async {
        let sender = Sender::of(&gateway, &parts).await?;
        let setup = gateway.admin.gateway_setup().await?;
        let (name, kind) = upstream_of(&setup, &parts)?;
        shape = Shape::of(kind);
        let route = Route::find(kind, &name, &parts)?;
        let (in_flight, mut room) = (sender.seat(&gateway)?, sender.room(&gateway));
        let body = read_body(&mut body, MAX_BYTES, &mut room).await?;

        // In a task of its own, so that a client who hangs up cannot cut the accounting short.
        let (reply, replied) = oneshot::channel();
        let exchange =
            Exchange { gateway: gateway.clone(), sender, setup, name, shape, parts, route, degraded: None };
        gateway.tasks.spawn(async move {
            exchange.run(body, room, reply).await;
            drop(in_flight);
        });
        replied.await.map_err(|_| Problem::internal())
    };
    admitted.await.unwrap_or_else(|problem| shape.response(&problem))
}

fn upstream_of(setup: &GatewaySetup, parts: &Parts) -> Result<(String, UpstreamKind), Problem> {
    let name = parts.uri.path().split('/').nth(2).unwrap_or_default();
    let detail = match setup.upstream(name).map(|upstream| upstream.kind) {
        Some(UpstreamKind::Mcp) => format!("The upstream {name} is an MCP server. Reach it at /mcp/{name}."),
        Some(kind) => return Ok((name.to_owned(), kind)),
        None => "There is no such upstream. An admin can add it in Settings.".to_owned(),
    };
    Err(Problem::new(404, "NOT_FOUND", detail))
}
