//! A streamed reply, passed on event by event.

use std::pin::pin;
use std::time::Duration;

use capstan_contract::Problem;
use futures::{Stream, StreamExt};
use serde_json::json;
use tokio::time::timeout;
use uuid::Uuid;

use super::MAX_BYTES;
use super::api::Api;
use super::chat_stream::ChatStream;
use super::client::{Client, Stop};
use super::exchange::Exchange;
use super::judge::Judge;
use super::messages::MessagesStream;
use super::object::Object;
use super::reading::{End, Reading};
use super::responses_stream::ResponsesStream;
use crate::forward::{self, Fault};
use crate::sse::{self, Sse, Unreadable};

/// How long an upstream is still heard after its client has gone. Many leave just before the usage comes.
pub const LAST_WORDS: Duration = Duration::from_secs(1);
const DONE: &str = "[DONE]";

type Next = Result<Sse, Unreadable<Fault>>;

/// One event from the upstream.
pub struct Event<'a> {
    pub sse: &'a Sse,
    pub kind: &'a str,
    pub data: &'a Object<'a>,
}

impl Event<'_> {
    /// The same event with other data.
    pub fn with(&self, data: String) -> Sse {
        Sse {
            event: self.sse.event.clone(),
            data: Some(data),
            id: self.sse.id.clone(),
            retry: self.sse.retry,
        }
    }
}

/// What a stream's calls are decided by, and its events are written to.
pub struct Outlet<'a> {
    pub judge: Judge<'a>,
    pub client: Client,
}

enum Calls {
    Chat(ChatStream),
    Responses(ResponsesStream),
    Messages(MessagesStream),
}

pub struct Relay<'a> {
    exchange: &'a Exchange,
    reading: Reading,
    calls: Calls,
    outlet: Outlet<'a>,
    has_ended: bool,
}

impl<'a> Relay<'a> {
    pub fn new(exchange: &'a Exchange, reading: Reading, client: Client, hides_usage: bool) -> Self {
        let calls = match reading.api {
            Api::Chat | Api::Embeddings => Calls::Chat(ChatStream::new(hides_usage)),
            Api::Responses | Api::Compact => Calls::Responses(ResponsesStream::default()),
            Api::Messages => Calls::Messages(MessagesStream::default()),
        };
        Self {
            exchange,
            reading,
            calls,
            outlet: Outlet { judge: exchange.judge(), client },
            has_ended: false,
        }
    }

    pub async fn run(mut self, reservation: Uuid, answer: reqwest::Response) {
        let exchange = self.exchange;
        let bytes = forward::chunks(&exchange.name, answer, exchange.setup.upstream_timeout);
        let mut events = pin!(sse::read(bytes, MAX_BYTES).fuse());
        let last = match self.pass(&mut events).await {
            Ok(last) => last,
            Err(Stop::Garbled(how)) => Some(self.error(&exchange.garbled(how))),
            Err(Stop::Failed(problem)) => Some(self.error(&problem)),
            Err(Stop::ClientGone) => {
                drop(timeout(LAST_WORDS, self.listen(&mut events)).await);
                None
            }
        };

        // A client that has the last event finds its usage in the books.
        let mut client = self.outlet.client;
        let settled = exchange.settle(reservation, &self.reading, self.reading.used());
        if client.during(settled).await.is_ok() {
            last.into_iter().for_each(|last| client.push(last));
            drop(client.flush().await);
        }
        drop(client);
        if self.has_ended {
            // A connection is used again only if its reply was read to the end.
            drop(timeout(LAST_WORDS, events.next()).await);
        }
    }

    /// Writes all but the last event, which it returns.
    async fn pass(&mut self, events: &mut (impl Stream<Item = Next> + Unpin)) -> Result<Option<Sse>, Stop> {
        loop {
            let sse =
                self.outlet.client.during(events.next()).await?.transpose().map_err(|error| match error {
                    Unreadable::Source(fault) => Stop::Failed(fault.problem()),
                    Unreadable::TooLarge => Stop::Garbled("an event of more than 32 MiB"),
                    Unreadable::NotText => Stop::Garbled("an event that is not text"),
                })?;
            let Some(mut sse) = sse else { return self.close(None).await };
            if may_tell_of_failure(&sse) {
                sse.data = sse.data.map(|data| self.exchange.without_credential(&data).into_owned());
            }
            let text = match sse.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some(DONE) => return self.close(Some(sse)).await,
                Some(text) => text,
            };
            let data = Object::parse(text)?;
            let kind = kind_of(&sse, &data);
            let (event, outlet) = (Event { sse: &sse, kind: &kind, data: &data }, &mut self.outlet);
            let end = self.reading.event(&kind, &data, text);
            self.has_ended = end.is_some();
            match (end, &mut self.calls) {
                (Some(End::Failed), _) => return Ok(Some(sse.clone())),
                (_, Calls::Chat(calls)) => calls.pass(&event, outlet).await?,
                (None, Calls::Messages(calls)) => calls.pass(&event, outlet).await?,
                (None, Calls::Responses(calls)) => calls.pass(&event, outlet).await?,
                (Some(End::Done), Calls::Messages(calls)) => {
                    return calls.close(outlet).await.map(|()| Some(sse.clone()));
                }
                (Some(End::Done), Calls::Responses(calls)) => {
                    return calls.close(&event, outlet).await.map(Some);
                }
            }
        }
    }

    /// Only a chat stream ends with `[DONE]`, and some servers leave even that out.
    async fn close(&mut self, done: Option<Sse>) -> Result<Option<Sse>, Stop> {
        match &mut self.calls {
            Calls::Chat(calls) if done.is_some() || calls.has_finished() => {
                self.has_ended = true;
                self.reading.close();
                calls.close(&mut self.outlet).await.map(|()| done)
            }
            _ => Err(Stop::Garbled("a stream that ended before its reply did")),
        }
    }

    /// Reads on for the count alone.
    async fn listen(&mut self, events: &mut (impl Stream<Item = Next> + Unpin)) {
        while !self.has_ended
            && let Some(Ok(sse)) = events.next().await
        {
            let text = sse.data.as_deref().unwrap_or_default();
            if let Ok(data) = Object::parse(text) {
                self.has_ended = self.reading.event(&kind_of(&sse, &data), &data, text).is_some();
            }
        }
    }

    fn error(&self, problem: &Problem) -> Sse {
        let mut body = self.exchange.shape.body(problem);
        match &self.calls {
            Calls::Chat(_) => return Sse::default().data(body.to_string()),
            Calls::Messages(_) => {}
            // The API's error event is flat, but its clients raise only on an `error` field.
            Calls::Responses(calls) => {
                body = json!({
                    "type": "error", "code": problem.code, "message": problem.detail, "param": null,
                    "sequence_number": calls.next_number(), "error": body["error"],
                });
            }
        }
        Sse::default().event("error").data(body.to_string())
    }
}

/// Wherever in the event: servers put errors at its top, in its response, in a choice and in an item.
fn may_tell_of_failure(sse: &Sse) -> bool {
    [&sse.event, &sse.data]
        .into_iter()
        .flatten()
        .any(|text| text.contains("error") || text.contains("failed"))
}

fn kind_of<'a>(sse: &'a Sse, data: &Object<'a>) -> std::borrow::Cow<'a, str> {
    Some(data.text("type"))
        .filter(|kind| !kind.is_empty())
        .unwrap_or(sse.event.as_deref().unwrap_or_default().into())
}
