//! Keeps an upstream's credential from the agent, wherever in a reply the upstream quotes it.

use std::borrow::Cow;
use std::sync::Arc;

use axum::http::HeaderMap;
use capstan_admin::{GatewaySetup, Upstream};
use futures::StreamExt;
use serde_json::Value;

use super::reply::Content;
use crate::forward::without_credential;
use crate::sse::Sse;

/// Past this, a message is searched only as it was written.
const MAX_UNESCAPED_BYTES: usize = 64 << 10;

/// `setup` is the one that the request was sent under, whose credential may since have been replaced.
pub(super) fn hide_in_content(setup: Arc<GatewaySetup>, upstream: String, content: Content) -> Content {
    let hide = move |json: String| match setup.upstream(&upstream) {
        Some(upstream) => hide_in_json(upstream, json),
        None => json,
    };
    match content {
        Content::Nothing => Content::Nothing,
        Content::One(message) => Content::One(hide(message)),
        Content::Batch(messages) => Content::Batch(messages.into_iter().map(hide).collect()),
        Content::Stream(events) => {
            Content::Stream(events.map(move |event| Sse { data: event.data.map(&hide), ..event }).boxed())
        }
    }
}

/// A message that does not quote it is left exactly as it is.
pub(super) fn hide_in_json(upstream: &Upstream, json: String) -> String {
    let hidden = |text: &str| match without_credential(upstream, text) {
        Cow::Owned(changed) => Some(changed),
        Cow::Borrowed(_) => None,
    };
    // Some encoders escape `/`, `+` and `=`, which keys in base64 have.
    let may_be_escaped =
        json.len() <= MAX_UNESCAPED_BYTES && (json.contains("\\/") || json.contains("\\u00"));
    let plain = may_be_escaped.then(|| json.parse::<Value>().ok()).flatten();
    plain.and_then(|plain| hidden(&plain.to_string())).or_else(|| hidden(&json)).unwrap_or(json)
}

pub(super) fn hide_in_headers(upstream: &Upstream, headers: &mut HeaderMap) {
    for value in headers.values_mut() {
        if let Cow::Owned(hidden) = without_credential(upstream, &String::from_utf8_lossy(value.as_bytes()))
            && let Ok(hidden) = hidden.try_into()
        {
            *value = hidden;
        }
    }
}
