//! One tick's read of the database, and each tab's share of it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use capstan_contract::{AgentPulse, GateActivity, LiveEvent, TenantPulse, Traffic};
use capstan_rules::{AgentId, Approval, Meter, Policy, TenantId, TenantMeter};
use chrono::TimeDelta;
use uuid::Uuid;

use super::Tab;
use crate::agent_list::{CHART_STEP, SPARKLINE_STEP, fullest};
use crate::failure::engine_failed;
use crate::org_activity::Holders;
use crate::{Actor, Admin, Result, agent};

pub(super) struct Reading {
    /// By credential. Those that no longer hold are missing.
    actors: HashMap<Uuid, Actor>,
    policy: Arc<Policy>,
    pending: Vec<Approval>,
    meters: HashMap<AgentId, Vec<Meter>>,
    charts: HashMap<AgentId, Traffic>,
    pulses: Vec<AgentPulse>,
    holders: Holders,
    gates: HashMap<AgentId, Vec<GateActivity>>,
    tenants: HashMap<TenantId, Vec<TenantMeter>>,
}

impl Reading {
    pub async fn take(admin: &Admin, tabs: &[Arc<Tab>]) -> Result<Self> {
        let credentials: Vec<_> = tabs.iter().map(|tab| tab.credential).collect();
        let actors = admin.actors_by_credential(&credentials).await?.into_iter();
        let actors: HashMap<_, _> = actors.filter_map(|actor| Some((actor.credential?, actor))).collect();
        let watched = |id: &AgentId, shows: &dyn Fn(&Tab) -> bool| {
            tabs.iter()
                .any(|tab| shows(tab) && actors.get(&tab.credential).is_some_and(|actor| actor.may_read(id)))
        };
        let is_charted = |id: &AgentId| watched(id, &|tab| tab.agent.as_ref() == Some(id));

        let policy = admin.policy().await?;
        let ids =
            policy.agents.keys().filter(|id| is_charted(id) || watched(id, &|tab| tab.agents || tab.org));
        let ids: Vec<_> = ids.map(AgentId::to_string).collect();
        let (mut agents, mut meters) = (Vec::new(), Vec::new());
        if !ids.is_empty() {
            agents =
                agent::load_many(&mut *admin.pool().acquire().await?, &Actor::operator(), Some(&ids)).await?;
            meters = admin.meters(&agent::ids(&agents)).await?;
        }
        let holders = if tabs.iter().any(|tab| tab.org) {
            admin.holders(&agents, &meters).await?
        } else {
            Holders::default()
        };
        let ids = agent::ids(&agents);
        let meters: HashMap<_, _> = ids.iter().cloned().zip(meters).collect();

        let charts = traffic_of(admin, &ids, is_charted, CHART_STEP).await?.collect();
        let sparklines = traffic_of(admin, &ids, |id| watched(id, &|tab| tab.agents), SPARKLINE_STEP).await?;
        let pulse =
            |(id, traffic)| AgentPulse { fullest: meters.get(&id).and_then(|all| fullest(all)), id, traffic };
        let pulses = sparklines.map(pulse).collect();
        let pending = admin.engine().pending_approvals().await.map_err(engine_failed)?;

        let mut gates = HashMap::new();
        for id in ids.iter().filter(|id| watched(id, &|tab| tab.gates && tab.agent.as_ref() == Some(id))) {
            gates.insert(id.clone(), admin.gate_activity(&Actor::operator(), id.as_str()).await?);
        }
        let tenants: BTreeSet<_> = tabs.iter().flat_map(|tab| tab.tenants.iter().flatten()).collect();
        let tenants: Vec<_> = tenants.into_iter().cloned().collect();
        let tenants = tenants.iter().cloned().zip(admin.tenant_meters(&tenants).await?).collect();
        Ok(Self { actors, policy, pending, meters, charts, pulses, holders, gates, tenants })
    }

    /// `None` if the tab's person may no longer see what it watches.
    pub fn events_for(&self, tab: &Tab) -> Option<Vec<LiveEvent>> {
        let actor = self.actors.get(&tab.credential)?;
        let mut events = vec![self.inbox(actor), LiveEvent::Policy { version: self.policy.version }];
        if let Some(id) = tab.agent.clone() {
            let effective = self.meters.get(&id).filter(|_| actor.may_read(&id))?.clone();
            events.push(LiveEvent::Agent { effective, traffic: self.charts.get(&id)?.clone(), id });
        }
        if tab.agents {
            events.push(LiveEvent::Agents(
                self.pulses.iter().filter(|pulse| actor.may_read(&pulse.id)).cloned().collect(),
            ));
        }
        if tab.org {
            events.push(LiveEvent::Org(self.holders.fullest_for(actor)));
        }
        if tab.gates {
            events.push(LiveEvent::Gates(self.gates.get(tab.agent.as_ref()?)?.clone()));
        }
        if let Some(ids) = &tab.tenants {
            let pulse =
                |id: &TenantId| Some(TenantPulse { id: id.clone(), meters: self.tenants.get(id)?.clone() });
            events
                .push(LiveEvent::Tenants(actor.reads_all().then(|| ids.iter().filter_map(pulse).collect())?));
        }
        Some(events)
    }

    fn inbox(&self, actor: &Actor) -> LiveEvent {
        let decider = actor.decider(&self.policy.org);
        let visible =
            self.pending.iter().filter(|approval| decider.as_ref().is_some_and(|who| who.may_see(approval)));
        let (waiting, ids) =
            visible.fold((0, 0), |(count, ids), approval| (count + 1, ids ^ approval.id.as_u128()));
        LiveEvent::Inbox { waiting, revision: format!("{ids:x}") }
    }
}

async fn traffic_of(
    admin: &Admin,
    ids: &[AgentId],
    wanted: impl Fn(&AgentId) -> bool,
    step: TimeDelta,
) -> Result<impl Iterator<Item = (AgentId, Traffic)>> {
    let ids: Vec<_> = ids.iter().filter(|id| wanted(id)).cloned().collect();
    let traffic = admin.traffic(&ids, step).await?;
    Ok(ids.into_iter().zip(traffic))
}
