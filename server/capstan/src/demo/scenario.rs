//! The demo's people, agents, tenants and limits, made the way that an admin would make them.

use anyhow::Result;
use capstan_admin::{Actor, Admin};
use capstan_contract::{KeyStatus, NewKey, NewPerson, PageQuery, Problem};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::agent::{Script, SimulatedAgent};

#[derive(Deserialize)]
pub struct Scenario {
    people: Vec<NewPerson>,
    org_limits: Value,
    prices: Value,
    quotas: Value,
    tenants: Map<String, Value>,
    agents: Vec<Script>,
}

impl Scenario {
    pub fn load() -> Result<Self> {
        Ok(serde_json::from_str(include_str!("scenario.json"))?)
    }

    /// Keeps whatever somebody has changed since an earlier start.
    pub async fn install(self, admin: &Admin) -> Result<Vec<SimulatedAgent>> {
        let operator = Actor::operator();
        for person in &self.people {
            unless_conflict(admin.invite(&operator, &json!(person)).await)?;
        }
        if admin.org_limits(&operator).await?.version == 0 {
            admin.save_org_limits(&operator, &self.org_limits, None).await?;
        }
        if admin.prices(&operator).await?.is_built_in {
            admin.save_prices(&operator, &self.prices, None).await?;
        }
        if admin.quotas(&operator).await?.version == 0 {
            for (id, tenant) in &self.tenants {
                admin.save_tenant(&operator, id, tenant, None).await?;
            }
            admin.save_quotas(&operator, &self.quotas, None).await?;
        }
        let mut agents = Vec::new();
        for script in self.agents {
            let id = &script.agent.id;
            unless_conflict(admin.create_agent(&operator, &json!(script.agent)).await)?;
            if admin.agent_limits(&operator, id).await?.version == 0 {
                admin.save_agent_limits(&operator, id, &script.limits, None).await?;
            }
            match replace_key(admin, id, &script.key).await {
                Ok(key) => agents.push(SimulatedAgent { script, key }),
                Err(problem) => tracing::warn!("the demo agent {id} stays idle: {problem}"),
            }
        }
        Ok(agents)
    }
}

/// Only a key's hash is stored, so each start needs a new one.
async fn replace_key(admin: &Admin, agent: &str, new: &NewKey) -> Result<String, Problem> {
    let operator = Actor::operator();
    for key in admin.keys(&operator, agent, &PageQuery::default()).await?.items {
        if new.name.as_ref() == Some(&key.name) && key.status == KeyStatus::Active {
            admin.revoke_key(&operator, &key.id.to_string()).await?;
        }
    }
    Ok(admin.create_key(&operator, agent, &json!(new)).await?.key)
}

pub fn unless_conflict<T>(creation: Result<T, Problem>) -> Result<(), Problem> {
    match creation {
        Err(problem) if problem.status != 409 => Err(problem),
        _ => Ok(()),
    }
}
