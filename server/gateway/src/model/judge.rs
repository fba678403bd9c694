//! Deciding the tool calls in one reply.

use std::time::{Duration, Instant};

use capstan_rules::{Arguments, Ask, Stage, Tool, ToolCall, json};

use crate::Gateway;
use crate::sender::{Sender, refusal_sentence};

/// As on `/v1/authorize`.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// In every sentence that takes a call's place.
pub const NOT_MADE: &str = " was not made";
const NAMELESS: &str = "A tool call was not made, because its name could not be read.";

/// Whether [`Judge::refusal`] wrote this.
pub fn is_sentence(text: &str) -> bool {
    text == NAMELESS || (text.starts_with("The call to ") && text.contains(NOT_MADE))
}

#[derive(Default)]
pub struct Proposal {
    pub name: String,
    /// JSON, unless the model made a mistake. None if the call never came to its end.
    pub arguments: Option<String>,
}

impl Proposal {
    /// For a tool that takes free text.
    pub fn of_text(name: String, input: &str) -> Self {
        Self { name, arguments: Some(serde_json::json!({ "input": input }).to_string()) }
    }

    /// A tool's name with its group, which stands where a cap has the server.
    pub fn name_in(group: &str, name: &str) -> String {
        match group.strip_prefix("mcp__").unwrap_or(group).trim_end_matches('_') {
            "" => name.to_owned(),
            server => format!("{server}/{name}"),
        }
    }

    /// The name and the arguments, the same however those are spaced or ordered.
    pub fn content(&self) -> String {
        let arguments = self.read_arguments().map(|arguments| arguments.json().to_string());
        format!("{:?}", (&self.name, arguments))
    }

    fn read_arguments(&self) -> Result<Arguments, &'static str> {
        match self.arguments.as_deref().map(str::trim) {
            None => Err("The reply ended before the call did."),
            Some("") => Ok(Arguments::default()),
            Some(text) if text.len() > MAX_ARGUMENT_BYTES => {
                Err("Its arguments are over 1 MiB, too long to check.")
            }
            Some(text) => {
                json::parse_unambiguous(text.as_bytes()).map(|value| Arguments::new(&value)).map_err(
                    |_| "Its arguments are not valid JSON, or repeat a key, so they could not be checked.",
                )
            }
        }
    }
}

pub struct Judge<'a> {
    gateway: &'a Gateway,
    sender: &'a Sender,
    /// How much longer this reply's held calls may wait, together.
    patience: Duration,
}

impl<'a> Judge<'a> {
    pub fn new(gateway: &'a Gateway, sender: &'a Sender, wait_seconds: i64) -> Self {
        Self { gateway, sender, patience: Duration::from_secs(wait_seconds.try_into().unwrap_or(0)) }
    }

    /// Whether a call by this name must be kept back until it is decided.
    pub fn may_stop(&self, name: &str) -> bool {
        let policy = self.gateway.admin.engine().known_policy();
        Tool::parse(name).map_or(true, |tool| policy.may_stop(&self.sender.caller.agent, &tool))
    }

    /// The sentence that takes the call's place, or none if it is allowed.
    pub async fn refusal(&mut self, proposal: &Proposal) -> Option<String> {
        let Ok(tool) = Tool::parse(&proposal.name) else {
            return Some(NAMELESS.into());
        };
        let why = self.decide(tool.clone(), proposal).await.err()?;
        Some(format!("The call to {tool}{NOT_MADE}. {why}"))
    }

    async fn decide(&mut self, tool: Tool, proposal: &Proposal) -> Result<(), String> {
        let arguments = match proposal.read_arguments() {
            Ok(arguments) => arguments,
            Err(why) if self.may_stop(&proposal.name) => return Err(why.into()),
            // No limit rests on them, and agents have their own ways with a model's mistakes.
            Err(_) => Arguments::default(),
        };
        let call = ToolCall { in_reply: true, stage: Stage::Proposed, ..ToolCall::new(tool, arguments) };
        let (began, wait_seconds) = (Instant::now(), self.patience.as_millis().div_ceil(1000) as i64);
        let decision = self.sender.ask(self.gateway, Ask::Tool(call), wait_seconds).await;
        self.patience = self.patience.saturating_sub(began.elapsed());
        match decision {
            Ok(decision) if decision.is_allowed() => Ok(()),
            Ok(decision) => Err(refusal_sentence(&decision)),
            Err(problem) => Err(format!("Capstan could not decide it. {}", problem.detail)),
        }
    }
}
