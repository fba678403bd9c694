use capstan_rules::Approval;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HeldCall {
    #[serde(flatten)]
    pub approval: Approval,
    pub agent_name: String,
    /// An approval covers exactly these.
    pub arguments: Value,
    /// They were kept for as long as retention allows, and `arguments` is null.
    #[serde(default)]
    pub arguments_deleted: bool,
    /// Whether the reader may approve or deny it now.
    pub can_decide: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HeldCallDetail {
    #[serde(flatten)]
    pub call: HeldCall,
    /// The latest calls before it in its conversation, oldest first.
    pub earlier: Vec<EarlierCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EarlierCall {
    pub at: DateTime<Utc>,
    /// The tool or model.
    pub name: String,
    pub decision: capstan_rules::Verdict,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalQuery {
    /// One status, such as `pending`, or `decided` for all the others.
    pub status: Option<String>,
    /// Only this agent's calls.
    pub agent: Option<String>,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AnswerNote {
    /// A denial's note reaches the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// What an agent may know of one of its held calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ApprovalState {
    pub id: uuid::Uuid,
    pub status: capstan_rules::ApprovalStatus,
    pub expires_at: DateTime<Utc>,
    pub note: Option<capstan_rules::Note>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SeveralCalls {
    /// Up to 100.
    pub ids: Vec<String>,
    /// Goes with each answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// What came of answering one call among several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AnswerResult {
    pub id: String,
    /// Null if the answer was taken, or else what answering it alone would have got.
    pub problem: Option<crate::Problem>,
}

/// Enough to announce held calls, and none of their arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub count: u64,
    /// The newest that the reader may decide.
    pub newest: Option<WaitingCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitingCall {
    pub id: uuid::Uuid,
    pub agent: String,
    pub tool: String,
}
