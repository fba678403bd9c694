//! Everything that a file can set, as it stood at one moment.

use std::borrow::Cow;
use std::collections::BTreeMap;

use capstan_contract::AgentSettings;
use capstan_engine::granted_exceptions;
use capstan_rules::{
    Agent, AgentId, AgentLimits, Carry, Exception, OrgLimits, Prices, Quota, Quotas, TenantId, Time,
};
use sqlx::types::Json;

use crate::failure::stored;
use crate::person::Roster;
use crate::{Actor, Admin, Result, agent, limits, price, quotas};

pub(super) struct State {
    pub policy_version: i64,
    pub now: Time,
    pub limits: OrgLimits,
    pub quotas: Quotas,
    /// Only those that an admin has listed. Traffic adds others, and must not change an export.
    pub tenants: BTreeMap<TenantId, ListedTenant>,
    pub prices: Prices,
    pub agents: BTreeMap<AgentId, SavedAgent>,
    pub roster: Roster,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct ListedTenant {
    pub name: String,
    pub quota: Quota,
}

#[derive(Default)]
pub(super) struct SavedAgent {
    pub settings: AgentSettings,
    pub limits: AgentLimits,
    /// Those in force. A file cannot set them, but they raise the agent's ceilings.
    pub exceptions: Vec<Exception>,
}

impl State {
    pub async fn load(admin: &Admin, actor: &Actor) -> Result<Self> {
        let mut tx = admin.pool().begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        let db = &mut *tx;
        let policy_version =
            sqlx::query_scalar!("SELECT policy_version FROM ledger").fetch_one(&mut *db).await?;

        let mut tenants = BTreeMap::new();
        let rows =
            sqlx::query!(r#"SELECT id, name, quota AS "quota: Json<Quota>" FROM tenants WHERE version > 0"#);
        for row in rows.fetch_all(&mut *db).await? {
            tenants.insert(stored(&row.id)?, ListedTenant { name: row.name, quota: row.quota.0 });
        }

        let mut agents = BTreeMap::<AgentId, SavedAgent>::new();
        for agent in agent::load_many(db, actor, None).await? {
            let settings = agent::settings_of(&agent);
            agents.entry(agent.id).or_default().settings = settings;
        }
        let rows = sqlx::query!(r#"SELECT id, limits AS "limits: Json<AgentLimits>" FROM agents"#);
        for row in rows.fetch_all(&mut *db).await? {
            agents.entry(stored(&row.id)?).or_default().limits = row.limits.0;
        }
        let now = admin.now();
        for (id, exception) in granted_exceptions(db, None).await? {
            if exception.expires_at.is_none_or(|end| now < end) {
                agents.entry(id).or_default().exceptions.push(exception);
            }
        }

        let state = Self {
            policy_version,
            now,
            limits: limits::load_org(db).await?.0,
            quotas: quotas::load(db).await?.quotas,
            tenants,
            prices: price::load(db).await?.prices,
            agents,
            roster: Roster::load(db).await?,
        };
        tx.commit().await?;
        Ok(state)
    }

    /// What an agent's limits are measured against, once the organization's are `org`.
    pub fn ceilings<'a>(&self, id: &AgentId, org: &'a OrgLimits) -> Cow<'a, OrgLimits> {
        let own = self.agents.get(id).into_iter().flat_map(|agent| &agent.exceptions);
        let exceptions = own.filter_map(|exception| self.carried(exception, org)).collect();
        Agent { exceptions, ..Agent::new(id.clone()) }.ceilings(org, self.now)
    }

    /// An exception once the organization's limits are `org`, unless it ends with its limit.
    fn carried(&self, exception: &Exception, org: &OrgLimits) -> Option<Exception> {
        let carry = Carry::between(&self.limits, org);
        let (_, new) = carry.limits(exception.kind, &exception.limit_id, exception.value)?;
        Some(Exception { limit_id: new.id.clone(), counts: new.counts.clone(), ..exception.clone() })
    }
}
