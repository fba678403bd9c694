use capstan_rules::{AgentId, Email, Meter, TenantId};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Agent {
    pub id: AgentId,
    pub name: String,
    pub owners: Vec<Email>,
    /// The tenants that it may act for. Null is any; an empty list makes it an internal agent.
    pub tenants: Option<Vec<TenantId>>,
    /// Whether its keys must name a person.
    pub require_person: bool,
    pub paused: Option<Pause>,
    pub created_at: DateTime<Utc>,
    /// Whether the reader may change its limits and keys, and pause it.
    pub can_edit: bool,
    /// Whether the reader may lift its pause.
    pub can_resume: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Pause {
    pub by: Email,
    /// An admin's pause is lifted only by an admin.
    pub by_admin: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NewAgent {
    pub id: String,
    /// The id, if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default)]
    pub owners: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenants: Option<Vec<String>>,
    #[serde(default)]
    pub require_person: bool,
}

/// What an admin sets for an agent. Absent fields stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AgentSettings {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub owners: Vec<String>,
    /// Null is any tenant; an empty list is none.
    pub tenants: Option<Vec<String>>,
    #[serde(default)]
    pub require_person: bool,
}

/// A row of the list of agents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AgentSummary {
    #[serde(flatten)]
    pub agent: Agent,
    /// The limit nearest to full.
    pub fullest: Option<Meter>,
    /// The last 24 hours, by the hour.
    pub traffic: Traffic,
}

/// Requests in equal steps of time, oldest first. The last step holds the present.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Traffic {
    pub from: DateTime<Utc>,
    pub step_seconds: u32,
    pub ran: Vec<u64>,
    pub stopped: Vec<u64>,
}

impl Traffic {
    pub fn total(&self) -> u64 {
        self.ran.iter().chain(&self.stopped).sum()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AgentOrder {
    #[default]
    Name,
    /// Nearest to a limit first.
    Fullest,
    /// Most requests in the last 24 hours first.
    Busiest,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct AgentQuery {
    /// Text to find in the id, the name or an owner's email.
    pub search: Option<String>,
    #[cfg_attr(feature = "openapi", param(inline))]
    pub sort: AgentOrder,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}
