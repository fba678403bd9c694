//! The live stream, `GET /api/live`: server-sent events, each holding one `LiveEvent` as JSON.

use capstan_rules::{AgentId, Meter};
use serde::{Deserialize, Serialize};

use crate::{GateActivity, OrgLimitUse, TenantPulse, Traffic};

pub const MAX_WATCHED_TENANTS: usize = 100;

/// What a stream carries beside the inbox and the policy version, which it always does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// Send `agent` events for this agent.
    pub agent: Option<String>,
    /// Send `agents` events.
    pub agents: bool,
    /// Keep `agents` events to these agents: their ids, with commas between.
    pub only: Option<String>,
    /// Send `calls` events.
    pub calls: bool,
    /// Send `org` events.
    pub org: bool,
    /// Send `gates` events for the agent in `agent`.
    pub gates: bool,
    /// Send `tenants` events for up to 100 tenants: one id a line, since an id may hold a comma.
    pub tenants: Option<String>,
}

/// Each kind is sent when the stream opens, and again whenever it changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum LiveEvent {
    /// The calls, and for an admin the requests for exceptions, that wait for the reader.
    /// `revision` changes whenever that set does.
    Inbox {
        waiting: u64,
        revision: String,
    },
    /// `version` changes whenever limits, agents, keys or pauses do.
    Policy {
        version: i64,
        /// Rises when an exception, or a request for one, expires. That makes no new version.
        expired: i64,
    },
    /// `revision` changes whenever anything is decided or reported, for any agent.
    Calls {
        revision: i64,
    },
    /// One agent's meters, and its last 24 hours by the quarter hour.
    Agent {
        id: AgentId,
        effective: Vec<Meter>,
        traffic: Traffic,
    },
    /// Every agent that the reader may see, or those of them in `only`.
    Agents(Vec<AgentPulse>),
    Org(Vec<OrgLimitUse>),
    /// Each of the watched agent's gates.
    Gates(Vec<GateActivity>),
    /// The watched tenants, in the order asked for.
    Tenants(Vec<TenantPulse>),
}

/// The moving parts of a row in the list of agents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AgentPulse {
    pub id: AgentId,
    pub fullest: Option<Meter>,
    pub traffic: Traffic,
}
