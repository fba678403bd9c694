//! Who is nearest to each of the organization's limits.

use std::cmp::Reverse;
use std::collections::HashMap;

use capstan_contract::{Agent, Holder, OrgActivity, OrgLimitUse};
use capstan_engine::KeyMeter;
use capstan_rules::{AgentId, LimitKind, Meter, Source};

use crate::failure::engine_failed;
use crate::{Actor, Admin, Result, agent};

const SHOWN: usize = 5;

/// Every count under the organization's limits, each with the agent whose readers may see it.
#[derive(Default)]
pub(crate) struct Holders(Vec<(AgentId, Holder)>);

impl Admin {
    pub async fn org_activity(&self, actor: &Actor) -> Result<OrgActivity> {
        let agents = self.readable_agents(actor).await?;
        let ids = agent::ids(&agents);
        let holders = self.holders(&agents, &self.meters(&ids).await?).await?;
        let tools = self.engine().tools_seen(&ids).await.map_err(engine_failed)?;
        Ok(OrgActivity { limits: holders.fullest_for(actor), tools })
    }

    pub(crate) async fn holders(&self, agents: &[Agent], meters: &[Vec<Meter>]) -> Result<Holders> {
        let mut holders = Vec::new();
        for (agent, meters) in agents.iter().zip(meters) {
            for meter in meters.iter().filter(|meter| meter.source == Source::Org).cloned() {
                let holder = if is_shared_by_all(&meter) {
                    Holder { name: "Organization".into(), agent_id: None, meter }
                } else {
                    Holder { name: agent.name.clone(), agent_id: Some(agent.id.clone()), meter }
                };
                holders.push((agent.id.clone(), holder));
            }
        }

        let key_meters = self.engine().key_meters().await.map_err(engine_failed)?;
        let in_use: Vec<_> =
            key_meters.iter().filter(|rate| rate.meter.used > 0).map(|rate| rate.key.key_id).collect();
        let names = sqlx::query!("SELECT id, name FROM runtime_keys WHERE id = ANY($1)", &in_use)
            .fetch_all(self.pool())
            .await?;
        let names: HashMap<_, _> = names.into_iter().map(|key| (key.id, key.name)).collect();
        for KeyMeter { key, meter } in key_meters {
            let (name, agent_id) = match key.person {
                Some(person) if meter.subject.as_deref() == Some(person.as_str()) => {
                    (person.to_string(), None)
                }
                _ => (names.get(&key.key_id).cloned().unwrap_or_default(), Some(key.agent.clone())),
            };
            holders.push((key.agent, Holder { name, agent_id, meter }));
        }
        Ok(Holders(holders))
    }
}

fn is_shared_by_all(meter: &Meter) -> bool {
    meter.kind == LimitKind::Budget && meter.subject.is_none()
}

impl Holders {
    pub fn fullest_for(&self, actor: &Actor) -> Vec<OrgLimitUse> {
        let mut limits: Vec<OrgLimitUse> = Vec::new();
        let mut places = HashMap::new();
        for (_, holder) in self.0.iter().filter(|(agent, _)| actor.may_read(agent)) {
            let Meter { kind, id, used, .. } = &holder.meter;
            let place = *places.entry((kind, id)).or_insert_with(|| {
                limits.push(OrgLimitUse { id: id.clone(), kind: *kind, fullest: Vec::new() });
                limits.len() - 1
            });
            if let Some(limit) =
                limits.get_mut(place).filter(|_| *used > 0 || is_shared_by_all(&holder.meter))
            {
                limit.fullest.push(holder.clone());
            }
        }
        limits.sort_by_key(|limit| limit.kind);
        for OrgLimitUse { fullest, .. } in &mut limits {
            fullest.sort_by_cached_key(|holder| {
                (Reverse(holder.meter.used), holder.name.clone(), holder.meter.subject.clone())
            });
            // A person's count comes once for each of their keys, and the organization's for each agent.
            fullest.dedup_by(|repeat, first| {
                let is_repeat = repeat.agent_id.is_none() && repeat.name == first.name;
                if is_repeat {
                    first.meter.stopped += repeat.meter.stopped;
                }
                is_repeat
            });
            fullest.truncate(SHOWN);
        }
        limits
    }
}
