//! What a request has used, as far as its reply has been read.

use capstan_rules::input::MAX_COUNT;
use capstan_rules::{CallId, Usage, Used};

use super::api::Api;
use super::estimate;
use super::object::Object;

/// The last event of a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Done,
    /// The upstream's own error.
    Failed,
}

pub struct Reading {
    pub api: Api,
    pub response_id: Option<CallId>,
    input_estimate: i64,
    output_seen: i64,
    reported: Option<Usage>,
    /// The model has written nothing since `reported`.
    is_final: bool,
    has_failed: bool,
}

impl Reading {
    pub fn new(api: Api, input_estimate: i64) -> Self {
        let (response_id, reported) = (None, None);
        Self {
            api,
            response_id,
            input_estimate,
            output_seen: 0,
            reported,
            is_final: false,
            has_failed: false,
        }
    }

    pub fn whole(&mut self, reply: &Object, text: &str) {
        self.is_final = self.note(reply);
        if !self.is_final {
            self.has_failed = reply.has("error");
            self.wrote(text);
        }
    }

    pub fn event(&mut self, kind: &str, event: &Object, text: &str) -> Option<End> {
        let inner = |key: &str| event.or_empty::<Object>(key).unwrap_or_default();
        match (self.api, kind) {
            _ if kind == "error" || event.has("error") => {
                self.note(event);
                self.has_failed = true;
                return Some(End::Failed);
            }
            (Api::Chat, _) => {
                self.is_final |= self.note(event);
                self.wrote(text);
            }
            (Api::Messages, "message_start") => drop(self.note(&inner("message"))),
            (Api::Messages, "message_delta") => self.is_final = self.note(event),
            (Api::Messages, "message_stop") => return Some(End::Done),
            (Api::Messages, "content_block_delta") => self.wrote(text),
            (Api::Responses, "response.created") => drop(self.note(&inner("response"))),
            (Api::Responses, "response.completed" | "response.incomplete" | "response.failed") => {
                self.is_final = self.note(&inner("response"));
                self.has_failed = kind == "response.failed";
                return Some(End::Done);
            }
            (Api::Responses, _) if kind.ends_with(".delta") => self.wrote(text),
            _ => {}
        }
        None
    }

    /// For a chat stream that has come to its end, where the usage may ride on the last words.
    pub fn close(&mut self) {
        self.is_final = true;
    }

    pub fn used(&self) -> Used {
        match self.reported {
            Some(usage) if self.is_final => Used::Reported(usage),
            None if self.has_failed && self.output_seen == 0 => Used::Nothing,
            reported => {
                let so_far = reported.unwrap_or_default();
                let knows_input = so_far.input > 0 || so_far.cache_read > 0 || so_far.cache_write > 0;
                let input = if knows_input { so_far.input } else { self.input_estimate };
                Used::Estimated(Usage { input, output: so_far.output.max(self.output_seen), ..so_far })
            }
        }
    }

    fn wrote(&mut self, text: &str) {
        let tokens = estimate::output(text);
        self.output_seen = self.output_seen.saturating_add(tokens);
        self.is_final &= tokens == 0;
    }

    /// Takes the id and the usage. False if there is no usage that makes sense.
    fn note(&mut self, reply: &Object) -> bool {
        if self.response_id.is_none() {
            self.response_id = CallId::parse(&reply.text("id")).ok();
        }
        let usage = reply.get::<Object>("usage").ok().flatten().and_then(|usage| match self.api {
            Api::Messages => anthropic(&usage, self.reported.unwrap_or_default()),
            Api::Responses | Api::Compact => {
                openai(&usage, ["input_tokens", "output_tokens", "input_tokens_details"])
            }
            Api::Chat | Api::Embeddings => {
                openai(&usage, ["prompt_tokens", "completion_tokens", "prompt_tokens_details"])
            }
        });
        self.reported = usage.or(self.reported);
        usage.is_some()
    }
}

/// None if it is there but is no count.
fn count_or(usage: &Object, key: &str, absent: i64) -> Option<i64> {
    Some(usage.get(key).ok()?.unwrap_or(absent)).filter(|count| (0..=MAX_COUNT).contains(count))
}

/// Cached tokens are part of the input count.
fn openai(usage: &Object, [input, output, details]: [&str; 3]) -> Option<Usage> {
    let (all_input, details) = (count_or(usage, input, -1)?, usage.or_empty::<Object>(details).ok()?);
    let cache_read = count_or(&details, "cached_tokens", 0)?.min(all_input);
    let cache_write = count_or(&details, "cache_write_tokens", 0)?.min(all_input - cache_read);
    let input = all_input - cache_read - cache_write;
    // Some servers count reasoning in the total alone.
    let rest_of_total = count_or(usage, "total_tokens", 0).unwrap_or(0) - all_input;
    Some(Usage {
        input,
        output: count_or(usage, output, 0)?.max(rest_of_total),
        cache_read,
        cache_write,
        ..Usage::default()
    })
}

/// Cached tokens are apart from the input count. Each figure is a running total, and may be left out.
fn anthropic(usage: &Object, before: Usage) -> Option<Usage> {
    let counts = |usage: &Object, before: Usage| {
        Some(Usage {
            input: count_or(usage, "input_tokens", before.input)?,
            output: count_or(usage, "output_tokens", before.output)?,
            cache_read: count_or(usage, "cache_read_input_tokens", before.cache_read)?,
            cache_write: count_or(usage, "cache_creation_input_tokens", before.cache_write)?,
            ..Usage::default()
        })
    };
    let total = counts(usage, before).filter(|_| usage.has("input_tokens") || usage.has("output_tokens"))?;
    // Compaction is billed, but is not in the totals.
    let iterations: Vec<Object> = usage.or_empty("iterations").ok()?;
    let mut compactions = iterations.iter().filter(|step| step.text("type") == "compaction");
    compactions.try_fold(total, |total, step| Some(total.plus(counts(step, Usage::default())?)))
}
