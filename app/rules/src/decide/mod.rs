//! Decisions. Each is a function from the policy and the ledger to a reply and its effects.

mod answer;
mod check;
mod tool_call;

use uuid::Uuid;

pub use self::answer::answer;
pub(crate) use self::check::{Check, Checks};
pub(crate) use self::tool_call::Call;
use crate::conversation::{self, Conversation};
use crate::ledger::Ledger;
use crate::tally::Traffic;
use crate::{
    Agent, Ask, CallRecord, Caller, Code, Decision, ModelRequest, Policy, Request, SessionId, TenantId,
    Verdict,
};

/// Who is asking, and under which policy.
#[derive(Clone, Copy)]
pub(crate) struct Asker<'a> {
    pub id: Uuid,
    pub policy: &'a Policy,
    pub agent: &'a Agent,
    pub caller: &'a Caller,
    pub tenant: Option<&'a TenantId>,
    pub session: Option<&'a SessionId>,
}

/// Decides one request. `id` names the decision, and the approval if the call is held.
pub fn authorize(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    request: &Request,
    id: Uuid,
    ledger: &mut Ledger,
) -> Decision {
    let decision = match agent.tenant_for(caller, request.tenant.as_ref()) {
        Err(why) => Decision::refuse(id, Code::TenantMismatch, why),
        Ok(tenant) => {
            let asker = Asker {
                id,
                policy,
                agent,
                caller,
                tenant: tenant.as_ref(),
                session: request.session.as_ref(),
            };
            let decision = match &request.ask {
                _ if agent.paused => paused(id),
                _ if agent.require_person && caller.person.is_none() => Decision::refuse(
                    id,
                    Code::PersonRequired,
                    "This agent's keys must name a person, and this one does not.",
                ),
                Ask::Tool(call) => tool_call::decide(&Call::new(asker, call), ledger),
                Ask::Model(model) => model_request(&asker, model, ledger),
            };
            Decision { tenant, ..decision }
        }
    };
    if let Some(session) = &request.session {
        Conversation::touch(ledger, conversation::key(&agent.id, session));
    }
    if decision.decision == Verdict::Block {
        let limit = decision.limit.as_ref().map(|limit| limit.tally_item()).unwrap_or_default();
        ledger.tally(Traffic::Stopped.scope(&agent.id), limit, 1);
    }
    ledger.record(CallRecord::of(caller, request, &decision));
    decision
}

fn paused(id: Uuid) -> Decision {
    Decision::refuse(id, Code::AgentPaused, "This agent is paused. Nothing runs until a person resumes it.")
}

fn model_request(asker: &Asker, request: &ModelRequest, ledger: &mut Ledger) -> Decision {
    let checks = Checks::for_any_request(asker, ledger);
    if let Some(refusal) = checks.refusal(asker.id, ledger.now) {
        return refusal;
    }
    ledger.tally(Traffic::Models.scope(&asker.agent.id), request.model.to_string(), 1);
    checks.take(asker.id, ledger)
}
