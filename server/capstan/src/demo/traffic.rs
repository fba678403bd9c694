//! Plays the demo agents' scripts against the real engine.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use capstan_admin::{Actor, Admin};
use capstan_contract::{ApprovalQuery, HeldCall, Problem};
use capstan_rules::Request;
use futures::future::try_join_all;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::scenario::SimulatedAgent;

pub const TICK: Duration = Duration::from_millis(500);
const TICKS_AN_HOUR: u32 = 7200;
const TICKS_BETWEEN_ESCALATIONS: usize = 30;
/// The inbox is topped up to this, and no further, so a demo left running stays tidy.
const WAITING_CALLS: u64 = 3;
/// Tells the simulation's held calls from those that somebody makes by hand.
const CONVERSATION_PREFIX: &str = "demo-";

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
            if agent.is_new {
                let habits = agent.script.habits.iter();
                let requests = habits.flat_map(|habit| (0..habit.head_start).map(|_| &habit.request));
                try_join_all(requests.map(|request| traffic.converse(agent, std::slice::from_ref(request))))
                    .await?;
            }
        }
        Ok(traffic)
    }

    pub async fn tick(&self) -> Result<()> {
        let tick = self.ticks.fetch_add(1, Ordering::Relaxed) + 1;
        for agent in &self.agents {
            for habit in &agent.script.habits {
                if rand::random_range(0..TICKS_AN_HOUR) < habit.per_hour {
                    self.converse(agent, std::slice::from_ref(&habit.request)).await?;
                }
            }
        }
        self.collect_approved().await?;
        let next = self.agents.choose(&mut rand::rng());
        match next {
            Some(agent) if tick.is_multiple_of(TICKS_BETWEEN_ESCALATIONS) => self.escalate(agent).await,
            _ => Ok(()),
        }
    }

    async fn escalate(&self, agent: &SimulatedAgent) -> Result<()> {
        if self.admin.waiting(&self.reader).await? < WAITING_CALLS {
            self.converse(agent, &agent.script.escalation).await?;
        }
        Ok(())
    }

    /// Makes the requests in order, in a new conversation with one of the agent's customers.
    async fn converse(&self, agent: &SimulatedAgent, requests: &[Value]) -> Result<()> {
        let session = format!("{CONVERSATION_PREFIX}{:06x}", rand::random_range(0..1 << 24));
        let tenant = agent.script.customers.choose(&mut rand::rng());
        let number = rand::random_range(1000..10_000).to_string();
        for request in requests {
            let mut body: serde_json::Map<_, _> =
                serde_json::from_str(&request.to_string().replace("{n}", &number))?;
            body.extend([("session_id".into(), json!(session)), ("tenant_id".into(), json!(tenant))]);
            self.ask(agent, &body.into()).await?;
        }
        Ok(())
    }

    /// Reads them from the inbox, so calls held before a restart are collected too.
    async fn collect_approved(&self) -> Result<()> {
        let approved = ApprovalQuery { status: Some("approved".into()), ..ApprovalQuery::default() };
        for HeldCall { approval, arguments, .. } in self.admin.approvals(&self.reader, &approved).await?.items
        {
            let is_ours =
                approval.session_id.as_ref().is_some_and(|id| id.as_str().starts_with(CONVERSATION_PREFIX));
            let agent = self.agents.iter().find(|agent| agent.script.agent.id == approval.agent.as_str());
            if let Some(agent) = agent.filter(|_| is_ours) {
                let body = json!({
                    "tool": approval.tool, "arguments": arguments, "approval_id": approval.id,
                    "session_id": approval.session_id, "tenant_id": approval.tenant,
                });
                self.ask(agent, &body).await?;
            }
        }
        Ok(())
    }

    /// An agent whose key somebody has revoked falls silent, as a real one would.
    async fn ask(&self, agent: &SimulatedAgent, body: &Value) -> Result<()> {
        let engine = self.admin.engine();
        if let Some(caller) = engine.identify(&agent.key).await? {
            engine.authorize(&caller, Request::read(body).map_err(Problem::from)?).await?;
        }
        Ok(())
    }
}
