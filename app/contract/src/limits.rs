//! Limits documents as read back. A `PUT` ignores the read-only fields, so these can be sent as they are.

use capstan_rules::lower_only::Finding;
use capstan_rules::{AgentId, AgentLimits, LimitId, LimitKind, Meter, OrgLimits};
use serde::{Deserialize, Serialize};

use crate::Traffic;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AgentLimitsView {
    #[serde(flatten)]
    pub limits: AgentLimits,
    /// Read-only: the `ETag`, without its quotes.
    pub version: i64,
    /// Read-only: the organization's limits, which apply too, with this agent's exceptions in place.
    pub org: OrgLimits,
    /// Read-only: every limit that applies, with its count.
    pub effective: Vec<Meter>,
    /// Read-only: the agent's limits that the organization has since gone beneath.
    pub superseded: Vec<Finding>,
    /// Read-only: the agent's limits that can never be reached.
    pub warnings: Vec<Finding>,
}

impl AgentLimitsView {
    pub const READ_ONLY: [&str; 5] = ["version", "org", "effective", "superseded", "warnings"];
}

/// What an agent has done in the last 24 hours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AgentActivity {
    /// By the quarter hour.
    pub traffic: Traffic,
    /// The tools it called, busiest first.
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OrgLimitsView {
    #[serde(flatten)]
    pub limits: OrgLimits,
    /// Read-only: the `ETag`, without its quotes.
    pub version: i64,
    /// Read-only: the agents with limits of their own above these. Theirs stay, marked as superseded.
    pub affected_agents: Vec<AffectedAgent>,
    /// Read-only, in the reply to a save: the exceptions that it ended, or left above a tighter limit.
    pub warnings: Vec<String>,
}

impl OrgLimitsView {
    pub const READ_ONLY: [&str; 3] = ["version", "affected_agents", "warnings"];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AffectedAgent {
    pub id: AgentId,
    pub name: String,
    pub superseded: Vec<Finding>,
}

/// How the organization's limits are being used, among the agents that the reader may see.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OrgActivity {
    pub limits: Vec<OrgLimitUse>,
    /// The tools called in the last 24 hours, busiest first.
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OrgLimitUse {
    pub id: LimitId,
    pub kind: LimitKind,
    /// Up to five agents, keys or people, fullest first. Those at zero are left out,
    /// but a budget for the whole organization always has its one count.
    pub fullest: Vec<Holder>,
    /// If it observes, the requests that it would have refused today, or this hour if its window is an hour.
    pub observed: i64,
}

/// An agent, key or person, with its count under one limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Holder {
    /// The agent's name, the key's name, the person's email, or "Organization".
    pub name: String,
    /// The agent, or the key's agent. Null for a person, and for the organization.
    pub agent_id: Option<AgentId>,
    pub meter: Meter,
}
