//! One tick's read of the database, and each tab's share of it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use capstan_contract::{AgentPulse, GateActivity, LiveEvent, TenantPulse, Traffic};
use capstan_rules::{AgentId, Approval, Meter, Policy, TenantId, TenantMeter};
use uuid::Uuid;

use super::Tab;
use crate::agent_list::CHART_STEP;
use crate::failure::engine_failed;
use crate::org_activity::Holders;
use crate::{Actor, Admin, Result};

pub(super) struct Reading {
    /// By credential. Those that no longer hold are missing.
    actors: HashMap<Uuid, Actor>,
    policy: Arc<Policy>,
    turn: i64,
    pending: Vec<Approval>,
    /// The requests for exceptions.
    requests: Vec<Uuid>,
    expired: i64,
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
        let policy = admin.policy().await?;
        let agents_in = |shows: &dyn Fn(&Tab, &AgentId) -> bool| -> Vec<_> {
            policy.agents.keys().filter(|id| watched(id, &|tab| shows(tab, id))).cloned().collect()
        };
        let charted = agents_in(&|tab, id| tab.agent.as_ref() == Some(id));
        let meters = charted.iter().cloned().zip(admin.meters(&charted).await?).collect();
        let charts = charted.iter().cloned().zip(admin.traffic(&charted, CHART_STEP).await?).collect();

        let mut listed = agents_in(&Tab::lists);
        listed.sort();
        let pulses = admin.pulses(&listed).await?;
        let org_readers = tabs.iter().filter(|tab| tab.org).filter_map(|tab| actors.get(&tab.credential));
        let holders = admin.holders_for(&org_readers.collect::<Vec<_>>()).await?;
        let turn = admin.engine().turn().await.map_err(engine_failed)?;
        let pending = admin.engine().pending_approvals().await.map_err(engine_failed)?;
        let requests = admin.pending_exception_ids().await?;
        let expired = admin.newly_expired_exceptions().await?;

        let mut gates = HashMap::new();
        for id in agents_in(&|tab, id| tab.gates && tab.agent.as_ref() == Some(id)) {
            gates.insert(id.clone(), admin.gate_activity(&Actor::operator(), id.as_str()).await?);
        }
        let tenants: BTreeSet<_> = tabs.iter().flat_map(|tab| tab.tenants.iter().flatten()).collect();
        let tenants: Vec<_> = tenants.into_iter().cloned().collect();
        let tenants = tenants.iter().cloned().zip(admin.tenant_meters(&tenants).await?).collect();
        Ok(Self {
            actors,
            policy,
            turn,
            pending,
            requests,
            expired,
            meters,
            charts,
            pulses,
            holders,
            gates,
            tenants,
        })
    }

    /// `None` if the tab's person may no longer see what it watches.
    pub fn events_for(&self, tab: &Tab) -> Option<Vec<LiveEvent>> {
        let actor = self.actors.get(&tab.credential)?;
        let mut events = vec![
            self.inbox(actor),
            LiveEvent::Policy { version: self.policy.version, expired: self.expired },
        ];
        if let Some(id) = tab.agent.clone() {
            let effective = self.meters.get(&id).filter(|_| actor.may_read(&id))?.clone();
            events.push(LiveEvent::Agent { effective, traffic: self.charts.get(&id)?.clone(), id });
        }
        if tab.agents {
            let listed = self.pulses.iter().filter(|pulse| tab.lists(&pulse.id) && actor.may_read(&pulse.id));
            events.push(LiveEvent::Agents(listed.cloned().collect()));
        }
        if tab.calls {
            events.push(LiveEvent::Calls { revision: self.turn });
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
        let requests = self.requests.iter().filter(|_| actor.is_admin());
        let all = visible.map(|approval| &approval.id).chain(requests);
        let (waiting, ids) = all.fold((0, 0), |(count, ids), id| (count + 1, ids ^ id.as_u128()));
        LiveEvent::Inbox { waiting, revision: format!("{ids:x}") }
    }
}
