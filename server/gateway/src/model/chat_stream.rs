//! Tool calls in a streamed chat completion. Their pieces may interleave and nothing marks a call's end, so
//! they are decided when their choice finishes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::MAX_BYTES;
use super::chat::{Form, calls_in, reason_without_calls};
use super::chat_choice::Choice;
use super::client::Stop;
use super::object::{Edit, Json, Object};
use super::relay::{Event, Outlet};
use crate::sse::Sse;

const MAX_CHOICES: u64 = 1024;

pub struct ChatStream {
    hides_usage: bool,
    choices: BTreeMap<u64, Choice>,
    kept_bytes: usize,
    /// A recent chunk, whose id and model go on the ones made here.
    envelope: Json,
}

impl ChatStream {
    pub fn new(hides_usage: bool) -> Self {
        Self { hides_usage, choices: BTreeMap::new(), kept_bytes: 0, envelope: Edit::default().json() }
    }

    pub fn has_finished(&self) -> bool {
        !self.choices.is_empty() && self.choices.values().all(|choice| choice.has_finished)
    }

    pub async fn pass(&mut self, event: &Event<'_>, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        let chunk = event.data;
        let choices: Vec<Object> = chunk.or_empty("choices")?;
        if choices.is_empty() && chunk.has("usage") && self.hides_usage {
            return Ok(());
        }
        // What can go at once, by each choice's place in the chunk, and the choices that wait for decisions.
        let (mut edited, mut finishing, mut says_something) = (BTreeMap::new(), Vec::new(), false);
        for (place, sent) in choices.iter().enumerate() {
            let (index, delta): (u64, Object) = (sent.or_empty("index")?, sent.or_empty("delta")?);
            if index >= MAX_CHOICES {
                return Err(Stop::Garbled("more choices than a reply may have"));
            }
            says_something |= !self.choices.contains_key(&index);
            let choice = self.choices.entry(index).or_default();
            let (pieces, reason) = (calls_in(&delta)?, sent.text("finish_reason"));
            choice.has_text |= delta.raw("content").is_some_and(|text| text.get() != r#""""#);
            choice.has_finished |= !reason.is_empty();
            if pieces.is_empty() && (reason.is_empty() || !choice.is_undecided()) {
                says_something = true;
                continue;
            }

            let mut passing = Vec::new();
            for (form, piece) in &pieces {
                if self.kept_bytes > MAX_BYTES {
                    return Err(Stop::Garbled("more than 32 MiB of tool calls"));
                }
                passing.extend(choice.add(*form, piece, &outlet.judge, &mut self.kept_bytes)?);
            }
            let is_other = |key: &str| delta.has(key) && !matches!(key, "tool_calls" | "function_call");
            says_something |= !passing.is_empty() || delta.fields().any(|(key, _)| is_other(key));
            let delta = with_calls(delta.edit().remove("tool_calls").remove("function_call"), &passing);
            edited.insert(place, sent.edit().set("delta", &delta).set("finish_reason", &()));
            finishing.extend((!reason.is_empty()).then_some((index, reason, sent)));
        }
        if edited.is_empty() {
            outlet.client.push(event.sse.clone());
            return Ok(());
        }

        self.envelope = chunk.edit().remove("usage").set("choices", &()).json();
        let usage = chunk.raw("usage");
        if says_something || (usage.is_some() && finishing.is_empty()) {
            let choice = |(place, sent): (usize, &Object<'_>)| {
                edited.remove(&place).map_or_else(|| sent.edit().json(), |edit| edit.json())
            };
            let choices: Vec<_> = choices.iter().enumerate().map(choice).collect();
            let chunk = if finishing.is_empty() { chunk.edit() } else { chunk.edit().remove("usage") };
            outlet.client.push(event.with(chunk.set("choices", &choices).text()));
        }
        let mut finished = Vec::new();
        for (index, reason, sent) in &finishing {
            let reason =
                if self.decide(*index, outlet).await? { &**reason } else { reason_without_calls(reason) };
            finished.push(
                sent.edit().remove("logprobs").set("delta", &Edit::default()).set("finish_reason", &reason),
            );
        }
        if !finished.is_empty() {
            outlet.client.push(event.with(chunk.edit().set("choices", &finished).text()));
        }
        Ok(())
    }

    /// For calls whose choice never said that it had finished.
    pub async fn close(&mut self, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        let undecided = self.choices.iter().filter(|(_, choice)| choice.is_undecided());
        for index in undecided.map(|(index, _)| *index).collect::<Vec<_>>() {
            self.decide(index, outlet).await?;
        }
        Ok(())
    }

    /// Sends the sentences, and then the allowed calls. False if the choice is left with none.
    async fn decide(&mut self, index: u64, outlet: &mut Outlet<'_>) -> Result<bool, Stop> {
        let choice = self.choices.entry(index).or_default();
        let (sentences, allowed) = choice.decide(outlet).await?;
        let gap = if choice.has_text { "\n\n" } else { "" };
        let text = Edit::default().set("content", &format!("{gap}{}", sentences.join("\n\n")));
        let calls = allowed.chunks(1).map(|call| with_calls(Edit::default(), call));
        let envelope = Object::parse(self.envelope.get())?;
        for delta in (!sentences.is_empty()).then_some(text).into_iter().chain(calls) {
            let choices = [MadeChoice { index, delta, finish_reason: () }];
            outlet.client.push(Sse::default().data(envelope.edit().set("choices", &choices).text()));
        }
        Ok(choice.has_sent_calls())
    }
}

#[derive(Serialize)]
struct MadeChoice<'a> {
    index: u64,
    delta: Edit<'a>,
    finish_reason: (),
}

fn with_calls<'a>(mut delta: Edit<'a>, calls: &[(Form, Json)]) -> Edit<'a> {
    let mut listed = Vec::new();
    for (form, call) in calls {
        match form {
            Form::Legacy => delta = delta.set("function_call", call),
            Form::Function | Form::Custom => listed.push(call),
        }
    }
    if listed.is_empty() { delta } else { delta.set("tool_calls", &listed) }
}
