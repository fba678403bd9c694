//! What an agent asks for.

use serde_json::Value;
use uuid::Uuid;

use crate::input::{self, Fields};
use crate::{Arguments, CallId, FieldError, ModelName, Note, SessionId, TenantId, Tool, word_enum};

pub const MAX_WAIT_SECONDS: i64 = 300;

word_enum!(
    /// The checkpoints of one action, in the order that it passes them.
    #[derive(Default)]
    Stage {
        /// A model has proposed the call.
        Proposed = "proposed",
        /// A coding tool is about to make it.
        Hook = "hook",
        #[default]
        Run = "run",
    }
);

#[derive(Clone, Debug)]
pub struct Request {
    pub ask: Ask,
    pub session: Option<SessionId>,
    pub tenant: Option<TenantId>,
    /// How long to wait for a person, if the call is held.
    pub wait_seconds: i64,
}

#[derive(Clone, Debug)]
pub enum Ask {
    Tool(ToolCall),
    Model(ModelRequest),
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub tool: Tool,
    pub arguments: Arguments,
    pub stage: Stage,
    pub call_id: Option<CallId>,
    /// The caller's own reason to have a person look.
    pub hold: Option<Note>,
    pub approval_id: Option<Uuid>,
    /// It came in a model's reply, not in a request of the agent's, so request rates do not count it.
    pub in_reply: bool,
    /// It claims to go on with a call that stopped for input, and gave its caller this state.
    pub continues: Option<String>,
}

impl ToolCall {
    pub fn new(tool: Tool, arguments: Arguments) -> Self {
        let (stage, continues) = (Stage::Run, None);
        Self {
            tool,
            arguments,
            stage,
            call_id: None,
            hold: None,
            approval_id: None,
            in_reply: false,
            continues,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub model: ModelName,
    pub input_tokens: Option<i64>,
    pub max_output_tokens: Option<i64>,
    /// The gateway sees the reply itself, so no report of the agent's settles this reservation.
    pub by_gateway: bool,
}

impl Request {
    pub fn new(ask: Ask) -> Self {
        Self { ask, session: None, tenant: None, wait_seconds: 0 }
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        if let Ask::Tool(call) = &self.ask { call.arguments.json().len() } else { 0 }
    }

    /// Reads the body of `POST /v1/authorize`.
    pub fn read(body: &Value) -> Result<Self, Vec<FieldError>> {
        input::read(body, |fields| {
            let (session, tenant) = (fields.optional("session_id"), fields.optional("tenant_id"));
            let wait_seconds = fields.optional("wait_seconds").unwrap_or(0);
            if wait_seconds > MAX_WAIT_SECONDS {
                fields.reject("wait_seconds", "INVALID", format!("Wait at most {MAX_WAIT_SECONDS} seconds."));
            }
            let (tool_call, model_request) = (read_tool_call(fields), read_model_request(fields));
            let (kind, foreign): (_, &[_]) = match (fields.has("tool"), fields.has("model")) {
                (true, _) => ("tool call", &["model", "input_tokens", "max_output_tokens"]),
                (false, true) => ("model request", &["arguments", "hold", "approval_id"]),
                (false, false) => {
                    fields.reject("tool", "REQUIRED", "Name a tool or a model.");
                    return None;
                }
            };
            for name in foreign.iter().filter(|name| fields.has(name)) {
                fields.reject(name, "INVALID", format!("This does not belong in a {kind}."));
            }
            let ask = tool_call.map(Ask::Tool).or(model_request.map(Ask::Model))?;
            Some(Self { ask, session, tenant, wait_seconds })
        })
    }
}

fn read_tool_call(fields: &mut Fields) -> Option<ToolCall> {
    let (tool, arguments) = (fields.optional("tool"), fields.raw("arguments"));
    let (stage, call_id) = (fields.optional("stage").unwrap_or_default(), fields.optional("call_id"));
    let (hold, approval_id) = (fields.optional::<Note>("hold"), fields.optional("approval_id"));
    if hold.as_ref().is_some_and(|why| why.as_str().is_empty()) {
        fields.reject("hold", "INVALID", "Say why a person should look, or leave this out.");
    }
    let tool = tool?;
    let arguments = Arguments::new(arguments.unwrap_or(&Value::Null));
    Some(ToolCall { stage, call_id, hold, approval_id, ..ToolCall::new(tool, arguments) })
}

fn read_model_request(fields: &mut Fields) -> Option<ModelRequest> {
    let model = fields.optional("model");
    let (input_tokens, max_output_tokens) =
        (fields.optional("input_tokens"), fields.optional("max_output_tokens"));
    Some(ModelRequest { model: model?, input_tokens, max_output_tokens, by_gateway: false })
}
