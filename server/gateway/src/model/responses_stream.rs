//! Tool calls in a stream of the Responses API.

use serde_json::{Value, json};

use super::backlog::{Backlog, Call, Step, made};
use super::client::Stop;
use super::judge::Proposal;
use super::object::{Object, Parsed};
use super::relay::{Event, Outlet};
use super::responses::{Decided, fingerprint, identity, message, proposal_in, vet};
use crate::sse::Sse;

#[derive(Default)]
pub struct ResponsesStream {
    backlog: Backlog,
    decided: Vec<Decided>,
    next_number: u64,
    /// A sentence has more or fewer events than its call had, so later ones are numbered anew.
    renumbers: bool,
}

impl ResponsesStream {
    pub fn next_number(&self) -> u64 {
        self.next_number
    }

    pub async fn pass(&mut self, event: &Event<'_>, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        let (data, is_done) = (event.data, event.kind == "response.output_item.done");
        let (index, item): (Option<u64>, Object) = (data.get("output_index")?, data.or_empty("item")?);
        let proposal = proposal_in(&item);
        let is_piece = ["response.function_call_arguments.", "response.custom_tool_call_input."]
            .iter()
            .any(|prefix| event.kind.starts_with(prefix));
        let mut call = index.filter(|index| self.backlog.has(*index));
        if call.is_none() && (proposal.is_some() || is_piece) {
            let index = index.ok_or(Stop::Garbled("a tool call with no index"))?;
            self.backlog.open(
                index,
                proposal.as_ref().map(|call| call.name.clone()).unwrap_or_default(),
                outlet,
            )?;
            call = Some(index);
        }
        if let Some(index) = call.filter(|_| is_piece || data.has("item")) {
            let bytes = proposal.as_ref().map_or(0, |call| call.arguments.as_ref().map_or(0, String::len));
            let identity = data.has("item").then(|| identity(&item));
            let call = self.backlog.unfinished(index, bytes + identity.as_ref().map_or(0, String::len))?;
            if let Some(identity) = identity {
                call.note = identity;
            }
            if is_done {
                call.is_hosted = proposal.is_none() && item.text("type") == "shell_call";
                end(call, &item, proposal.unwrap_or_default());
            }
        }
        let sse = without_calls(data)?.map_or_else(|| event.sse.clone(), |data| event.with(data));
        self.backlog.push(call, sse)?;
        self.drain(outlet).await
    }

    /// Gives the last event, which repeats every item, and may be the first to have some of them whole.
    pub async fn close(&mut self, event: &Event<'_>, outlet: &mut Outlet<'_>) -> Result<Sse, Stop> {
        let response: Object = event.data.or_empty("response")?;
        let items: Vec<Object> = response.or_empty("output")?;
        for call in self.backlog.all_unfinished() {
            if let Some(item) = items.iter().find(|item| identity(item) == call.note)
                && let Some(proposal) = proposal_in(item)
            {
                end(call, item, proposal);
            }
        }
        self.backlog.close();
        self.drain(outlet).await?;

        let decided = std::mem::take(&mut self.decided);
        let last = match outlet.client.during(vet(&response, &mut outlet.judge, decided)).await?? {
            Some(response) => event.with(event.data.edit().set("response", &response).text()),
            None => event.sse.clone(),
        };
        Ok(self.numbered(last)?)
    }

    async fn drain(&mut self, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        while let Some(step) = self.backlog.next(outlet).await? {
            match step {
                Step::Send(event) => outlet.client.push(self.numbered(event)?),
                Step::Decided(index, fingerprint, sentence) => {
                    let message = sentence.as_deref().map(message);
                    for event in message.iter().flat_map(|message| events_of(message, index)) {
                        self.renumbers = true;
                        outlet.client.push(self.numbered(made(&event))?);
                    }
                    self.decided.push((fingerprint, message));
                }
            }
        }
        Ok(())
    }

    fn numbered(&mut self, mut event: Sse) -> Parsed<Sse> {
        let data = Object::parse(event.data.as_deref().unwrap_or_default())?;
        let own = data.get("sequence_number").ok().flatten().filter(|_| !self.renumbers);
        let number = own.unwrap_or(self.next_number);
        self.next_number = number.saturating_add(1);
        if self.renumbers {
            event.data = Some(data.edit().set("sequence_number", &number).text());
        }
        Ok(event)
    }
}

fn end(call: &mut Call, item: &Object, proposal: Proposal) {
    call.note = fingerprint(item, &proposal);
    call.end(proposal);
}

/// A snapshot of a response in progress, without calls that have yet to be decided. None if it has none.
fn without_calls(event: &Object) -> Parsed<Option<String>> {
    let response: Object = event.or_empty("response")?;
    let items: Vec<Object> = response.or_empty("output")?;
    let others: Vec<_> = items.iter().filter(|item| proposal_in(item).is_none()).map(Object::edit).collect();
    let edited = || event.edit().set("response", &response.edit().set("output", &others)).text();
    Ok((others.len() < items.len()).then(edited))
}

fn events_of(message: &Value, index: u64) -> [Value; 6] {
    let part = &message["content"][0];
    let (mut begun, mut empty_part) = (message.clone(), part.clone());
    (begun["status"], begun["content"], empty_part["text"]) = (json!("in_progress"), json!([]), json!(""));
    let of_part = |kind: &str, key: &str, value: &Value| {
        let mut event =
            json!({ "type": kind, "item_id": message["id"], "output_index": index, "content_index": 0 });
        event[key] = value.clone();
        if key != "part" {
            event["logprobs"] = json!([]);
        }
        event
    };
    [
        json!({ "type": "response.output_item.added", "output_index": index, "item": begun }),
        of_part("response.content_part.added", "part", &empty_part),
        of_part("response.output_text.delta", "delta", &part["text"]),
        of_part("response.output_text.done", "text", &part["text"]),
        of_part("response.content_part.done", "part", part),
        json!({ "type": "response.output_item.done", "output_index": index, "item": message }),
    ]
}
