//! Keeps the demo's agents busy, and their held calls coming and going.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use capstan_admin::{Actor, Admin};
use capstan_contract::{ApprovalQuery, HeldCall};
use rand::seq::IndexedRandom;
use serde_json::json;

use super::agent::{CONVERSATION_PREFIX, Pace, SimulatedAgent};

pub const TICK: Duration = Duration::from_millis(500);
const TICKS_BETWEEN_ESCALATIONS: usize = 30;
/// The inbox is topped up to this, and no further, so a demo left running stays tidy.
const WAITING_CALLS: usize = 3;

pub struct Traffic {
    admin: Admin,
    /// Whose inbox it reads.
    reader: Actor,
    agents: Vec<SimulatedAgent>,
    ticks: AtomicUsize,
}

impl Traffic {
    pub async fn start(admin: Admin, reader: Actor, agents: Vec<SimulatedAgent>) -> Result<Self> {
        let traffic = Self { admin, reader, agents, ticks: AtomicUsize::new(0) };
        for agent in &traffic.agents {
            traffic.escalate(agent).await?;
        }
        Ok(traffic)
    }

    pub async fn tick(&self) -> Result<()> {
        let tick = self.ticks.fetch_add(1, Ordering::Relaxed) + 1;
        for agent in &self.agents {
            agent.work_for(self.admin.engine(), TICK, Pace::Live).await?;
        }
        collect_approved(&self.admin, &self.reader, &self.agents).await?;
        let next = self.agents.choose(&mut rand::rng());
        match next {
            Some(agent) if tick.is_multiple_of(TICKS_BETWEEN_ESCALATIONS) => self.escalate(agent).await,
            _ => Ok(()),
        }
    }

    async fn escalate(&self, agent: &SimulatedAgent) -> Result<()> {
        if self.admin.engine().pending_approvals().await?.len() < WAITING_CALLS {
            agent.escalate(self.admin.engine()).await?;
        }
        Ok(())
    }
}

/// Reads them from the inbox, so calls held before a restart are collected too.
pub async fn collect_approved(admin: &Admin, reader: &Actor, agents: &[SimulatedAgent]) -> Result<()> {
    let approved = ApprovalQuery { status: Some("approved".into()), ..ApprovalQuery::default() };
    for HeldCall { approval, arguments, .. } in admin.approvals(reader, &approved).await?.items {
        let is_ours =
            approval.session_id.as_ref().is_some_and(|id| id.as_str().starts_with(CONVERSATION_PREFIX));
        let agent = agents.iter().find(|agent| agent.script.agent.id == approval.agent.as_str());
        if let Some(agent) = agent.filter(|_| is_ours) {
            let body = json!({
                "tool": approval.tool, "arguments": arguments, "approval_id": approval.id,
                "session_id": approval.session_id, "tenant_id": approval.tenant,
            });
            agent.ask(admin.engine(), &body).await?;
        }
    }
    Ok(())
}
