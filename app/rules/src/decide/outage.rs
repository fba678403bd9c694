//! What is answered while the store cannot be reached. `None` means that there is no answer.
//!
//! Where every limit that matches fails open or only observes, the real rules run on empty counts. So whatever
//! needs no count still holds: a pause, a tenant that is not the key's, a limit of 0.

use uuid::Uuid;

use crate::ledger::Ledger;
use crate::memory::Memory;
use crate::{
    Agent, Ask, Caller, Code, Decision, Dimension, Per, Policy, QuotaCheck, Request, TenantId, Time, Verdict,
    tenant,
};

pub fn authorize(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    request: &Request,
    id: Uuid,
    now: Time,
) -> Option<Decision> {
    let (limits_fail_open, dimensions): (_, &[_]) = match &request.ask {
        Ask::Tool(call) => {
            let caps_do = policy
                .caps(agent)
                .all(|(_, cap)| cap.fail_open || cap.mode.observes() || !cap.target.matches(&call.tool));
            let dimensions: &[_] = if call.in_reply { &[] } else { &[Dimension::Qps] };
            (caps_do && call.hold.is_none() && call.approval_id.is_none(), dimensions)
        }
        Ask::Model(_) => {
            let applies = |per| per != Per::Person || caller.person.is_some();
            let budgets_do = policy
                .budgets(agent)
                .all(|(_, budget)| budget.fail_open || budget.mode.observes() || !applies(budget.per));
            (budgets_do, &[Dimension::Qps, Dimension::Tokens, Dimension::Cost, Dimension::Queries])
        }
    };
    let decision =
        Memory::default().run(now, |ledger| super::authorize(policy, agent, caller, request, id, ledger));
    let may_pass = limits_fail_open && quotas_fail_open(policy, decision.tenant.as_ref(), dimensions);
    degraded(decision, may_pass)
}

/// `rules` runs [`super::check_quota`] or [`super::check_tenant_quota`], unless it fails first.
pub fn check_quota<E>(
    policy: &Policy,
    check: &QuotaCheck,
    now: Time,
    rules: impl FnMut(&mut Ledger) -> Result<Decision, E>,
) -> Result<Option<Decision>, E> {
    let decision = Memory::default().run(now, rules)?;
    // Storage given back and not recorded would be lost for good, so its sender must try again.
    let may_pass =
        check.amount >= 0 && quotas_fail_open(policy, decision.tenant.as_ref(), check.dimension.as_slice());
    Ok(degraded(decision, may_pass))
}

/// Nobody can be asked in an outage, so a call that would be held has no answer.
fn degraded(decision: Decision, may_pass: bool) -> Option<Decision> {
    let is_turned_away =
        matches!(decision.code, Some(Code::AgentPaused | Code::PersonRequired | Code::TenantMismatch));
    let is_answer = is_turned_away || (may_pass && decision.decision != Verdict::Ask);
    is_answer.then_some(Decision { degraded: true, limit: None, observed: Vec::new(), ..decision })
}

fn quotas_fail_open(policy: &Policy, id: Option<&TenantId>, dimensions: &[Dimension]) -> bool {
    policy.quotas.fail_open
        || id.is_none_or(|id| !dimensions.iter().any(|&dimension| tenant::is_capped(policy, id, dimension)))
}
