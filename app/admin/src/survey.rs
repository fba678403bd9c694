//! Ranking a large fleet means reading all of it, so each node does that in the background. A survey
//! only chooses the agents, keys and conversations to show. Their counts are read when they are shown.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use capstan_rules::{AgentId, LimitKind, Meter, Time};
use chrono::TimeDelta;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::agent_list::{SPARKLINE_STEP, fullest};
use crate::failure::engine_failed;
use crate::org_activity::Holders;
use crate::{Actor, Admin, Result, agent};

/// How often [`Admin::refresh_survey`] should run.
pub const SURVEY_INTERVAL: Duration = Duration::from_secs(10);
/// Past this, a reader takes a new survey and waits for it.
const MAX_AGE: TimeDelta = TimeDelta::seconds(30);
/// This many agents are quick to read whole.
const SMALL_FLEET: usize = 50;

pub(crate) struct Survey {
    taken_at: Time,
    standings: Arc<Standings>,
    pub near_full: Vec<AgentId>,
    pub leaders: Shortlist,
    pub tools: Vec<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Shortlist {
    pub agents: BTreeSet<AgentId>,
    pub keys: BTreeSet<Uuid>,
}

type Standings = HashMap<AgentId, Standing>;

pub(crate) struct Standing {
    /// Of its fullest limit.
    pub permille: Option<i64>,
    /// In the last 24 hours.
    pub requests: u64,
    /// The busiest under each of its caps per conversation.
    conversations: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Latest {
    survey: Mutex<Option<Arc<Survey>>>,
    /// Readers who find none wait for one survey between them.
    taking: tokio::sync::Mutex<()>,
}

impl Admin {
    /// Spares the readers of a large fleet from waiting for a survey.
    pub async fn refresh_survey(&self) -> Result<()> {
        if self.is_large_fleet().await? {
            let _taking = self.0.survey.taking.lock().await;
            self.take_survey().await?;
        }
        Ok(())
    }

    /// `None` for a small fleet, and for a member, whose few agents are read whole.
    pub(crate) async fn survey_for(&self, actor: &Actor) -> Result<Option<Arc<Survey>>> {
        if actor.reads_all() { self.survey().await } else { Ok(None) }
    }

    /// For at least these agents, but for any added since the survey.
    pub(crate) async fn standings(&self, ids: &[AgentId]) -> Result<Arc<Standings>> {
        match self.survey().await?.filter(|_| ids.len() > SMALL_FLEET) {
            Some(survey) => Ok(survey.standings.clone()),
            None => Ok(Arc::new(self.measure(ids, &self.listed_meters(ids).await?).await?)),
        }
    }

    /// Meters for a list of agents. In a large fleet, the survey says which conversations are busiest.
    pub(crate) async fn listed_meters(&self, ids: &[AgentId]) -> Result<Vec<Vec<Meter>>> {
        let survey = if ids.is_empty() { None } else { self.survey().await? };
        let Some(survey) = survey else { return self.meters(ids).await };
        let mut busiest = Vec::new();
        for (id, standing) in ids.iter().filter_map(|id| survey.standings.get_key_value(id)) {
            busiest.extend(standing.conversations.iter().map(|session| (id, session.as_str())));
        }
        self.engine().meters_among(ids, Some(&busiest)).await.map_err(engine_failed)
    }

    async fn is_large_fleet(&self) -> Result<bool> {
        Ok(self.policy().await?.agents.len() > SMALL_FLEET)
    }

    async fn survey(&self) -> Result<Option<Arc<Survey>>> {
        if !self.is_large_fleet().await? {
            return Ok(None);
        }
        let recent =
            || self.0.survey.survey.lock().clone().filter(|last| self.now() - last.taken_at <= MAX_AGE);
        if let Some(survey) = recent() {
            return Ok(Some(survey));
        }
        let _taking = self.0.survey.taking.lock().await;
        match recent() {
            None => Box::pin(self.take_survey()).await.map(Some),
            taken_meanwhile => Ok(taken_meanwhile),
        }
    }

    async fn take_survey(&self) -> Result<Arc<Survey>> {
        let taken_at = self.now();
        let agents = self.readable_agents(&Actor::operator()).await?;
        let ids = agent::ids(&agents);
        let meters = self.meters(&ids).await?;
        let standings = Arc::new(self.measure(&ids, &meters).await?);
        let holders = Holders::of_agents(&agents, meters);
        let near_full = holders.agents_near_full();
        let leaders = holders.and(self.key_holders(|_| true).await?).leaders();
        let tools = self.engine().tools_seen(&ids).await.map_err(engine_failed)?;
        let survey = Arc::new(Survey { taken_at, standings, near_full, leaders, tools });
        *self.0.survey.survey.lock() = Some(survey.clone());
        Ok(survey)
    }

    async fn measure(&self, ids: &[AgentId], meters: &[Vec<Meter>]) -> Result<Standings> {
        let traffic = self.traffic(ids, SPARKLINE_STEP).await?;
        let standings = meters.iter().zip(traffic).map(|(meters, traffic)| {
            let caps = meters.iter().filter(|meter| meter.kind == LimitKind::CallCap);
            Standing {
                permille: fullest(meters).as_ref().map(Meter::permille),
                requests: traffic.total(),
                conversations: caps.filter_map(|meter| meter.subject.clone()).collect(),
            }
        });
        Ok(ids.iter().cloned().zip(standings).collect())
    }
}
