use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One change, written in the same transaction as the change itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    /// The person's email, or null for the operator at the command line.
    pub actor: Option<String>,
    /// Such as `agent.limits_saved`.
    pub action: String,
    /// The id of what changed.
    pub subject: String,
    pub agent_id: Option<String>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct AuditQuery {
    /// Only entries about this agent.
    pub agent: Option<String>,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}
