//! Exceptions, and the requests for them.

use capstan_rules::{AgentId, Amount, LimitId, LimitKind, Unit, word_enum};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

word_enum!(ExceptionStatus {
    Pending = "pending",
    Active = "active",
    Declined = "declined",
    Withdrawn = "withdrawn",
    Ended = "ended",
    Expired = "expired",
});

/// One agent's own value for one of the organization's limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Exception {
    pub id: String,
    pub agent_id: AgentId,
    pub agent_name: String,
    pub kind: LimitKind,
    pub limit_id: LimitId,
    pub unit: Unit,
    pub value: Amount,
    /// What holds without it.
    pub org_value: Amount,
    /// "50 calls to stripe/refund an hour, then stop"
    pub words: String,
    pub reason: String,
    /// Null is for good.
    pub expires_at: Option<DateTime<Utc>>,
    pub status: ExceptionStatus,
    /// Null if an admin gave it unasked.
    pub requested_by: Option<String>,
    /// Who last asked, granted, declined, withdrew or ended it, when, and with what note.
    pub changed_by: Option<String>,
    pub changed_at: DateTime<Utc>,
    pub note: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NewException {
    /// `call_cap`, `rate_limit_rpm` or `budget`.
    pub kind: LimitKind,
    /// The id of the organization's cap or budget. The rate needs none.
    pub limit_id: Option<LimitId>,
    pub value: Amount,
    pub reason: String,
    /// Absent is for good.
    pub expires_at: Option<DateTime<Utc>>,
}

/// What is left out is granted as it was asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExceptionGrant {
    pub value: Option<Amount>,
    /// Null is for good.
    pub expires_at: Option<DateTime<Utc>>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExceptionNote {
    /// The agent's owners see it.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct ExceptionQuery {
    pub agent: Option<String>,
    pub status: Option<ExceptionStatus>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Items a page: 100 by default, 500 at most.
    pub limit: Option<u32>,
}
