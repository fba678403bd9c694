use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::report::Format;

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
    /// Where the change was made, such as "Limits of support".
    pub about: String,
    /// What the actor did, such as "lowered stripe/refund from 20 to 10 an hour".
    pub words: String,
    pub changes: Vec<Change>,
    /// The versions that the reader may put back.
    pub restorable: Vec<Side>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// One setting in words. A side on which it did not exist is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Change {
    pub what: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// A document as it was before an entry's change, or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct RestoreQuery {
    /// Which of the entry's two versions.
    pub to: Side,
}

/// How a restore changes the document as it is today.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Restoration {
    pub changes: Vec<Change>,
    /// The document's version, for `If-Match`.
    pub version: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct AuditQuery {
    /// Only entries about this agent.
    pub agent: Option<String>,
    /// Only this person's changes.
    pub actor: Option<String>,
    /// One action, all that start with a word such as `key`, or `limits` for the limits and quotas.
    pub action: Option<String>,
    /// Part of the actor, the subject or the agent's id.
    pub search: Option<String>,
    /// A time, or a date in the organization's zone.
    pub from: Option<String>,
    /// A time, which is left out, or a date, which is included.
    pub to: Option<String>,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
    #[cfg_attr(feature = "openapi", param(inline))]
    pub format: Format,
}
