//! Stands in for the engine: `refund` is always refused, and `pay` unless its arguments are `{"n":1}`.

use std::sync::Arc;

use capstan_contract::Problem;
use capstan_rules::{Ask, Tool};
use parking_lot::Mutex;

pub fn is_capped(tool: &Tool) -> bool {
    matches!(tool.canonical(), "refund" | "pay")
}

#[derive(Default)]
pub struct Gateway {
    pub admin: Engine,
}

#[derive(Default)]
pub struct Engine;

impl Engine {
    pub fn engine(&self) -> &Self {
        self
    }

    pub fn known_policy(&self) -> &Self {
        self
    }

    pub fn may_stop(&self, _agent: &(), tool: &Tool) -> bool {
        is_capped(tool)
    }
}

#[derive(Default)]
pub struct Caller {
    pub agent: (),
}

#[derive(Default)]
pub struct Sender {
    pub caller: Caller,
    pub allowed: Mutex<Vec<(Tool, Arc<str>)>>,
}

impl Sender {
    pub async fn ask(&self, _: &Gateway, ask: Ask, _wait_seconds: i64) -> Result<Decision, Problem> {
        let Ask::Tool(call) = ask else { unreachable!("a reply holds only tool calls") };
        let arguments = call.arguments.json().clone();
        let is_allowed =
            !is_capped(&call.tool) || (call.tool.canonical(), &*arguments) == ("pay", r#"{"n":1}"#);
        self.allowed.lock().extend(is_allowed.then_some((call.tool, arguments)));
        Ok(Decision(is_allowed))
    }
}

pub struct Decision(bool);

impl Decision {
    pub fn is_allowed(&self) -> bool {
        self.0
    }
}

pub fn refusal_sentence(_: &Decision) -> String {
    "It is past its cap.".into()
}
