//! The list of agents, and each one's recent traffic.

use std::cmp::Reverse;
use std::collections::HashMap;

use capstan_contract::{
    Agent, AgentActivity, AgentOrder, AgentPulse, AgentQuery, AgentSummary, Page, Traffic,
};
use capstan_rules::{AgentId, Meter};
use chrono::TimeDelta;

use crate::failure::{engine_failed, stored};
use crate::paging::Paging;
use crate::{Actor, Admin, Result, agent};

pub(crate) const SPARKLINE_STEP: TimeDelta = TimeDelta::hours(1);
pub(crate) const CHART_STEP: TimeDelta = capstan_rules::tally::SLOT;

impl Admin {
    pub async fn agents(&self, actor: &Actor, query: &AgentQuery) -> Result<Page<AgentSummary>> {
        let paging = Paging::<usize>::read(query.cursor.as_deref(), query.limit)?;
        let search = query.search.as_deref().unwrap_or_default().trim().to_lowercase();
        let mut ids = self.agents_found(actor, &search).await?;
        if query.sort != AgentOrder::Name {
            let standings = self.standings(&ids).await?;
            match query.sort {
                AgentOrder::Busiest => {
                    ids.sort_by_cached_key(|id| Reverse(standings.get(id).map(|it| it.requests)))
                }
                _ => ids.sort_by_cached_key(|id| Reverse(standings.get(id).and_then(|it| it.permille))),
            }
        }

        // These orders move with the traffic, so the cursor is a place in the list and not an agent.
        let numbered = (1..).zip(ids).skip(paging.after.unwrap_or(0)).collect();
        let Page { items, next } = paging.page(numbered, |(place, _)| *place);
        let ids: Vec<_> = items.into_iter().map(|(_, id)| id).collect();
        let (agents, pulses) = futures::try_join!(self.agents_named(actor, &ids), self.pulses(&ids))?;
        let mut agents: HashMap<_, _> = agents.into_iter().map(|agent| (agent.id.clone(), agent)).collect();
        let summary = |AgentPulse { id, fullest, traffic }| {
            Some(AgentSummary { agent: agents.remove(&id)?, fullest, traffic })
        };
        Ok(Page { items: pulses.into_iter().filter_map(summary).collect(), next })
    }

    /// By name. `search` is in lower case.
    async fn agents_found(&self, actor: &Actor, search: &str) -> Result<Vec<AgentId>> {
        if search.is_empty() {
            let readable = actor.readable_agents();
            let ids = sqlx::query_scalar!(
                "SELECT id FROM agents WHERE $1::text[] IS NULL OR id = ANY($1) ORDER BY lower(name), id",
                readable.as_deref(),
            );
            return ids.fetch_all(self.pool()).await?.iter().map(|id| stored(id)).collect();
        }
        let mut agents = self.readable_agents(actor).await?;
        agents.retain(|agent| {
            let owners = agent.owners.iter().map(|owner| owner.as_str());
            owners.chain([agent.id.as_str(), &agent.name]).any(|text| text.to_lowercase().contains(search))
        });
        Ok(agent::ids(&agents))
    }

    /// By name.
    pub(crate) async fn agents_named(&self, actor: &Actor, ids: &[AgentId]) -> Result<Vec<Agent>> {
        let ids: Vec<_> = ids.iter().map(AgentId::to_string).collect();
        agent::load_many(&mut *self.pool().acquire().await?, actor, Some(&ids)).await
    }

    pub(crate) async fn pulses(&self, ids: &[AgentId]) -> Result<Vec<AgentPulse>> {
        let (meters, traffic) =
            futures::try_join!(self.listed_meters(ids), self.traffic(ids, SPARKLINE_STEP))?;
        let counts = ids.iter().cloned().zip(meters).zip(traffic);
        Ok(counts
            .map(|((id, meters), traffic)| AgentPulse { id, fullest: fullest(&meters), traffic })
            .collect())
    }

    pub async fn agent_activity(&self, actor: &Actor, id: &str) -> Result<AgentActivity> {
        let ids = [self.agent(actor, id).await?.id];
        let traffic = self.traffic(&ids, CHART_STEP).await?.pop().unwrap_or_default();
        Ok(AgentActivity { traffic, tools: self.engine().tools_seen(&ids).await.map_err(engine_failed)? })
    }

    pub(crate) async fn meters(&self, agents: &[AgentId]) -> Result<Vec<Vec<Meter>>> {
        self.engine().meters(agents).await.map_err(engine_failed)
    }

    pub(crate) async fn traffic(&self, agents: &[AgentId], step: TimeDelta) -> Result<Vec<Traffic>> {
        if agents.is_empty() {
            return Ok(Vec::new());
        }
        let step_seconds = step.num_seconds() as u32;
        let all = self.engine().traffic(agents, step).await.map_err(engine_failed)?.into_iter();
        Ok(all
            .map(|series| Traffic {
                from: series.from,
                step_seconds,
                ran: series.ran,
                stopped: series.stopped,
            })
            .collect())
    }
}

pub(crate) fn fullest(meters: &[Meter]) -> Option<Meter> {
    meters.iter().filter(|meter| is_telling(meter)).max_by_key(|meter| fullness(meter)).cloned()
}

/// A limit of 0 is always full, which is news only once it has stopped something. One that observes
/// is in nobody's way, and must not take the place of one that is.
pub(crate) fn is_telling(meter: &Meter) -> bool {
    meter.mode.enforces() && (meter.limit > 0 || meter.stopped > 0)
}

pub(crate) fn fullness(meter: &Meter) -> (i64, Reverse<i64>) {
    (meter.permille(), Reverse(meter.remaining()))
}
