//! What is kept of each decision. Arguments are not part of it.

use uuid::Uuid;

use crate::{
    AgentId, Ask, Caller, Code, Decision, Email, LimitId, LimitKind, LimitMet, ModelName, Request, SessionId,
    Source, Stage, TenantId, Tool, Unit, Verdict,
};

#[derive(Clone, Debug)]
pub struct CallRecord {
    pub id: Uuid,
    pub facts: CallFacts,
    /// The count and size of the limit that refused the call.
    pub count: Option<(i64, i64)>,
    /// Its place among the records of its batch.
    pub place: i64,
    /// A short digest that the checkpoints of one action share.
    pub context: i64,
    pub in_reply: bool,
    /// The observing limits that would have refused it.
    pub observed: Vec<LimitMet>,
}

/// Refusals that agree in all of this may share one record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallFacts {
    pub agent: AgentId,
    pub key_id: Uuid,
    pub person: Option<Email>,
    pub tenant: Option<TenantId>,
    pub session: Option<SessionId>,
    pub called: Called,
    pub stage: Stage,
    pub verdict: Verdict,
    pub replayed: bool,
    pub code: Option<Code>,
    /// The limit that refused it.
    pub limit: Option<(LimitId, LimitKind, Source, Unit)>,
    pub approval_id: Option<Uuid>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Called {
    Tool(Tool),
    Model(ModelName),
}

impl Called {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Tool(_) => "tool",
            Self::Model(_) => "model",
        }
    }

    pub fn canonical(&self) -> &str {
        if let Self::Tool(tool) = self { tool.canonical() } else { self.name() }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Tool(tool) => tool.as_str(),
            Self::Model(model) => model.as_str(),
        }
    }
}

impl CallRecord {
    pub(crate) fn of(caller: &Caller, request: &Request, decision: &Decision) -> Self {
        let (called, stage) = match &request.ask {
            Ask::Tool(call) => (Called::Tool(call.tool.clone()), call.stage),
            Ask::Model(request) => (Called::Model(request.model.clone()), Stage::Run),
        };
        let refusing = decision.limit.as_ref().filter(|_| !decision.is_allowed());
        let facts = CallFacts {
            agent: caller.agent.clone(),
            key_id: caller.key_id,
            person: caller.person.clone(),
            tenant: decision.tenant.clone(),
            // Without it a flood of new ones shares one record.
            session: request.session.clone().filter(|_| decision.code != Some(Code::CreationRateLimit)),
            called,
            stage,
            verdict: decision.decision,
            replayed: decision.replayed,
            code: decision.code,
            limit: refusing.map(|limit| (limit.id.clone(), limit.kind, limit.source, limit.unit)),
            approval_id: decision.approval.as_ref().map(|approval| approval.id),
        };
        let in_reply = matches!(&request.ask, Ask::Tool(call) if call.in_reply);
        Self {
            id: decision.id,
            place: 0,
            context: 0,
            in_reply,
            facts,
            count: refusing.map(|limit| (limit.used, limit.limit)),
            observed: decision.observed.clone(),
        }
    }
}
