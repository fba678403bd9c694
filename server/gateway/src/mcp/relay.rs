//! Sends messages to the upstream and passes its reply on. Every request gets an answer, if only an error.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use bytes::Bytes;
use capstan_admin::Upstream;
use capstan_contract::Problem;
use serde_json::Value;

use super::calls::Decided;
use super::reply::{Content, Failure, Reply};
use super::watch::{MAX_MESSAGE_BYTES, Watch};
use super::{Exchange, credential, mirrors, session};
use crate::forward::{self, Fault};
use crate::sse;

const MAX_ERROR_BYTES: usize = 1 << 20;

pub(super) async fn send(
    exchange: Arc<Exchange>,
    messages: Vec<Decided>,
    as_batch: bool,
) -> Result<Reply, Failure> {
    // Read now, since a held call may have outwaited a change of upstream.
    let setup = exchange.setup().await?;
    let (upstream, patience) = (exchange.upstream_in(&setup)?, setup.upstream_timeout);
    let (parts, body) = (parts_for_upstream(&exchange), body_of(&messages, as_batch));
    let watch = Watch::new(exchange.clone(), messages, as_batch);
    let reply = forward::send(&exchange.gateway, upstream, (&parts, &[]), body, patience).await?;

    let (name, status) = (&exchange.upstream, reply.status());
    let mut headers = forward::reply_headers(reply.headers());
    session::seal(&exchange, &mut headers)?;
    credential::hide_in_headers(upstream, &mut headers);
    if !status.is_success() {
        return Err(failure_of(upstream, reply, headers, patience).await);
    }
    let content = if !watch.expects_content() {
        Content::Nothing
    } else if sse::is_stream(reply.headers()) {
        let patience = if watch.is_listening() { Duration::MAX } else { patience };
        Content::Stream(watch.over_stream(forward::chunks(name, reply, patience)))
    } else if parts.method == Method::GET {
        return Err(Fault::garbled(name, "something other than a stream of events").into());
    } else {
        watch.over_whole(&forward::whole(name, reply, patience, MAX_MESSAGE_BYTES).await?).await?
    };
    Ok(Reply { status, headers, content: credential::hide_in_content(setup, name.clone(), content) })
}

fn parts_for_upstream(exchange: &Exchange) -> Parts {
    let mut parts = exchange.parts.clone();
    parts.headers.remove(session::HEADER);
    if let Some(id) = exchange.upstream_session().and_then(|id| HeaderValue::from_str(id).ok()) {
        parts.headers.insert(session::HEADER, id);
    }
    if parts.method == Method::POST {
        // Under another type or charset, the upstream would read other messages from the same bytes.
        parts.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    } else {
        parts.headers.remove(mirrors::METHOD);
        parts.headers.remove(mirrors::NAME);
    }
    parts
}

fn body_of(messages: &[Decided], as_batch: bool) -> Bytes {
    if !as_batch {
        return messages.first().map(|only| only.message.json.clone()).unwrap_or_default();
    }
    let members: Vec<_> = messages.iter().map(|member| &*member.message.json).collect();
    [b"[", &*members.join(&b','), b"]"].concat().into()
}

/// Keeps the upstream's status, by which clients learn of a lost session or an older revision.
async fn failure_of(
    upstream: &Upstream,
    reply: reqwest::Response,
    headers: HeaderMap,
    patience: Duration,
) -> Failure {
    let (name, status) = (&upstream.name, reply.status());
    // A client would take these to be about its own key, and begin to sign in.
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        let detail = format!(
            "The upstream {name} refused the gateway's credential ({status}). An admin can replace it in Settings."
        );
        return Problem::new(502, "UPSTREAM_REFUSED", detail).into();
    }
    let body = forward::whole(name, reply, patience, MAX_ERROR_BYTES).await.unwrap_or_default();
    let body = credential::hide_in_json(upstream, String::from_utf8_lossy(&body).into_owned());
    let theirs = body.parse::<Value>().ok().and_then(|body| body.get("error").cloned());
    let ours = || {
        let detail = format!("The upstream {name} answered {status}.");
        Failure::from(Problem::new(status.as_u16(), "UPSTREAM_FAILED", detail)).error
    };
    let error = theirs.filter(|error| error["code"].is_i64() && error["message"].is_string());
    Failure { status, headers: headers.into(), error: error.unwrap_or_else(ours) }
}
