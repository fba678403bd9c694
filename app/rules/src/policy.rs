//! Everything that people have set, as decisions see it.

use chrono::TimeDelta;
use chrono_tz::Tz;
use foldhash::HashMap;
use uuid::Uuid;

use crate::{
    AgentId, AgentLimits, Budget, CallCap, CountedSince, Email, Exception, ModelName, OrgLimits, Price,
    Prices, Quota, Quotas, Recounts, Source, TenantId, Time, Tool,
};

#[derive(Clone, Debug)]
pub struct Policy {
    /// Rises with every change.
    pub version: i64,
    pub org: OrgLimits,
    pub zone: Tz,
    pub counted_since: CountedSince,
    pub approval_ttl: TimeDelta,
    pub agents: HashMap<AgentId, Agent>,
    pub quotas: Quotas,
    /// The tenants that override something.
    pub tenants: HashMap<TenantId, Quota>,
    pub prices: Prices,
    pub recounts: Recounts,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub id: AgentId,
    pub limits: AgentLimits,
    /// Its own values for the organization's limits, expired ones among them.
    pub exceptions: Vec<Exception>,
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
            quotas: Quotas::default(),
            tenants: HashMap::default(),
            prices: Prices::default(),
            recounts: Recounts::default(),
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

    /// The organization's budgets, then the agent's own.
    pub(crate) fn budgets<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = (Source, &'a Budget)> {
        let org = self.org.budgets.iter().map(|budget| (Source::Org, budget));
        org.chain(agent.limits.budgets.iter().map(|budget| (Source::Agent, budget)))
    }

    /// Whether a cap or a pause could refuse this call, were a model to propose it.
    pub fn may_stop(&self, agent: &AgentId, tool: &Tool) -> bool {
        let stops = |agent: &Agent| {
            agent.paused || self.caps(agent).any(|(_, cap)| cap.mode.enforces() && cap.target.matches(tool))
        };
        self.agents.get(agent).is_none_or(stops)
    }

    /// The model's own price, or else the one for all others.
    pub fn price_of(&self, model: &ModelName) -> Option<Price> {
        self.prices.0.get(model).copied().or(self.quotas.dollars_per_1k_tokens.map(Price::flat))
    }

    /// The version since which every matching request has reached this counter.
    pub(crate) fn counting_since(&self, agent: Option<&Agent>, counter: &str) -> i64 {
        self.earliest(agent, |since| since.counted(counter))
    }

    /// The version since which a cap on this counter has been able to refuse.
    pub(crate) fn enforcing_since(&self, agent: &Agent, counter: &str) -> i64 {
        self.earliest(Some(agent), |since| since.enforced(counter).or(since.counted(counter)))
    }

    fn earliest(&self, agent: Option<&Agent>, version_in: impl Fn(&CountedSince) -> Option<i64>) -> i64 {
        let documents = [Some(&self.counted_since), agent.map(|agent| &agent.counted_since)];
        let named = documents.map(|since| version_in(since?));
        let zone = self.counted_since.zone(self.zone.name());
        named.into_iter().flatten().min().max(zone).unwrap_or(0)
    }
}

impl Agent {
    pub fn new(id: AgentId) -> Self {
        Self {
            id,
            limits: AgentLimits::default(),
            exceptions: Vec::new(),
            counted_since: CountedSince::default(),
            tenants: None,
            require_person: false,
            paused: false,
        }
    }

    pub(crate) fn lacks_person(&self, caller: &Caller) -> bool {
        self.require_person && caller.person.is_none()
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
