//! A held call, and who may answer it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    AgentId, ApprovalLink, Approvers, Email, Meter, Note, SessionId, TenantId, Time, Tool, word_enum,
};

word_enum!(ApprovalStatus {
    Pending = "pending",
    /// Waiting for the agent to collect it.
    Approved = "approved",
    /// Approved, collected and run.
    Released = "released",
    Denied = "denied",
    /// Approved, but a stopping limit was used up.
    Blocked = "blocked",
    /// Nobody answered in time.
    Expired = "expired",
    /// Approved, but the agent never came back for it.
    Uncollected = "uncollected",
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Approval {
    pub id: Uuid,
    pub status: ApprovalStatus,
    pub agent: AgentId,
    pub person: Option<Email>,
    pub tenant: Option<TenantId>,
    pub session_id: Option<SessionId>,
    pub tool: Tool,
    pub reasons: Vec<HoldReason>,
    pub created_at: DateTime<Utc>,
    /// The deadline for an answer, or once approved, for collection.
    pub expires_at: DateTime<Utc>,
    pub decided_by: Option<Email>,
    pub decided_at: Option<DateTime<Utc>>,
    pub note: Option<Note>,
    /// The limit that ended it as blocked.
    pub stopped_by: Option<Meter>,
    /// Everyone who has approved it. Limits with different approvers need more than one.
    pub approved_by: Vec<Approver>,
    /// A digest of the call, which an approval covers exactly.
    pub fingerprint: String,
    /// Names under which the same action has already taken slots.
    pub paid_as: Vec<Tool>,
}

impl Approval {
    /// With any deadline that has passed applied to its status.
    pub fn as_of(mut self, now: Time) -> Self {
        self.status = match self.status {
            ApprovalStatus::Pending if now >= self.expires_at => ApprovalStatus::Expired,
            ApprovalStatus::Approved if now >= self.expires_at => ApprovalStatus::Uncollected,
            status => status,
        };
        self
    }

    /// People who see it by name: those whom a cap lists, and those who have answered it.
    pub fn named_people(&self) -> impl Iterator<Item = &Email> {
        let listed = self.reasons.iter().flat_map(|reason| match &reason.approvers {
            Some(Approvers::People(people)) => people.as_slice(),
            _ => &[],
        });
        listed.chain(self.approved_by.iter().map(|approver| &approver.email))
    }

    pub(crate) fn link(&self) -> ApprovalLink {
        ApprovalLink { id: self.id, url: format!("/approvals/{}", self.id), expires_at: self.expires_at }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HoldReason {
    /// The cap as a sentence, or the caller's own words.
    pub text: String,
    /// The asking cap and its count when the call was held. Absent when the caller asked for the hold.
    pub limit: Option<Meter>,
    /// Absent means the agent's owners.
    pub approvers: Option<Approvers>,
}

/// A person's standing toward one agent at the moment that they approved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Approver {
    pub email: Email,
    pub is_admin: bool,
    pub is_owner: bool,
}

impl Approver {
    pub(crate) fn may_answer(&self, reason: &HoldReason) -> bool {
        self.is_admin
            || match &reason.approvers {
                None => self.is_owner,
                Some(Approvers::Admins) => false,
                Some(Approvers::People(people)) => people.contains(&self.email),
            }
    }
}

/// A person looking at the inbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decider {
    pub email: Email,
    pub is_admin: bool,
    /// Empty for a viewer.
    pub owned_agents: Vec<AgentId>,
}

impl Decider {
    pub(crate) fn toward(&self, agent: &AgentId) -> Approver {
        Approver {
            email: self.email.clone(),
            is_admin: self.is_admin,
            is_owner: self.owned_agents.contains(agent),
        }
    }

    pub fn may_see(&self, approval: &Approval) -> bool {
        self.is_admin
            || self.owned_agents.contains(&approval.agent)
            || approval.named_people().any(|email| *email == self.email)
    }

    pub fn may_decide(&self, approval: &Approval) -> bool {
        let approver = self.toward(&approval.agent);
        approval.reasons.iter().any(|reason| approver.may_answer(reason))
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub by: Decider,
    pub approve: bool,
    pub note: Option<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanswerable {
    /// There is no such held call, or none that this person may see.
    Unknown,
    /// They may see it, but its limits name other approvers.
    NotTheirs,
    /// It is no longer pending; the approval says what became of it, and who decided.
    Settled(Box<Approval>),
}
