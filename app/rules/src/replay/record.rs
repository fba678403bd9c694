//! What goes into a replay, and what comes out.

use uuid::Uuid;

use crate::{Caller, ModelName, SessionId, Stage, Time, Tool, Usage};

#[derive(Clone, Debug)]
pub struct Record {
    /// When the request was made.
    pub at: Time,
    /// Orders what happened at one time.
    pub seq: i64,
    /// The decision's. Nil for usage that no decision reserved.
    pub id: Uuid,
    pub caller: Caller,
    pub session: Option<SessionId>,
    /// How many alike it stands for.
    pub times: i64,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A tool call, as a cap sees it. The checkpoints of one action share a `context`.
    Call { tool: Tool, stage: Stage, context: i64 },
    /// Any request, as a rate sees it.
    Request,
    /// A model request, with its stated worst case.
    Reserved { model: ModelName, tokens: Usage },
    /// Tokens that were used, or if negative given back, as of `entered_at`.
    Settled { model: ModelName, tokens: Usage, entered_at: Time },
}

/// What the draft made of a record that it met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub ran: i64,
    pub stopped: i64,
    /// It ran, and a cap per conversation could not count it.
    pub uncounted: bool,
}

pub trait Audience {
    fn hear(&mut self, record: &Record, outcome: Outcome);
}
