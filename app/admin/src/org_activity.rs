//! Who is nearest to each of the organization's limits, and which limits are nearest to full.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use capstan_contract::{Agent, Holder, OrgActivity, OrgLimitUse};
use capstan_engine::{KeyMeter, Observed};
use capstan_rules::{AgentId, Caller, LimitKind, Meter, Source};
use uuid::Uuid;

use crate::agent_list::{fullness, is_telling};
use crate::failure::engine_failed;
use crate::survey::Shortlist;
use crate::{Actor, Admin, Result, agent};

const SHOWN: usize = 5;
const NEAR_FULL_SHOWN: usize = 8;

/// Counts of agents, keys and people, and what the organization's observing limits would have refused.
#[derive(Default)]
pub(crate) struct Holders(Vec<Holding>, Vec<Observed>);

struct Holding {
    /// Whose readers may see it.
    agent: AgentId,
    key: Option<Uuid>,
    holder: Holder,
}

impl Admin {
    pub async fn org_activity(&self, actor: &Actor) -> Result<OrgActivity> {
        let limits = self.holders_for(&[actor]).await?.fullest_for(actor);
        let tools = match self.survey_for(actor).await? {
            Some(survey) => survey.tools.clone(),
            None => self.engine().tools_seen(&self.ids_for(actor).await?).await.map_err(engine_failed)?,
        };
        Ok(OrgActivity { limits, tools })
    }

    /// The limits nearest to full among the agents that the actor may read. Unused ones are left out.
    pub async fn near_full(&self, actor: &Actor) -> Result<Vec<Holder>> {
        let ids = match self.survey_for(actor).await? {
            Some(survey) => survey.near_full.clone(),
            None => self.ids_for(actor).await?,
        };
        let holders = self.holders_among(&ids).await?;
        Ok(holders.nearest_to_full(NEAR_FULL_SHOWN).into_iter().map(|(_, holder)| holder).collect())
    }

    /// Enough counts for [`Holders::fullest_for`] to answer each of these readers.
    pub(crate) async fn holders_for(&self, readers: &[&Actor]) -> Result<Holders> {
        if readers.is_empty() {
            return Ok(Holders::default());
        }
        let (mut leaders, mut in_full) = (Shortlist::default(), BTreeSet::new());
        for reader in readers {
            match self.survey_for(reader).await? {
                Some(survey) => leaders = survey.leaders.clone(),
                None => in_full.extend(self.ids_for(reader).await?),
            }
        }
        let ids: Vec<_> = leaders.agents.union(&in_full).cloned().collect();
        let wanted = |key: &Caller| leaders.keys.contains(&key.key_id) || in_full.contains(&key.agent);
        let (agents, keys) = futures::try_join!(self.holders_among(&ids), self.key_holders(wanted))?;
        Ok(Holders(agents.and(keys).0, self.engine().observed_by_org().await.map_err(engine_failed)?))
    }

    async fn ids_for(&self, actor: &Actor) -> Result<Vec<AgentId>> {
        Ok(self.policy().await?.agents.keys().filter(|id| actor.may_read(id)).cloned().collect())
    }

    async fn holders_among(&self, ids: &[AgentId]) -> Result<Holders> {
        let agents = self.agents_named(&Actor::operator(), ids).await?;
        Ok(Holders::of_agents(&agents, self.listed_meters(&agent::ids(&agents)).await?))
    }

    pub(crate) async fn key_holders(&self, wanted: impl Fn(&Caller) -> bool) -> Result<Holders> {
        let key_meters = self.engine().key_meters_where(wanted).await.map_err(engine_failed)?;
        let in_use: Vec<_> =
            key_meters.iter().filter(|rate| rate.meter.used > 0).map(|rate| rate.key.key_id).collect();
        let names = sqlx::query!("SELECT id, name FROM runtime_keys WHERE id = ANY($1)", &in_use)
            .fetch_all(self.pool())
            .await?;
        let names: HashMap<_, _> = names.into_iter().map(|key| (key.id, key.name)).collect();
        let holding = |KeyMeter { key, meter }| {
            let (name, agent_id) = match key.person {
                Some(person) if meter.subject.as_deref() == Some(person.as_str()) => {
                    (person.to_string(), None)
                }
                _ => (names.get(&key.key_id).cloned().unwrap_or_default(), Some(key.agent.clone())),
            };
            Holding { agent: key.agent, key: Some(key.key_id), holder: Holder { name, agent_id, meter } }
        };
        Ok(Holders(key_meters.into_iter().map(holding).collect(), Vec::new()))
    }
}

fn is_shared_by_all(meter: &Meter) -> bool {
    meter.kind == LimitKind::Budget && meter.subject.is_none()
}

impl Holders {
    pub fn of_agents(agents: &[Agent], meters: Vec<Vec<Meter>>) -> Self {
        let holding = |agent: &Agent, meter| {
            let holder = if is_shared_by_all(&meter) {
                Holder { name: "Organization".into(), agent_id: None, meter }
            } else {
                Holder { name: agent.name.clone(), agent_id: Some(agent.id.clone()), meter }
            };
            Holding { agent: agent.id.clone(), key: None, holder }
        };
        let each = agents.iter().zip(meters);
        Self(
            each.flat_map(|(agent, all)| all.into_iter().map(move |meter| holding(agent, meter))).collect(),
            Vec::new(),
        )
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn fullest_for(&self, actor: &Actor) -> Vec<OrgLimitUse> {
        let limit_use = |holdings: Vec<&Holding>| {
            let Meter { kind, id, .. } = &holdings.first()?.holder.meter;
            let fullest = merged(holdings.iter().copied()).into_iter().map(|(_, holder)| holder);
            let in_use = fullest.filter(|it| it.meter.used > 0 || is_shared_by_all(&it.meter));
            let observed =
                self.1.iter().filter(|it| (&it.kind, &it.id) == (kind, id) && actor.may_read(&it.agent));
            let observed = observed.map(|it| it.requests).sum();
            Some(OrgLimitUse { id: id.clone(), kind: *kind, fullest: in_use.take(SHOWN).collect(), observed })
        };
        self.by_org_limit(actor).into_iter().filter_map(limit_use).collect()
    }

    /// Those who are shown under an organization's limit, or may soon be.
    pub fn leaders(&self) -> Shortlist {
        let mut leaders = Shortlist::default();
        for holdings in self.by_org_limit(&Actor::operator()) {
            // Each of these adds to the one figure shown for a shared budget.
            let stopped = holdings
                .iter()
                .filter(|it| is_shared_by_all(&it.holder.meter) && it.holder.meter.stopped > 0);
            let first =
                merged(holdings.iter().copied()).into_iter().take(2 * SHOWN).map(|(holding, _)| holding);
            for holding in first.chain(stopped.copied()) {
                match holding.key {
                    Some(key) => leaders.keys.insert(key),
                    None => leaders.agents.insert(holding.agent.clone()),
                };
            }
        }
        leaders
    }

    /// The agents whose limits are shown as nearest to full, or may soon be.
    pub fn agents_near_full(&self) -> Vec<AgentId> {
        self.nearest_to_full(2 * NEAR_FULL_SHOWN)
            .into_iter()
            .map(|(holding, _)| holding.agent.clone())
            .collect()
    }

    fn nearest_to_full(&self, count: usize) -> Vec<(&Holding, Holder)> {
        let mut all = merged(self.0.iter());
        all.retain(|(_, Holder { meter, .. })| is_telling(meter) && (meter.used > 0 || meter.stopped > 0));
        all.sort_by_key(|(_, holder)| Reverse(fullness(&holder.meter)));
        all.truncate(count);
        all
    }

    /// By kind, then as the organization's document has them.
    fn by_org_limit(&self, actor: &Actor) -> Vec<Vec<&Holding>> {
        let (mut limits, mut places) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        for holding in
            self.0.iter().filter(|it| it.holder.meter.source == Source::Org && actor.may_read(&it.agent))
        {
            let (Meter { kind, id, .. }, next) = (&holding.holder.meter, places.len());
            limits.entry((*kind, *places.entry((kind, id)).or_insert(next))).or_default().push(holding);
        }
        limits.into_values().collect()
    }
}

/// Most used first. A person's count comes once for each of their keys, and the organization's for each
/// agent: those become one.
fn merged<'a>(holdings: impl Iterator<Item = &'a Holding>) -> Vec<(&'a Holding, Holder)> {
    let mut all: Vec<_> = holdings.map(|holding| (holding, holding.holder.clone())).collect();
    all.sort_by_key(|&(Holding { holder: Holder { name, meter, .. }, .. }, _)| {
        (Reverse(meter.used), name, meter.id.as_str(), &meter.subject)
    });
    all.dedup_by(|(_, repeat), (_, first)| {
        let is_repeat = repeat.agent_id.is_none()
            && (&repeat.agent_id, &repeat.name, &repeat.meter.id)
                == (&first.agent_id, &first.name, &first.meter.id);
        if is_repeat {
            first.meter.stopped += repeat.meter.stopped;
        }
        is_repeat
    });
    all
}
