//! Stands in for the gateway's `forward`, with no network behind it.

use std::time::Duration;

use axum::http::HeaderMap;
use bytes::Bytes;
use capstan_contract::Problem;
use futures::{Stream, stream};

#[derive(Debug)]
pub struct Fault(Problem);

impl Fault {
    pub fn garbled(_upstream: &str, how: &str) -> Self {
        Self(Problem::new(502, "UPSTREAM_FAILED", how))
    }

    pub fn problem(self) -> Problem {
        self.0
    }
}

pub fn chunks(
    _upstream: &str,
    reply: Vec<Bytes>,
    _: Duration,
) -> impl Stream<Item = Result<Bytes, Fault>> + use<> {
    stream::iter(reply.into_iter().map(Ok))
}

pub fn reply_headers(_: &HeaderMap) -> HeaderMap {
    HeaderMap::new()
}
