//! Reads an upstream's messages as they pass, to learn which requests have been answered, and how.

use std::sync::Arc;

use axum::http::Method;
use bytes::Bytes;
use capstan_admin::problem_of;
use capstan_rules::Request;
use futures::{Stream, StreamExt, future, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Exchange;
use super::calls::Decided;
use super::reply::{Content, Events, Failure};
use crate::forward::Fault;
use crate::sse::{self, Sse, Unreadable};

/// One message is held at a time.
pub(super) const MAX_MESSAGE_BYTES: usize = 32 << 20;

pub(super) struct Watch {
    exchange: Arc<Exchange>,
    /// The ids of the requests that have no answer yet.
    awaited: Vec<Value>,
    is_batch: bool,
    is_listening: bool,
    /// The allowed call and its round, where the answer can only be its own.
    may_stop: Option<(Request, u8)>,
    /// An event had an id, so the client can ask for the rest on another stream.
    is_resumable: bool,
}

#[derive(Deserialize)]
struct Glimpse {
    #[serde(default)]
    id: Value,
    method: Option<IgnoredAny>,
    result: Option<Outcome>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    result_type: Option<String>,
    request_state: Option<String>,
}

impl Watch {
    pub fn new(exchange: Arc<Exchange>, mut sent: Vec<Decided>, is_batch: bool) -> Self {
        let awaited = sent.iter().filter_map(|decided| decided.message.id.clone()).collect();
        let listens = |decided: &Decided| decided.message.method.as_deref() == Some("subscriptions/listen");
        let is_listening = exchange.parts.method == Method::GET || (!is_batch && sent.iter().any(listens));
        // The revision that has `input_required` has neither batches nor sessions, in which a client could
        // have one call's answer taken for another's.
        let lone = sent.pop().filter(|_| !is_batch && exchange.upstream_session().is_none());
        let may_stop = lone.and_then(|lone| lone.call).map(|(request, decision)| (request, decision.round));
        Self { exchange, awaited, is_batch, is_listening, may_stop, is_resumable: false }
    }

    /// Such a stream is silent until the upstream has news, and has no end of its own.
    pub fn is_listening(&self) -> bool {
        self.is_listening
    }

    pub fn expects_content(&self) -> bool {
        self.is_listening || !self.awaited.is_empty()
    }

    pub async fn over_whole(mut self, body: &[u8]) -> Result<Content, Failure> {
        let mut messages: Vec<_> =
            self.messages_in(body)?.into_iter().map(|message| message.get().to_owned()).collect();
        for message in &messages {
            self.see(message).await?;
        }
        if self.is_batch {
            messages.extend(self.awaited.iter().map(|id| self.unanswered().answer_to(id)));
            return Ok(Content::Batch(messages));
        }
        let answer = messages.pop().filter(|_| self.awaited.is_empty());
        answer.map(Content::One).ok_or_else(|| self.unanswered())
    }

    pub fn over_stream(self, bytes: impl Stream<Item = Result<Bytes, Fault>> + Send + 'static) -> Events {
        let (engine, is_listening) = (self.exchange.gateway.admin.engine().clone(), self.is_listening);
        let stopping =
            async move { if is_listening { engine.stopping().await } else { future::pending().await } };
        let events = sse::read(bytes, MAX_MESSAGE_BYTES).take_until(stopping).boxed();
        let steps = stream::unfold(Some((self, events)), |state| async {
            let (mut watch, mut events) = state?;
            let failure = match events.next().await {
                Some(event) => match watch.pass(event).await {
                    Ok(event) => {
                        let passed = stream::iter([event]).boxed();
                        return Some((passed, watch.expects_content().then_some((watch, events))));
                    }
                    Err(failure) => failure,
                },
                None if watch.is_resumable => return None,
                None => watch.unanswered(),
            };
            Some((failure.answers_to(&watch.awaited).into_events(), None))
        });
        steps.flatten().boxed()
    }

    async fn pass(&mut self, event: Result<Sse, Unreadable<Fault>>) -> Result<Sse, Failure> {
        let event = event.map_err(|unreadable| match unreadable {
            Unreadable::Source(fault) => fault.into(),
            Unreadable::TooLarge => {
                self.garbled(&format!("an event of more than {} MiB", MAX_MESSAGE_BYTES >> 20))
            }
            Unreadable::NotText => self.garbled("an event that is not text"),
        })?;
        if self.is_listening {
            self.exchange.sender.confirm(&self.exchange.gateway).await?;
        }
        self.is_resumable |= event.id.is_some() && self.exchange.upstream_session().is_some();
        let is_message = event.event.as_deref().is_none_or(|kind| kind == "message");
        if let Some(data) = event.data.as_deref().filter(|data| is_message && !data.trim().is_empty()) {
            for message in self.messages_in(data.as_bytes())? {
                self.see(message.get()).await?;
            }
        }
        Ok(event)
    }

    fn messages_in<'a>(&self, json: &'a [u8]) -> Result<Vec<&'a RawValue>, Failure> {
        let messages = match json.trim_ascii_start() {
            [] => Ok(Vec::new()),
            [b'[', ..] => serde_json::from_slice(json),
            _ => serde_json::from_slice(json).map(|message| vec![message]),
        };
        messages.map_err(|_| self.garbled("something that is not JSON"))
    }

    async fn see(&mut self, message: &str) -> Result<(), Failure> {
        let (id, result) = match serde_json::from_str(message) {
            Ok(Glimpse { method: Some(_), .. }) => return Ok(()),
            Ok(Glimpse { id, result, error, .. }) if result.is_some() || error.is_some() => (id, result),
            _ => return Err(self.garbled("something that is not JSON-RPC")),
        };
        // Before the client hears of it, so that its next request finds the way open on any node.
        let stopped = result.filter(|result| result.result_type.as_deref() == Some("input_required"));
        if let (Some(stopped), Some((call, round))) = (stopped, self.may_stop.take()) {
            let (engine, state) =
                (self.exchange.gateway.admin.engine(), stopped.request_state.unwrap_or_default());
            // If this is lost, the next request is decided as a new call.
            if let Err(error) = engine.expect_input(&self.exchange.sender.caller, call, state, round).await {
                tracing::warn!(problem = %problem_of(error), "a call that stopped for input will count again");
            }
        }
        self.awaited.retain(|awaited| self.is_batch && *awaited != id);
        self.is_listening &= self.exchange.parts.method == Method::GET;
        Ok(())
    }

    fn unanswered(&self) -> Failure {
        self.garbled("no answer to this request")
    }

    fn garbled(&self, what: &str) -> Failure {
        Fault::garbled(&self.exchange.upstream, what).into()
    }
}
