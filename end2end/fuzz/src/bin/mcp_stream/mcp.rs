//! The gateway's `mcp` module, for a client with no session whose calls are all allowed.

#[path = "../../../../../server/gateway/src/mcp/message.rs"]
mod message;
#[path = "../../../../../server/gateway/src/mcp/reply.rs"]
mod reply;
#[path = "../../../../../server/gateway/src/mcp/watch.rs"]
mod watch;

use std::sync::Arc;

use axum::http::request::Parts;
use bytes::Bytes;
use capstan_contract::Problem;
use capstan_rules::Request;
use futures::StreamExt;

use self::message::{Message, Post};
use crate::{forward, sse};

/// Each message as the upstream gets it, with the tool and arguments that are decided. None if refused.
pub fn forwarded(body: &[u8]) -> Option<Vec<(Bytes, Option<(String, String)>)>> {
    let decided = |Message { json, name, call, .. }| {
        (json, name.zip(call.map(|call| call.arguments.json().to_string())))
    };
    Some(Post::read(Bytes::copy_from_slice(body)).ok()?.messages.into_iter().map(decided).collect())
}

/// What the client that posted `body` is sent.
pub fn relayed(body: &[u8], chunks: Vec<Bytes>) -> String {
    let Post { messages, is_batch } = Post::read(Bytes::copy_from_slice(body)).ok().unwrap();
    let sent = messages.into_iter().map(|message| calls::Decided { message, call: None }).collect();
    let (parts, ()) = axum::http::Request::post("/").body(()).unwrap().into_parts();
    let (gateway, sender) = (Gateway { admin: Engine }, Sender { caller: () });
    let exchange = Arc::new(Exchange { gateway, sender, parts, upstream: String::new() });
    let events = watch::Watch::new(exchange, sent, is_batch).over_stream(forward::chunks(
        "",
        chunks,
        Default::default(),
    ));
    String::from_utf8(capstan_fuzz::run(events.map(sse::write).collect::<Vec<_>>()).concat()).unwrap()
}

mod calls {
    pub(super) struct Decided {
        pub message: super::Message,
        pub call: Option<(capstan_rules::Request, capstan_rules::Decision)>,
    }
}

struct Exchange {
    gateway: Gateway,
    sender: Sender,
    parts: Parts,
    upstream: String,
}

impl Exchange {
    fn upstream_session(&self) -> Option<&str> {
        None
    }
}

struct Gateway {
    admin: Engine,
}

#[derive(Clone)]
struct Engine;

impl Engine {
    fn engine(&self) -> &Self {
        self
    }

    async fn stopping(&self) {
        std::future::pending().await
    }

    async fn expect_input(
        &self,
        _caller: &(),
        _: Request,
        _state: String,
        _round: u8,
    ) -> Result<(), Problem> {
        Ok(())
    }
}

struct Sender {
    caller: (),
}

impl Sender {
    async fn confirm(&self, _: &Gateway) -> Result<(), Problem> {
        Ok(())
    }
}
