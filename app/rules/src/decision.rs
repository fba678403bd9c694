//! What an agent is told.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{LimitId, LimitMet, Meter, TenantId, word_enum};

word_enum!(Verdict { Allow = "allow", Block = "block", Ask = "ask" });

word_enum!(
    /// Why a request may not go ahead.
    Code {
        CallCapExceeded = "CALL_CAP_EXCEEDED",
        CallCapAsk = "CALL_CAP_ASK",
        Held = "HELD",
        ApprovalDenied = "APPROVAL_DENIED",
        ApprovalExpired = "APPROVAL_EXPIRED",
        ApprovalUsed = "APPROVAL_USED",
        TooManyPending = "TOO_MANY_PENDING",
        TooLargeToHold = "TOO_LARGE_TO_HOLD",
        TooManyTools = "TOO_MANY_TOOLS",
        SessionRequired = "SESSION_REQUIRED",
        PersonRequired = "PERSON_REQUIRED",
        AgentPaused = "AGENT_PAUSED",
        TenantMismatch = "TENANT_MISMATCH",
        CallMismatch = "CALL_MISMATCH",
        AgentRateLimit = "AGENT_RATE_LIMIT",
        KeyRateLimit = "KEY_RATE_LIMIT",
        UserRateLimit = "USER_RATE_LIMIT",
        BudgetExceeded = "BUDGET_EXCEEDED",
        ModelPriceUnknown = "MODEL_PRICE_UNKNOWN",
        TenantRateLimit = "TENANT_RATE_LIMIT",
        TenantQuotaExceeded = "TENANT_QUOTA_EXCEEDED",
        CreationRateLimit = "CREATION_RATE_LIMIT",
    }
);

impl Code {
    pub fn verdict(self) -> Verdict {
        if matches!(self, Self::CallCapAsk | Self::Held) { Verdict::Ask } else { Verdict::Block }
    }

    pub fn http_status(self) -> u16 {
        match self {
            Self::CallMismatch => 409,
            Self::AgentRateLimit | Self::KeyRateLimit | Self::UserRateLimit | Self::CreationRateLimit => 429,
            Self::BudgetExceeded | Self::TenantRateLimit | Self::TenantQuotaExceeded => 429,
            _ => 403,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Decision {
    pub decision: Verdict,
    pub id: Uuid,
    pub code: Option<Code>,
    /// What happened and when to try again, in words for a model.
    pub message: String,
    pub limit_id: Option<LimitId>,
    pub approval: Option<ApprovalLink>,
    /// Caps per conversation that could not count this call, since it names none.
    pub uncounted: Vec<LimitId>,
    /// The observing limits that would have refused this request, which is allowed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observed: Vec<LimitMet>,
    pub degraded: bool,
    pub replayed: bool,
    /// When the limit that refused has room again. Absent if waiting will not help.
    pub retry_after_seconds: Option<i64>,
    /// The limit that refused, or else the enforcing one with least room left.
    #[serde(skip)]
    pub limit: Option<Meter>,
    /// The tenant that the request acted for.
    #[serde(skip)]
    pub tenant: Option<TenantId>,
    /// How many times the call has gone on after stopping for input, this one included.
    #[serde(skip)]
    pub round: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ApprovalLink {
    pub id: Uuid,
    /// A path, until [`Decision::link_to`] names the console.
    pub url: String,
    pub expires_at: DateTime<Utc>,
}

impl Decision {
    pub(crate) fn allow(id: Uuid) -> Self {
        Self {
            decision: Verdict::Allow,
            id,
            code: None,
            message: "Allowed.".into(),
            limit_id: None,
            approval: None,
            uncounted: Vec::new(),
            observed: Vec::new(),
            degraded: false,
            replayed: false,
            retry_after_seconds: None,
            limit: None,
            tenant: None,
            round: 0,
        }
    }

    pub(crate) fn refuse(id: Uuid, code: Code, message: impl Into<String>) -> Self {
        Self { decision: code.verdict(), code: Some(code), message: message.into(), ..Self::allow(id) }
    }

    pub(crate) fn by_limit(self, limit: Option<Meter>) -> Self {
        Self { limit_id: limit.as_ref().map(|limit| limit.id.clone()), limit, ..self }
    }

    pub fn is_allowed(&self) -> bool {
        self.decision == Verdict::Allow
    }

    /// Makes the approval's link whole, given the console's public URL.
    pub fn link_to(&mut self, console_url: &str) {
        if let Some(approval) = &mut self.approval {
            approval.url.insert_str(0, console_url.trim_end_matches('/'));
        }
    }
}
