//! The list of agents, and each one's recent traffic.

use std::cmp::Reverse;

use capstan_contract::{AgentActivity, AgentOrder, AgentQuery, AgentSummary, Page, Traffic};
use capstan_rules::{AgentId, Meter};
use chrono::TimeDelta;

use crate::failure::engine_failed;
use crate::paging::Paging;
use crate::{Actor, Admin, Result, agent};

pub(crate) const SPARKLINE_STEP: TimeDelta = TimeDelta::hours(1);
pub(crate) const CHART_STEP: TimeDelta = capstan_rules::tally::SLOT;

impl Admin {
    pub async fn agents(&self, actor: &Actor, query: &AgentQuery) -> Result<Page<AgentSummary>> {
        let paging = Paging::<usize>::read(query.cursor.as_deref(), query.limit)?;
        let search = query.search.as_deref().unwrap_or_default().trim().to_lowercase();
        let mut agents = self.readable_agents(actor).await?;
        agents.retain(|agent| {
            let owners = agent.owners.iter().map(|owner| owner.as_str());
            owners.chain([agent.id.as_str(), &agent.name]).any(|text| text.to_lowercase().contains(&search))
        });

        let ids = agent::ids(&agents);
        let counts = self.meters(&ids).await?.into_iter().zip(self.traffic(&ids, SPARKLINE_STEP).await?);
        let summary = |(agent, (meters, traffic)): (_, (Vec<_>, _))| AgentSummary {
            agent,
            fullest: fullest(&meters),
            traffic,
        };
        let mut rows: Vec<_> = agents.into_iter().zip(counts).map(summary).collect();
        match query.sort {
            AgentOrder::Name => {}
            AgentOrder::Fullest => rows.sort_by_key(|row| Reverse(row.fullest.as_ref().map(Meter::permille))),
            AgentOrder::Busiest => rows.sort_by_key(|row| Reverse(row.traffic.total())),
        }

        // These orders move with the traffic, so the cursor is a place in the list and not an agent.
        let numbered = (1..).zip(rows).skip(paging.after.unwrap_or(0)).collect();
        let Page { items, next } = paging.page(numbered, |(place, _)| *place);
        Ok(Page { items: items.into_iter().map(|(_, row)| row).collect(), next })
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

/// A limit of 0 is always full, which is news only once it has stopped something.
pub(crate) fn fullest(meters: &[Meter]) -> Option<Meter> {
    let telling = meters.iter().filter(|meter| meter.limit > 0 || meter.stopped > 0);
    telling.max_by_key(|meter| (meter.permille(), Reverse(meter.remaining()))).cloned()
}
