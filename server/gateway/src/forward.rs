//! Passing a request to an upstream, with its credential in place of the agent's key.

use std::borrow::Cow;
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use bytes::Bytes;
use capstan_admin::Upstream;
use capstan_contract::Problem;
use capstan_rest::{Context, bearer};
use futures::{Stream, StreamExt, stream};
use http_body_util::Full;
use tokio::time::timeout;

use crate::sender::API_KEY;
use crate::{Gateway, metrics};

/// These describe one connection, or one encoding of the body.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "content-length",
    "expect",
];
/// The agent's own credentials and whereabouts, and what would send the request somewhere unmetered.
const NOT_FOR_UPSTREAM: [&str; 12] = [
    "authorization",
    API_KEY,
    "api-key",
    "cookie",
    "host",
    "origin",
    "referer",
    "forwarded",
    "x-real-ip",
    "x-http-method-override",
    "x-original-url",
    "x-rewrite-url",
];
/// An upstream has no say over the console's origin, nor over how agents sign in to it.
const NOT_FOR_AGENT: [&str; 10] = [
    "set-cookie",
    "www-authenticate",
    "location",
    "refresh",
    "alt-svc",
    "strict-transport-security",
    "clear-site-data",
    "service-worker-allowed",
    "authorization",
    API_KEY,
];

/// Why an upstream's reply did not come, or did not end.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The request never left, or was turned away unread.
    Unsent(Problem),
    /// The upstream may have begun the work.
    Broken(Problem),
}

impl Fault {
    pub fn problem(self) -> Problem {
        let (Self::Unsent(problem) | Self::Broken(problem)) = self;
        problem
    }

    pub fn garbled(upstream: &str, how: &str) -> Self {
        Self::Broken(metrics::counted(metrics::GARBLED, format!("The upstream {upstream} sent {how}.")))
    }

    fn stalled(upstream: &str, patience: Duration) -> Self {
        let detail = format!("The upstream {upstream} sent nothing for {} s.", patience.as_secs());
        Self::Broken(metrics::counted(metrics::TIMEOUT, detail))
    }

    /// The error's own text is left out, since it names the upstream's address.
    fn of(upstream: &str, error: &reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            let detail = format!("The upstream {upstream} cannot be reached.");
            Self::Unsent(metrics::counted(metrics::UNREACHABLE, detail))
        } else {
            let detail = format!("The upstream {upstream} broke off its reply, or did not speak HTTP.");
            Self::Broken(metrics::counted(metrics::FAILED, detail))
        }
    }
}

/// Sends the method and headers of `parts` to the upstream's URL plus `segments`, each of which is
/// escaped, so that none can leave the base. A query goes along only with a path, since an MCP
/// upstream's URL has its own. The reply is not compressed, and is not a redirect.
pub(crate) async fn send(
    gateway: &Gateway,
    upstream: &Upstream,
    (parts, segments): (&Parts, &[&str]),
    body: Bytes,
    patience: Duration,
) -> Result<reqwest::Response, Fault> {
    let mut url = upstream.url.clone();
    if !segments.is_empty() {
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url.set_query(parts.uri.query());
    }
    let mut request = reqwest::Request::new(parts.method.clone(), url);
    *request.headers_mut() = request_headers(parts);
    request.headers_mut().extend(upstream.credential().map_err(Fault::Unsent)?);
    // Wrapped, since reqwest keeps a copy of plain bytes, and so their room, until the model has answered.
    *request.body_mut() = (!body.is_empty()).then(|| reqwest::Body::wrap(Full::new(body)));

    let name = &upstream.name;
    let sent = timeout(patience, gateway.admin.http().execute(request)).await;
    let reply = sent.map_err(|_| Fault::stalled(name, patience))?.map_err(|error| Fault::of(name, &error))?;
    if reply.status().is_redirection() {
        let detail = format!(
            "The upstream {name} answered with a redirect, which is not followed. An admin can correct its URL."
        );
        return Err(Fault::Unsent(metrics::counted(metrics::REDIRECTED, detail)));
    }
    Ok(reply)
}

/// A reply's body, which ends in a fault if it breaks off, or is silent for longer than `patience`.
pub(crate) fn chunks(
    upstream: &str,
    reply: reqwest::Response,
    patience: Duration,
) -> impl Stream<Item = Result<Bytes, Fault>> + Send + Unpin + use<> {
    let next = move |state: Option<(String, reqwest::Response)>| async move {
        let (upstream, mut reply) = state?;
        match timeout(patience, reply.chunk()).await {
            Ok(Ok(chunk)) => Some((Ok(chunk?), Some((upstream, reply)))),
            Ok(Err(error)) => Some((Err(Fault::of(&upstream, &error)), None)),
            Err(_) => Some((Err(Fault::stalled(&upstream, patience)), None)),
        }
    };
    stream::unfold(Some((upstream.to_owned(), reply)), next).boxed()
}

/// A reply's whole body, up to `max_bytes`.
pub(crate) async fn whole(
    upstream: &str,
    reply: reqwest::Response,
    patience: Duration,
    max_bytes: usize,
) -> Result<Bytes, Fault> {
    let (mut chunks, mut body) = (chunks(upstream, reply, patience), Vec::new());
    while let Some(chunk) = chunks.next().await.transpose()? {
        if body.len() + chunk.len() > max_bytes {
            return Err(Fault::garbled(upstream, &format!("a reply of more than {} MiB", max_bytes >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

/// Some upstreams quote the credential that they refuse.
pub(crate) fn without_credential<'a>(upstream: &Upstream, text: &'a str) -> Cow<'a, str> {
    let header = upstream.credential().ok().flatten();
    let key = header.as_ref().and_then(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
    // A short one is a placeholder for a server that takes any, and may well be a word.
    let quoted = key.filter(|key| key.len() >= 12 && text.contains(key));
    quoted.map_or(Cow::Borrowed(text), |key| text.replace(key, "[hidden]").into())
}

fn request_headers(parts: &Parts) -> HeaderMap {
    let keys = [bearer(parts), parts.headers.get(API_KEY).and_then(|key| key.to_str().ok())];
    // Some set-ups repeat the key under a name of their own.
    let holds_key = |value: &HeaderValue| {
        let text = String::from_utf8_lossy(value.as_bytes());
        keys.iter().flatten().any(|key| key.len() >= 16 && text.contains(key))
    };
    let mut headers = kept(&parts.headers, |name, value| {
        !(NOT_FOR_UPSTREAM.contains(&name)
            || name.starts_with("x-forwarded-")
            || Context::reads(name)
            || holds_key(value))
    });
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    headers
}

/// The upstream's headers that an agent may see. They make its body inert in a browser.
pub(crate) fn reply_headers(headers: &HeaderMap) -> HeaderMap {
    let mut headers =
        kept(headers, |name, _| !(NOT_FOR_AGENT.contains(&name) || name.starts_with("access-control-")));
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // Otherwise nginx keeps a stream back until its buffer is full.
    headers.insert(HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no"));
    headers
}

fn kept(headers: &HeaderMap, keep: impl Fn(&str, &HeaderValue) -> bool) -> HeaderMap {
    let passes = |(name, value): &(&HeaderName, &HeaderValue)| {
        !HOP_BY_HOP.contains(&name.as_str()) && keep(name.as_str(), value)
    };
    headers.iter().filter(passes).map(|(name, value)| (name.clone(), value.clone())).collect()
}
