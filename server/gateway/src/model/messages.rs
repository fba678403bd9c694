//! Tool calls in an Anthropic message, whole or streamed.

use serde_json::json;

use super::backlog::{Backlog, Step, made};
use super::client::Stop;
use super::judge::{Judge, Proposal};
use super::object::{Edit, Json, Object, Parsed, raw};
use super::relay::{Event, Outlet};

/// The provider runs the other kinds of tool itself.
fn proposal_in(block: &Object) -> Option<Proposal> {
    (block.text("type") == "tool_use").then(|| Proposal {
        name: Proposal::name_in(&block.text("toolset_name"), &block.text("name")),
        arguments: Some(block.raw("input").map(|input| input.get().to_owned()).unwrap_or_default()),
    })
}

/// `holder` as it is, unless it tells the client to run tools.
fn without_calls<'a>(holder: &Object<'a>) -> Edit<'a> {
    let edit = holder.edit();
    if holder.text("stop_reason") == "tool_use" { edit.set("stop_reason", &"end_turn") } else { edit }
}

/// Anthropic refuses a turn that has text after a call. False if nothing had to move.
pub fn sentences_first<T>(
    blocks: &mut [T],
    is_call: impl Fn(&T) -> bool,
    is_sentence: impl Fn(&T) -> bool,
) -> bool {
    let from_first_call = blocks.iter().position(is_call).and_then(|first| blocks.get_mut(first..));
    let late = from_first_call.filter(|blocks| blocks.iter().any(&is_sentence));
    late.map(|blocks| blocks.sort_by_cached_key(|block| !is_sentence(block))).is_some()
}

pub async fn vet(message: &Object<'_>, judge: &mut Judge<'_>) -> Parsed<Option<Json>> {
    let (blocks, mut sentences, mut has_calls) =
        (message.or_empty::<Vec<Object>>("content")?, Vec::new(), false);
    for proposal in blocks.iter().map(proposal_in) {
        let refusal = if let Some(proposal) = &proposal { judge.refusal(proposal).await } else { None };
        has_calls |= proposal.is_some() && refusal.is_none();
        sentences.push(refusal);
    }
    if sentences.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut blocks: Vec<_> = blocks.iter().zip(sentences).collect();
    sentences_first(
        &mut blocks,
        |(block, sentence)| sentence.is_none() && proposal_in(block).is_some(),
        |(_, sentence)| sentence.is_some(),
    );
    let content = blocks.into_iter().map(|(block, sentence)| match sentence {
        Some(sentence) => raw(&json!({ "type": "text", "text": sentence })),
        None => block.edit().json(),
    });
    let edit = if has_calls { message.edit() } else { without_calls(message) };
    Ok(Some(edit.set("content", &content.collect::<Vec<_>>()).json()))
}

#[derive(Default)]
pub struct MessagesStream {
    backlog: Backlog,
    has_allowed: bool,
    has_refused: bool,
}

impl MessagesStream {
    pub async fn pass(&mut self, event: &Event<'_>, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        let (data, mut edited) = (event.data, None);
        let index = data.get::<u64>("index")?;
        let mut call = index.filter(|index| self.backlog.has(*index));
        match (event.kind, call) {
            // A message that resumes the provider's own code may begin with calls in it.
            ("message_start", _) => {
                let message: Object = data.or_empty("message")?;
                let vetted = outlet.client.during(vet(&message, &mut outlet.judge)).await??;
                let content = vetted.as_deref().map(|json| Object::parse(json.get())).transpose()?;
                let content: Vec<Object> = content.as_ref().unwrap_or(&message).or_empty("content")?;
                self.has_allowed |= content.iter().any(|block| proposal_in(block).is_some());
                self.has_refused |= vetted.is_some();
                edited = vetted.as_ref().map(|message| data.edit().set("message", message));
            }
            ("content_block_start", _) => {
                if let Some(Proposal { name, arguments }) =
                    proposal_in(&data.or_empty::<Object>("content_block")?)
                {
                    let index = index.ok_or(Stop::Garbled("a tool call with no index"))?;
                    self.backlog.open(index, name, outlet)?;
                    let bytes = arguments.as_ref().map_or(0, String::len);
                    self.backlog.unfinished(index, bytes)?.at_start = arguments;
                    call = Some(index);
                }
            }
            ("content_block_delta", Some(index)) => {
                let piece: String = data.or_empty::<Object>("delta")?.or_empty("partial_json")?;
                self.backlog.unfinished(index, piece.len())?.note.push_str(&piece);
            }
            ("content_block_stop", Some(index)) => {
                let call = self.backlog.unfinished(index, 0)?;
                let pieces = Some(std::mem::take(&mut call.note)).filter(|pieces| !pieces.is_empty());
                let (name, arguments) = (call.proposal.name.clone(), pieces.or(call.at_start.take()));
                call.end(Proposal { name, arguments });
            }
            ("message_delta", _) if data.or_empty::<Object>("delta")?.has("stop_reason") => {
                self.close(outlet).await?;
                if self.has_refused && !self.has_allowed {
                    edited =
                        Some(data.edit().set("delta", &without_calls(&data.or_empty::<Object>("delta")?)));
                }
            }
            _ => {}
        }
        self.backlog.push(call, edited.map_or_else(|| event.sse.clone(), |data| event.with(data.text())))?;
        self.drain(outlet).await
    }

    pub async fn close(&mut self, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        self.backlog.close();
        self.drain(outlet).await
    }

    async fn drain(&mut self, outlet: &mut Outlet<'_>) -> Result<(), Stop> {
        while let Some(step) = self.backlog.next(outlet).await? {
            match step {
                Step::Send(event) => outlet.client.push(event),
                Step::Decided(_, _, None) => self.has_allowed = true,
                Step::Decided(index, _, Some(sentence)) => {
                    self.has_refused = true;
                    let (block, delta) = (
                        json!({ "type": "text", "text": "" }),
                        json!({ "type": "text_delta", "text": sentence }),
                    );
                    for event in [
                        json!({ "type": "content_block_start", "index": index, "content_block": block }),
                        json!({ "type": "content_block_delta", "index": index, "delta": delta }),
                        json!({ "type": "content_block_stop", "index": index }),
                    ] {
                        outlet.client.push(made(&event));
                    }
                }
            }
        }
        Ok(())
    }
}
