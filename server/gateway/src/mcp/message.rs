//! Reads a client's JSON-RPC messages. What is decided must be what the upstream runs, so anything that
//! two parsers could read differently is refused.

use bytes::Bytes;
use capstan_rules::{Arguments, json};
use serde_json::Value;
use serde_json::value::RawValue;

use super::reply::{Failure, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR};

const CALL: &str = "tools/call";
const MAX_BATCH: usize = 100;

pub(super) struct Post {
    pub messages: Vec<Message>,
    pub is_batch: bool,
}

pub(super) struct Message {
    /// Exactly as it was sent.
    pub json: Bytes,
    /// Absent from a client's answer to the server's request.
    pub method: Option<String>,
    /// Present if it is to be answered.
    pub id: Option<Value>,
    /// The tool, prompt or resource.
    pub name: Option<String>,
    pub call: Option<Call>,
    /// The id of the request that it takes back.
    pub cancels: Option<Value>,
}

pub(super) struct Call {
    pub arguments: Arguments,
    pub progress_token: Option<Value>,
    /// The state of the `input_required` result that it claims to answer.
    pub continues: Option<String>,
    /// It names its revision, as requests do from 2026-07-28 on.
    pub names_revision: bool,
}

impl Post {
    pub fn read(body: Bytes) -> Result<Self, Failure> {
        let unparsed = |why: String| Failure::bad_request(PARSE_ERROR, why);
        let value = json::parse_unambiguous(&body).map_err(|error| unparsed(error.message))?;
        let Value::Array(members) = value else {
            return Ok(Self { messages: vec![Message::read(&value, body)?], is_batch: false });
        };
        if !(1..=MAX_BATCH).contains(&members.len()) {
            return Err(invalid(format!("A batch holds 1 to {MAX_BATCH} messages.")));
        }
        let texts: Vec<&RawValue> =
            serde_json::from_slice(&body).map_err(|error| unparsed(error.to_string()))?;
        let mut messages = Vec::<Message>::new();
        for (member, text) in members.iter().zip(texts) {
            let message = Message::read(member, body.slice_ref(text.get().as_bytes()))?;
            if message.id.is_some() && messages.iter().any(|earlier| earlier.id == message.id) {
                return Err(invalid("Give each request in a batch an id of its own."));
            }
            messages.push(message);
        }
        Ok(Self { messages, is_batch: true })
    }

    pub fn lone_id(&self) -> Option<&Value> {
        self.messages.first().filter(|_| !self.is_batch)?.id.as_ref()
    }
}

impl Message {
    fn read(value: &Value, json: Bytes) -> Result<Self, Failure> {
        if !value.is_object() {
            return Err(invalid("Expected a JSON-RPC message, which is an object."));
        }
        refuse_lookalikes(value, &["id", "method", "params"])?;
        let method = match value.get("method") {
            None => None,
            Some(Value::String(method)) if !method.contains(char::is_control) => Some(method.as_str()),
            Some(_) => return Err(invalid("Expected the method as plain text.")),
        };
        if method.is_some_and(|method| looks_like(method, CALL)) {
            return Err(invalid(format!("Spell the method exactly {CALL}.")));
        }
        let id = method.and(value.get("id")).filter(|id| !id.is_null());
        if id.is_some_and(|id| !is_token(id)) {
            return Err(invalid("Expected the id as a string or a number."));
        }
        let params = &value["params"];
        let name = match method {
            Some(CALL | "prompts/get") => params["name"].as_str(),
            Some("resources/read") => params["uri"].as_str(),
            _ => None,
        };
        let cancels = params.get("requestId").filter(|_| method == Some("notifications/cancelled"));
        Ok(Self {
            json,
            call: (method == Some(CALL)).then(|| Call::read(params)).transpose()?,
            method: method.map(str::to_owned),
            id: id.cloned(),
            name: name.map(str::to_owned),
            cancels: cancels.filter(|id| is_token(id)).cloned(),
        })
    }
}

impl Call {
    fn read(params: &Value) -> Result<Self, Failure> {
        refuse_lookalikes(params, &["name", "arguments", "requestState"])?;
        let (arguments, meta) = (&params["arguments"], &params["_meta"]);
        if !params["name"].is_string() || !(arguments.is_object() || arguments.is_null()) {
            let why = "A call takes the tool's name as text, and its arguments as an object.";
            return Err(Failure::bad_request(INVALID_PARAMS, why));
        }
        let state = params["requestState"].as_str().or(params["inputResponses"].is_object().then_some(""));
        Ok(Self {
            arguments: Arguments::new(arguments),
            progress_token: meta.get("progressToken").filter(|token| is_token(token)).cloned(),
            continues: state.map(str::to_owned),
            names_revision: meta.get("io.modelcontextprotocol/protocolVersion").is_some(),
        })
    }
}

fn is_token(value: &Value) -> bool {
    value.is_string() || value.is_number()
}

/// Go's and .NET's parsers, among others, ignore the case of a member's name.
fn refuse_lookalikes(object: &Value, names: &[&str]) -> Result<(), Failure> {
    let mut keys = object.as_object().into_iter().flat_map(|members| members.keys());
    match keys.find_map(|key| names.iter().find(|name| looks_like(key, name))) {
        Some(name) => Err(invalid(format!("Spell the member {name} exactly so, and send it once."))),
        None => Ok(()),
    }
}

/// Through upper case, which makes `ſ` an `S` as Go does. A parser in C stops at a NUL.
fn looks_like(text: &str, name: &str) -> bool {
    let read = text.trim().chars().take_while(|c| *c != '\0').flat_map(char::to_uppercase);
    text != name && read.eq(name.chars().map(|c| c.to_ascii_uppercase()))
}

fn invalid(why: impl Into<String>) -> Failure {
    Failure::bad_request(INVALID_REQUEST, why)
}
