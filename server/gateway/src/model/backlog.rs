//! For streams of numbered blocks: events that wait behind a tool call until it is whole and decided. A
//! refused call's sentence takes its number, so no other block's changes.

use std::collections::{BTreeMap, VecDeque};

use super::client::Stop;
use super::judge::Proposal;
use super::relay::Outlet;
use super::{BYTES_PER_CALL, MAX_BYTES};
use crate::sse::Sse;

#[derive(Default)]
pub struct Backlog {
    /// Each with the number of the call that it is part of.
    events: VecDeque<(Option<u64>, Sse)>,
    calls: BTreeMap<u64, Call>,
    bytes: usize,
}

#[derive(Default)]
pub struct Call {
    pub proposal: Proposal,
    /// The arguments so far, or whatever else its stream has to remember.
    pub note: String,
    /// The arguments that it began with, which count if no others come.
    pub at_start: Option<String>,
    /// It turned out to be the provider's own work, which is done already.
    pub is_hosted: bool,
    state: State,
    is_whole: bool,
    /// No cap matches it, so its events go out as they come.
    streams: bool,
    has_begun: bool,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Undecided,
    Allowed,
    Refused,
}

/// What comes of the backlog next.
pub enum Step {
    Send(Sse),
    /// A call's number and note, and the sentence in its place if it is refused.
    Decided(u64, String, Option<String>),
}

impl Backlog {
    pub fn has(&self, number: u64) -> bool {
        self.calls.contains_key(&number)
    }

    pub fn open(&mut self, number: u64, name: String, outlet: &Outlet) -> Result<(), Stop> {
        self.bytes += BYTES_PER_CALL + name.len();
        let streams = !outlet.judge.may_stop(&name);
        let call = Call { proposal: Proposal { name, arguments: None }, streams, ..Call::default() };
        self.calls
            .insert(number, call)
            .map_or(Ok(()), |_| Err(Stop::Garbled("two tool calls under one number")))
    }

    /// A call that has not ended, to which `bytes` are about to be added.
    pub fn unfinished(&mut self, number: u64, bytes: usize) -> Result<&mut Call, Stop> {
        self.bytes += bytes;
        let call = self.calls.get_mut(&number).filter(|call| !call.is_whole);
        call.ok_or(Stop::Garbled("more of a tool call after its end"))
    }

    pub fn all_unfinished(&mut self) -> impl Iterator<Item = &mut Call> {
        self.calls.values_mut().filter(|call| !call.is_whole)
    }

    pub fn push(&mut self, call: Option<u64>, event: Sse) -> Result<(), Stop> {
        self.bytes += size_of_event(&event);
        self.events.push_back((call, event));
        if self.bytes > MAX_BYTES { Err(Stop::Garbled("more than 32 MiB of tool calls")) } else { Ok(()) }
    }

    /// Ends the calls that are still open, as they stand.
    pub fn close(&mut self) {
        for (number, call) in self.calls.iter_mut().filter(|(_, call)| call.state == State::Undecided) {
            call.is_whole = true;
            // A call that has streamed has no event left here to bring it to a decision.
            self.events.push_back((Some(*number), Sse::default()));
        }
    }

    pub async fn next(&mut self, outlet: &mut Outlet<'_>) -> Result<Option<Step>, Stop> {
        while let Some((number, _)) = self.events.front() {
            let mut is_refused = false;
            if let Some((number, call)) =
                number.and_then(|number| Some((number, self.calls.get_mut(&number)?)))
            {
                match call.state {
                    State::Undecided if call.is_whole => {
                        let refusal = call.decide(outlet).await?;
                        return Ok(Some(Step::Decided(number, std::mem::take(&mut call.note), refusal)));
                    }
                    State::Undecided if !call.streams => break,
                    State::Undecided | State::Allowed => call.has_begun = true,
                    State::Refused => is_refused = true,
                }
            }
            let Some((_, event)) = self.events.pop_front().filter(|(_, event)| event.data.is_some()) else {
                continue;
            };
            self.bytes -= size_of_event(&event);
            if !is_refused {
                return Ok(Some(Step::Send(event)));
            }
        }
        Ok(None)
    }
}

impl Call {
    pub fn end(&mut self, proposal: Proposal) {
        (self.proposal, self.is_whole) = (proposal, true);
    }

    async fn decide(&mut self, outlet: &mut Outlet<'_>) -> Result<Option<String>, Stop> {
        let proposal = std::mem::take(&mut self.proposal);
        let refusal =
            if self.is_hosted { None } else { outlet.client.during(outlet.judge.refusal(&proposal)).await? };
        self.state = if refusal.is_some() { State::Refused } else { State::Allowed };
        match refusal {
            Some(sentence) if self.has_begun => Err(Stop::too_late(sentence)),
            refusal => Ok(refusal),
        }
    }
}

fn size_of_event(event: &Sse) -> usize {
    let texts = [&event.event, &event.data, &event.id];
    size_of::<Sse>() + texts.into_iter().flatten().map(String::len).sum::<usize>()
}

/// An event made here, named for its type.
pub fn made(data: &serde_json::Value) -> Sse {
    Sse::default().event(data["type"].as_str().unwrap_or_default()).data(data.to_string())
}
