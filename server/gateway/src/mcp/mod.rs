//! MCP over Streamable HTTP. `tools/call` is decided; everything else passes through.

mod calls;
mod credential;
mod held;
mod message;
mod mirrors;
mod relay;
mod reply;
mod session;
mod watch;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header::{ACCEPT, CONTENT_ENCODING};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use capstan_admin::{GatewaySetup, Room, Upstream, parsing};
use capstan_contract::{Problem, UpstreamKind};
use capstan_engine::Seat;
use capstan_rest::bytes_of;
use serde_json::Value;

use self::held::Cancellations;
use self::message::Post;
use self::reply::{Failure, Reply};
use self::session::Session;
use crate::Gateway;
use crate::sender::Sender;

const MAX_BODY_BYTES: usize = 16 << 20;

pub(crate) fn routes() -> Router<Gateway> {
    let methods = get(serve).post(serve).delete(serve);
    Router::new()
        .route("/mcp/{upstream}", methods.clone())
        .route("/mcp/{upstream}/", methods)
        .layer(Extension(Cancellations::new()))
}

/// One HTTP request of a client's, without its body.
struct Exchange {
    gateway: Gateway,
    sender: Sender,
    upstream: String,
    parts: Parts,
    session: Option<Session>,
    cancellations: Cancellations,
    _in_flight: Seat,
}

async fn serve(
    State(gateway): State<Gateway>,
    Extension(cancellations): Extension<Cancellations>,
    Path(upstream): Path<String>,
    request: Request,
) -> Response {
    let (parts, body) = request.into_parts();
    let mut id = Value::Null;
    let answered = async {
        let mut sender = Sender::of(&gateway, &parts).await?;
        let (_in_flight, room) = (sender.seat(&gateway)?, sender.room(&gateway));
        let post =
            if parts.method == Method::POST { Some(read(&parts.headers, body, room).await?) } else { None };
        id = post.as_ref().and_then(Post::lone_id).cloned().unwrap_or_default();
        let session = Session::of(&gateway, &sender, &upstream, &parts.headers)?;
        sender.session = sender.session.or_else(|| session.as_ref().map(|named| named.conversation.clone()));
        Arc::new(Exchange { gateway, sender, upstream, parts, session, cancellations, _in_flight })
            .answer(post)
            .await
    };
    let answered = answered.await;
    answered.map_or_else(|failure| failure.into_response_to(&id), IntoResponse::into_response)
}

async fn read(headers: &HeaderMap, body: Body, room: Room) -> Result<Post, Failure> {
    if headers.get_all(CONTENT_ENCODING).iter().any(|coding| coding != "identity") {
        return Err(Problem::new(415, "BODY_COMPRESSED", "Send the body uncompressed.").into());
    }
    let body = bytes_of(body, MAX_BODY_BYTES, room).await?;
    parsing::in_turn(body.len(), || Post::read(body)).await?
}

impl Exchange {
    async fn answer(self: Arc<Self>, post: Option<Post>) -> Result<Reply, Failure> {
        let is_only_calls =
            post.as_ref().is_some_and(|post| post.messages.iter().all(|message| message.call.is_some()));
        // A decision checks the key itself. Confirming also brings news of an upstream added on another node.
        if !is_only_calls || self.upstream_in(&*self.setup().await?).is_err() {
            self.sender.confirm(&self.gateway).await?;
        }
        self.upstream_in(&*self.setup().await?)?;
        let Some(post) = post else {
            if self.parts.method == Method::DELETE {
                self.cancellations.announce(&self, None);
            }
            return relay::send(self, Vec::new(), false).await;
        };
        mirrors::check(&self.parts.headers, &post)?;
        for id in post.messages.iter().filter_map(|message| message.cancels.as_ref()) {
            self.cancellations.announce(&self, Some(id));
        }
        calls::answer(self, post).await
    }

    async fn setup(&self) -> Result<Arc<GatewaySetup>, Problem> {
        self.gateway.admin.gateway_setup().await
    }

    fn upstream_in<'a>(&self, setup: &'a GatewaySetup) -> Result<&'a Upstream, Problem> {
        setup.upstream(&self.upstream).filter(|upstream| upstream.kind == UpstreamKind::Mcp).ok_or_else(
            || {
                let detail = "There is no MCP upstream of this name. An admin can add one in Settings.";
                Problem::new(404, "NOT_FOUND", detail)
            },
        )
    }

    fn accepts_stream(&self) -> bool {
        let mut accepted = self.parts.headers.get_all(ACCEPT).iter().filter_map(|kinds| kinds.to_str().ok());
        accepted.any(|kinds| kinds.contains("text/event-stream"))
    }

    /// The upstream's own id for the session.
    fn upstream_session(&self) -> Option<&str> {
        self.session.as_ref()?.upstream_id.as_deref()
    }
}
