//! Holding a call for a person, and what follows: joining, answering, collecting.

use std::sync::Arc;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::decide::Call;
use crate::ledger::{Key, Ledger};
use crate::words::grouped;
use crate::{AgentId, Approval, ApprovalStatus, Code, Decision, HoldReason, TenantId, Time, Tool, notice};

const MAX_PENDING_PER_TENANT: usize = 100;
const MAX_PENDING_PER_AGENT: usize = 1000;
/// A held call's arguments are stored whole.
const MAX_HELD_BYTES: usize = 1 << 20;
const MAX_PENDING_BYTES_PER_AGENT: usize = 64 << 20;
/// A few large calls must not keep ordinary ones from a person.
const ALWAYS_HELD_BYTES: usize = 16 << 10;
pub(crate) const TIME_TO_COLLECT: TimeDelta = TimeDelta::hours(1);
const DENIAL_STANDS: TimeDelta = TimeDelta::minutes(10);

/// An agent's approvals that still bear on a repeat of their call: pending, approved or just denied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Desk(Vec<Open>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Open {
    id: Uuid,
    fingerprint: String,
    tenant: Option<TenantId>,
    pending: bool,
    until: Time,
    /// Of its arguments.
    #[serde(default)]
    bytes: usize,
}

fn desk_key(agent: &AgentId) -> Key {
    Key::new("desk", agent.as_str())
}

fn open_calls<'a>(ledger: &'a Ledger, agent: &AgentId) -> impl Iterator<Item = &'a Open> + use<'a> {
    let now = ledger.now;
    ledger
        .get::<Desk>(&desk_key(agent))
        .into_iter()
        .flat_map(|desk| &desk.0)
        .filter(move |open| now < open.until)
}

/// The approval that a call names, or else the one that the same call has open.
pub(crate) fn find(ledger: &Ledger, call: &Call) -> Result<Option<Approval>, Box<Decision>> {
    let Some(id) = call.asked.approval_id else {
        let mut open = open_calls(ledger, &call.agent.id).peekable();
        let fingerprint = open.peek().map(|_| call.fingerprint());
        let same = open.find(|open| Some(&open.fingerprint) == fingerprint.as_ref());
        return Ok(same.and_then(|open| ledger.approval(open.id)));
    };
    let approval = ledger.approval(id).filter(|approval| approval.fingerprint == call.fingerprint());
    let message =
        "That approval is not for this call. Repeat the held call exactly, with the same arguments.";
    approval.map(Some).ok_or_else(|| Decision::refuse(call.id, Code::CallMismatch, message).into())
}

/// The reply for an approval that will never release its call.
pub(crate) fn ended(id: Uuid, approval: &Approval) -> Option<Decision> {
    let note = approval.note.as_ref().map(|note| format!(" Their note: {note}")).unwrap_or_default();
    let (code, message) = match approval.status {
        ApprovalStatus::Pending | ApprovalStatus::Approved => return None,
        ApprovalStatus::Denied => {
            (Code::ApprovalDenied, format!("A person denied this call. Do not repeat it.{note}"))
        }
        ApprovalStatus::Released => {
            (Code::ApprovalUsed, "That approval has already let its one call run.".into())
        }
        ApprovalStatus::Blocked => (
            Code::CallCapExceeded,
            "A person approved this call, but a limit that stops calls was used up.".into(),
        ),
        ApprovalStatus::Expired => {
            (Code::ApprovalExpired, "Nobody answered in time, so this call did not run.".into())
        }
        ApprovalStatus::Uncollected => {
            (Code::ApprovalExpired, "That approval was not collected in time.".into())
        }
    };
    Some(
        Decision { approval: Some(approval.link()), ..Decision::refuse(id, code, message) }
            .by_limit(approval.stopped_by.clone()),
    )
}

/// The reply for a call that waits.
pub(crate) fn waiting(id: Uuid, approval: &Approval) -> Decision {
    let limit = approval.reasons.iter().find_map(|reason| reason.limit.clone());
    let code = if limit.is_some() { Code::CallCapAsk } else { Code::Held };
    let reasons: Vec<_> = approval.reasons.iter().map(|reason| reason.text.trim_end_matches('.')).collect();
    let message = format!(
        "This call is waiting for a person's approval. {}. Repeat the same call later to get the answer.",
        reasons.join(". ")
    );
    Decision { approval: Some(approval.link()), ..Decision::refuse(id, code, message) }.by_limit(limit)
}

/// Holds a call. One that was approved, but not by someone who may answer `reasons`, keeps its approval.
pub(crate) fn hold(
    ledger: &mut Ledger,
    call: &Call,
    reasons: Vec<HoldReason>,
    paid_as: &[Tool],
    again: Option<Approval>,
) -> Decision {
    let (status, expires_at) = (ApprovalStatus::Pending, ledger.now + call.policy.approval_ttl);
    let (approval, arguments) = match again {
        Some(earlier) => {
            let unanswered = Approval { decided_by: None, decided_at: None, note: None, ..earlier };
            (Approval { status, reasons, expires_at, ..unanswered }, None)
        }
        None => {
            if call.asked.arguments.json().len() > MAX_HELD_BYTES {
                let message = format!(
                    "This call needs a person's approval, but its arguments are over {} MiB, too large to \
                     hold for one. Send it with smaller arguments.",
                    MAX_HELD_BYTES >> 20
                );
                return Decision::refuse(call.id, Code::TooLargeToHold, message);
            }
            if let Some(max) = crowded(ledger, call) {
                let message = format!(
                    "{} calls already wait for a person. Try again once some are answered.",
                    grouped(max as i64)
                );
                return Decision::refuse(call.id, Code::TooManyPending, message);
            }
            if is_too_heavy(ledger, call) {
                let message = format!(
                    "This agent's calls that wait for a person may hold {} MiB of arguments together. Try again \
                     once some are answered.",
                    MAX_PENDING_BYTES_PER_AGENT >> 20
                );
                return Decision::refuse(call.id, Code::TooManyPending, message);
            }
            let approval = Approval {
                id: call.id,
                status,
                agent: call.agent.id.clone(),
                person: call.caller.person.clone(),
                tenant: call.tenant.cloned(),
                session_id: call.session.cloned(),
                tool: call.asked.tool.clone(),
                reasons,
                created_at: ledger.now,
                expires_at,
                decided_by: None,
                decided_at: None,
                note: None,
                stopped_by: None,
                approved_by: Vec::new(),
                fingerprint: call.fingerprint(),
                paid_as: paid_as.to_vec(),
            };
            (approval, Some(call.asked.arguments.json().clone()))
        }
    };
    if ledger.listeners.held_calls {
        notice::announce_held(&approval, ledger);
    }
    let decision = waiting(call.id, &approval);
    save(ledger, approval, arguments);
    decision
}

/// The bound on pending calls that this one would pass.
fn crowded(ledger: &Ledger, call: &Call) -> Option<usize> {
    let pending = || open_calls(ledger, &call.agent.id).filter(|open| open.pending);
    let for_tenant = pending().filter(|open| open.tenant.as_ref() == call.tenant).count();
    [(for_tenant, MAX_PENDING_PER_TENANT), (pending().count(), MAX_PENDING_PER_AGENT)]
        .into_iter()
        .find_map(|(waiting, max)| (waiting >= max).then_some(max))
}

fn is_too_heavy(ledger: &Ledger, call: &Call) -> bool {
    let bytes = call.asked.arguments.json().len();
    let pending = open_calls(ledger, &call.agent.id).filter(|open| open.pending);
    bytes > ALWAYS_HELD_BYTES
        && bytes + pending.map(|open| open.bytes).sum::<usize>() > MAX_PENDING_BYTES_PER_AGENT
}

/// Stores an approval, and keeps its agent's desk in step.
pub(crate) fn save(ledger: &mut Ledger, approval: Approval, arguments: Option<Arc<str>>) {
    let others = open_calls(ledger, &approval.agent).filter(|open| open.id != approval.id);
    let until = match approval.status {
        ApprovalStatus::Pending | ApprovalStatus::Approved => Some(approval.expires_at),
        ApprovalStatus::Denied => Some(ledger.now + DENIAL_STANDS),
        _ => None,
    };
    let earlier = open_calls(ledger, &approval.agent).find(|open| open.id == approval.id);
    let bytes = arguments.as_ref().map(|json| json.len()).or(earlier.map(|open| open.bytes)).unwrap_or(0);
    let this = until.map(|until| Open {
        id: approval.id,
        fingerprint: approval.fingerprint.clone(),
        tenant: approval.tenant.clone(),
        pending: approval.status == ApprovalStatus::Pending,
        until,
        bytes,
    });
    let open: Vec<_> = others.cloned().chain(this).collect();
    let needed_until = open.iter().map(|open| open.until).max().unwrap_or(ledger.now);
    ledger.put(desk_key(&approval.agent), Desk(open), needed_until);
    ledger.put_approval(approval, arguments);
}
