//! A person approves or denies a held call.

use uuid::Uuid;

use super::Checks;
use crate::ledger::Ledger;
use crate::{Answer, Approval, ApprovalStatus, Policy, Unanswerable, held_call};

/// Approving while a stopping cap is used up ends the call as [`ApprovalStatus::Blocked`].
pub fn answer(
    policy: &Policy,
    id: Uuid,
    answer: &Answer,
    ledger: &mut Ledger,
) -> Result<Approval, Unanswerable> {
    let held = ledger.approval(id).filter(|held| answer.by.may_see(held)).ok_or(Unanswerable::Unknown)?;
    if held.status != ApprovalStatus::Pending {
        return Err(Unanswerable::Settled(Box::new(held)));
    }
    if !answer.by.may_decide(&held) {
        return Err(Unanswerable::NotTheirs);
    }
    let mut approval = Approval {
        status: ApprovalStatus::Denied,
        decided_by: Some(answer.by.email.clone()),
        decided_at: Some(ledger.now),
        note: answer.note.clone().filter(|note| !note.as_str().is_empty()),
        ..held
    };
    if answer.approve {
        let agent = policy.agents.get(&approval.agent).ok_or(Unanswerable::Unknown)?;
        let mut caps = Checks::default();
        caps.add_caps(
            policy,
            agent,
            (&approval.tool, &approval.paid_as, policy.version),
            approval.session_id.as_ref(),
            ledger,
        );
        approval.stopped_by = caps.refusal(id, ledger.now).and_then(|refusal| refusal.limit);
        approval.status =
            if approval.stopped_by.is_some() { ApprovalStatus::Blocked } else { ApprovalStatus::Approved };
        approval.approved_by.push(answer.by.toward(&approval.agent));
        approval.expires_at = ledger.now + held_call::TIME_TO_COLLECT;
    }
    held_call::save(ledger, approval.clone(), None);
    Ok(approval)
}
