//! A tool call's way through repeat, credit, approval and caps.

use std::ops::Deref;

use super::{Asker, Checks};
use crate::arguments::hash_part;
use crate::conversation::{self, Conversation};
use crate::creation::{self, Novelty};
use crate::credit::{self, Credit};
use crate::ledger::Ledger;
use crate::repeat::{self, Seen};
use crate::tally::{self, Traffic};
use crate::words::grouped;
use crate::{
    Approval, ApprovalStatus, Approver, Code, Decision, HoldReason, ToolCall, continuation, held_call,
};

pub(crate) struct Call<'a> {
    asker: Asker<'a>,
    pub asked: &'a ToolCall,
    /// A digest of all that makes two calls the same, but for the tool.
    pub context: String,
}

impl<'a> Deref for Call<'a> {
    type Target = Asker<'a>;

    fn deref(&self) -> &Asker<'a> {
        &self.asker
    }
}

impl<'a> Call<'a> {
    pub fn new(asker: Asker<'a>, asked: &'a ToolCall) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in [
            Some(asker.agent.id.as_str()),
            asker.caller.person.as_ref().map(|person| person.as_str()),
            asker.tenant.map(|tenant| tenant.as_str()),
            asker.session.map(|session| session.as_str()),
        ] {
            hash_part(&mut hasher, b's', part.unwrap_or_default().as_bytes());
        }
        let context = hasher.update(asked.arguments.digest()).finalize().to_string();
        Self { asker, asked, context }
    }

    /// Enough of its context for a record to tell one action from those around it.
    pub fn short_context(&self) -> i64 {
        self.context.get(..12).and_then(|digits| i64::from_str_radix(digits, 16).ok()).unwrap_or(0)
    }

    /// Equal for the same call, and for no other.
    pub fn fingerprint(&self) -> String {
        blake3::Hasher::new()
            .update(self.context.as_bytes())
            .update(self.asked.tool.canonical().as_bytes())
            .finalize()
            .to_string()
    }
}

pub(super) fn decide(call: &Call, ledger: &mut Ledger) -> Decision {
    let mut checks =
        if call.asked.in_reply { Checks::default() } else { Checks::for_any_request(call, ledger) };
    match repeat::look_up(ledger, call) {
        Seen::New => {}
        Seen::Again(earlier) => {
            return again(call, checks, ledger, |ledger| repeat::note(ledger, call, Some(earlier)));
        }
        Seen::OnAnotherCall => {
            return Decision::refuse(
                call.id,
                Code::CallMismatch,
                "That call_id was just used for a different call.",
            );
        }
    }

    if let Some(round) = continuation::find(ledger, call) {
        let decision = again(call, checks, ledger, |ledger| continuation::spend(ledger, call));
        return if decision.is_allowed() { Decision { round, ..decision } } else { decision };
    }

    let credit = credit::find(ledger, call);
    let Credit { paid_as, paid_at, mut approved_by, .. } = credit.clone().unwrap_or_default();
    checks.add_caps(call.policy, call.agent, (&call.asked.tool, &paid_as, paid_at), call.session, ledger);

    let found = match held_call::find(ledger, call) {
        Ok(found) => found,
        Err(mismatch) => return *mismatch,
    };
    // An action that has paid its way is not held up by the approval that released it, nor by one that a
    // twin with no credit has open. A denial stops them all.
    let has_paid = credit.is_some() && unanswered(call, &checks, &approved_by).is_empty();
    let is_beside_the_point = |approval: &Approval| match approval.status {
        ApprovalStatus::Released => true,
        ApprovalStatus::Pending | ApprovalStatus::Approved => {
            approval.paid_as.is_empty() && call.asked.approval_id.is_none()
        }
        _ => false,
    };
    let approval = found.filter(|approval| !(has_paid && is_beside_the_point(approval)));
    if let Some(ended) = approval.as_ref().and_then(|approval| held_call::ended(call.id, approval)) {
        return ended;
    }

    if let Some(refusal) = checks.refuse(call.id, ledger) {
        let approved = approval.filter(|approval| approval.status == ApprovalStatus::Approved);
        if let Some(approved) = approved.filter(|_| refusal.code == Some(Code::CallCapExceeded)) {
            let blocked =
                Approval { status: ApprovalStatus::Blocked, stopped_by: refusal.limit.clone(), ..approved };
            held_call::save(ledger, blocked, None);
        }
        return refusal;
    }

    match &approval {
        Some(pending) if pending.status == ApprovalStatus::Pending => {
            return held_call::waiting(call.id, pending);
        }
        Some(approved) => approved_by.extend_from_slice(&approved.approved_by),
        None => {}
    }
    let reasons = unanswered(call, &checks, &approved_by);
    if !reasons.is_empty() {
        return held_call::hold(ledger, call, reasons, &paid_as, approval);
    }

    if let Some(item) = tally::call_item(&call.asked.tool, &paid_as)
        && let Err(refusal) = record(call, item, &checks, ledger)
    {
        return *refusal;
    }
    credit::pass(ledger, call, credit, approved_by);
    repeat::note(ledger, call, None);
    let mut decision = checks.take(call.id, ledger);
    if let Some(approved) = approval {
        decision.approval = Some(approved.link());
        decision.message.extend(approved.note.iter().map(|note| format!(" The approver's note: {note}")));
        held_call::save(ledger, Approval { status: ApprovalStatus::Released, ..approved }, None);
    }
    decision
}

/// A repeat or a continuation of a call that was allowed. It meets rate limits again, and no caps.
fn again(call: &Call, checks: Checks, ledger: &mut Ledger, use_up: impl FnOnce(&mut Ledger)) -> Decision {
    checks.refuse(call.id, ledger).unwrap_or_else(|| {
        use_up(ledger);
        Decision { replayed: true, ..checks.take(call.id, ledger) }
    })
}

/// The reasons to hold the call that none of its approvers may answer.
fn unanswered(call: &Call, checks: &Checks, approved_by: &[Approver]) -> Vec<HoldReason> {
    let callers =
        call.asked.hold.iter().map(|why| HoldReason { text: why.to_string(), limit: None, approvers: None });
    let is_open = |reason: &HoldReason| !approved_by.iter().any(|approver| approver.may_answer(reason));
    checks.asks().chain(callers).filter(is_open).collect()
}

/// Enters a call that runs in its conversation and the tallies.
fn record(call: &Call, item: String, checks: &Checks, ledger: &mut Ledger) -> Result<(), Box<Decision>> {
    if let Some(session) = call.session {
        let key = conversation::key(&call.agent.id, session);
        match Conversation::read(ledger, &key) {
            Some(conversation) if conversation.has_room_for(&item) => {}
            Some(_) => {
                let most = grouped(conversation::MAX_TOOLS as i64);
                let message = format!("One conversation may use at most {most} different tools.");
                return Err(Decision::refuse(call.id, Code::TooManyTools, message).into());
            }
            None => creation::admit(ledger, call.caller, Novelty::Conversation)
                .map_err(|kind| kind.decision(call.id))?,
        }
        Conversation::count(ledger, key, item.clone());
    }
    for limit in checks.uncounted() {
        ledger.tally(Traffic::Uncounted.scope(&call.agent.id), limit.tally_item(), 1);
    }
    ledger.tally(Traffic::Calls.scope(&call.agent.id), item, 1);
    Ok(())
}
