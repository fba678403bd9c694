//! Decisions. Each is a function from the policy and the ledger to a reply and its effects.

mod announce;
mod answer;
mod check;
mod checks;
pub mod gate;
mod model_request;
pub mod outage;
mod quota_check;
pub mod reset;
mod settle;
mod span;
mod tool_call;

use uuid::Uuid;

pub(crate) use self::announce::Told;
pub use self::answer::answer;
pub(crate) use self::check::{About, Check};
pub(crate) use self::checks::Checks;
pub(crate) use self::model_request::Reservation;
pub use self::quota_check::{check_quota, check_tenant_quota};
pub(crate) use self::settle::correct_counts;
pub use self::settle::{report, settle};
pub(crate) use self::span::SpanState;
pub use self::span::{Span, report_span};
pub(crate) use self::tool_call::Call;
use crate::conversation::{self, Conversation};
use crate::creation;
use crate::ledger::Ledger;
use crate::tally::Traffic;
use crate::{Agent, Ask, CallRecord, Caller, Code, Decision, Policy, Request, SessionId, TenantId, Verdict};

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
    let name = match &request.ask {
        Ask::Tool(call) => call.tool.canonical(),
        Ask::Model(request) => request.model.as_str(),
    };
    // A record of this refusal would itself keep the name.
    if let Err(kind) = creation::admit_name(ledger, caller, name) {
        return kind.decision(id);
    }
    let mut context = 0;
    let decision = admit(agent, caller, request.tenant.as_ref(), id, ledger, |tenant, ledger| {
        let asker = Asker { id, policy, agent, caller, tenant, session: request.session.as_ref() };
        match &request.ask {
            Ask::Tool(call) => {
                let call = Call::new(asker, call);
                context = call.short_context();
                tool_call::decide(&call, ledger)
            }
            Ask::Model(model) => model_request::decide(&asker, model, ledger),
        }
    });
    if let Some(tenant) = &decision.tenant {
        ledger.saw_tenant(tenant);
    }
    if let Some(session) = &request.session {
        Conversation::touch(ledger, conversation::key(&agent.id, session));
    }
    if decision.decision == Verdict::Block {
        let limit = decision.limit.as_ref().map(|limit| limit.tally_item()).unwrap_or_default();
        ledger.tally(Traffic::Stopped.scope(&agent.id), limit, 1);
    }
    for limit in &decision.observed {
        ledger.tally(Traffic::Observed.scope(&agent.id), limit.tally_item(), 1);
    }
    ledger.record(CallRecord { context, ..CallRecord::of(caller, request, &decision) });
    decision
}

/// Notes that an allowed call, in its [`Decision::round`], stopped for input and gave its caller `state`.
/// One request may then continue it.
pub fn expect_input(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    request: &Request,
    (state, round): (&str, u8),
    ledger: &mut Ledger,
) {
    if let (Ask::Tool(call), Ok(tenant)) = (&request.ask, agent.tenant_for(caller, request.tenant.as_ref())) {
        let (tenant, session) = (tenant.as_ref(), request.session.as_ref());
        let asker = Asker { id: Uuid::nil(), policy, agent, caller, tenant, session };
        crate::continuation::open(ledger, &Call::new(asker, call), state, round);
    }
}

/// What the key and its agent's settings decide before any limit does.
fn admit(
    agent: &Agent,
    caller: &Caller,
    named: Option<&TenantId>,
    id: Uuid,
    ledger: &mut Ledger,
    by_limits: impl FnOnce(Option<&TenantId>, &mut Ledger) -> Decision,
) -> Decision {
    if let Err(kind) = creation::admit_tenant(ledger, agent, caller, named) {
        return kind.decision(id);
    }
    let tenant = match agent.tenant_for(caller, named) {
        Ok(tenant) => tenant,
        Err(why) => return Decision::refuse(id, Code::TenantMismatch, why),
    };
    let decision = if agent.paused {
        Decision::refuse(
            id,
            Code::AgentPaused,
            "This agent is paused. Nothing runs until a person resumes it.",
        )
    } else if agent.lacks_person(caller) {
        Decision::refuse(
            id,
            Code::PersonRequired,
            "This agent's keys must name a person, and this one does not.",
        )
    } else {
        by_limits(tenant.as_ref(), ledger)
    };
    Decision { tenant, ..decision }
}
