//! Everything that people have set, as decisions see it.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use chrono_tz::Tz;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AgentId, AgentLimits, CallCap, Email, OrgLimits, Source, TenantId, Time};

#[derive(Clone, Debug)]
pub struct Policy {
    /// Rises with every change.
    pub version: i64,
    pub org: OrgLimits,
    pub zone: Tz,
    pub counted_since: CountedSince,
    pub approval_ttl: TimeDelta,
    pub agents: HashMap<AgentId, Agent>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub id: AgentId,
    pub limits: AgentLimits,
    pub counted_since: CountedSince,
    /// `None` is any tenant. An empty list makes it an internal agent.
    pub tenants: Option<Vec<TenantId>>,
    pub require_person: bool,
    pub paused: bool,
}

/// What a verified runtime key says about a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub key_id: Uuid,
    pub agent: AgentId,
    pub person: Option<Email>,
    pub tenant: Option<TenantId>,
    pub expires_at: Option<Time>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            version: 0,
            org: OrgLimits::default(),
            zone: Tz::UTC,
            counted_since: CountedSince::default(),
            approval_ttl: TimeDelta::hours(1),
            agents: HashMap::default(),
        }
    }
}

impl Policy {
    /// Installs the organization's limits, which have been validated.
    pub fn with_org(self, org: OrgLimits) -> Self {
        Self { zone: org.timezone.parse().unwrap_or(Tz::UTC), org, ..self }
    }

    /// The organization's caps, then the agent's own.
    pub(crate) fn caps<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = (Source, &'a CallCap)> {
        let org = self.org.call_caps.iter().map(|cap| (Source::Org, cap));
        org.chain(agent.limits.call_caps.iter().map(|cap| (Source::Agent, cap)))
    }

    /// The version since which every matching request has reached this counter.
    pub(crate) fn counting_since(&self, agent: &Agent, counter: &str) -> i64 {
        let named = [&self.counted_since, &agent.counted_since].map(|since| since.0.get(counter).copied());
        let zone = self.counted_since.0.get(&zone_mark(self.zone.name())).copied();
        named.into_iter().flatten().min().max(zone).unwrap_or(0)
    }
}

impl Agent {
    pub fn new(id: AgentId) -> Self {
        Self {
            id,
            limits: AgentLimits::default(),
            counted_since: CountedSince::default(),
            tenants: None,
            require_person: false,
            paused: false,
        }
    }

    /// The tenant that a request acts for, none for an internal agent, or why it may not.
    pub fn tenant_for(&self, caller: &Caller, named: Option<&TenantId>) -> Result<Option<TenantId>, String> {
        let tenant = match (&caller.tenant, named) {
            (Some(bound), Some(named)) if bound != named => {
                return Err(format!(
                    "This key acts for the tenant {bound} alone, and the request names {named}."
                ));
            }
            (bound, named) => bound.as_ref().or(named),
        };
        if tenant.is_none() && self.tenants.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let tenant = tenant.cloned().unwrap_or_else(TenantId::fallback);
        match &self.tenants {
            Some(allowed) if !allowed.contains(&tenant) => {
                Err(format!("This agent may not act for the tenant {tenant}."))
            }
            _ => Ok(Some(tenant)),
        }
    }
}

/// For each counter that a document names, the policy version since which it has done so without a
/// break. A count begun before that has missed traffic, and is taken again from the tallies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountedSince(BTreeMap<String, i64>);

impl CountedSince {
    pub fn after_org_save(&self, limits: &OrgLimits, version: i64) -> Self {
        self.carried(limits.call_caps.iter().map(counter_name).chain([zone_mark(&limits.timezone)]), version)
    }

    pub fn after_agent_save(&self, limits: &AgentLimits, version: i64) -> Self {
        self.carried(limits.call_caps.iter().map(counter_name), version)
    }

    fn carried(&self, names: impl Iterator<Item = String>, version: i64) -> Self {
        let since = |name: String| {
            let version = self.0.get(&name).copied().unwrap_or(version);
            (name, version)
        };
        Self(names.map(since).collect())
    }
}

/// What a cap counts, which leaves out its id and size.
pub(crate) fn counter_name(cap: &CallCap) -> String {
    format!("cap {} {}", cap.window.as_str(), cap.target.canonical())
}

fn zone_mark(zone: &str) -> String {
    format!("zone {zone}")
}
