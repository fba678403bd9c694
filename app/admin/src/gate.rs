//! Looking at an agent's gates without passing through them.

use capstan_contract::{GateActivity, Problem};
use capstan_rules::input::{self, Input};
use capstan_rules::{AgentId, Gate, GateReading};
use serde_json::Value;

use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    /// What a gate would say to this input now. It counts nothing, so a viewer may ask too.
    pub async fn try_gate(&self, actor: &Actor, agent: &str, body: &Value) -> Result<GateReading> {
        let agent = actor.agent_to_read(agent)?;
        let saved = self.saved_gates(&agent).await?;
        let (gate, sample) = input::read(body, |fields| {
            let sample = fields.raw("in").cloned().unwrap_or_default();
            let gate = fields.required::<GateOrId>("gate")?;
            Some((gate, sample))
        })?;
        let gate = match gate {
            GateOrId::Gate(gate) => gate,
            GateOrId::Id(id) => saved
                .into_iter()
                .find(|gate| gate.id.as_str() == id)
                .ok_or_else(|| Problem::not_found("gate"))?,
        };
        self.engine().try_gate(&agent, &gate, &sample).await.map_err(engine_failed)
    }

    pub async fn gate_activity(&self, actor: &Actor, agent: &str) -> Result<Vec<GateActivity>> {
        let agent = actor.agent_to_read(agent)?;
        let mut activity = Vec::new();
        for gate in self.saved_gates(&agent).await? {
            let busiest = self.engine().busiest_gate_keys(&agent, &gate).await.map_err(engine_failed)?;
            activity.push(GateActivity { id: gate.id, busiest });
        }
        Ok(activity)
    }

    async fn saved_gates(&self, agent: &AgentId) -> Result<Vec<Gate>> {
        let policy = self.policy().await?;
        Ok(policy.agents.get(agent).ok_or_else(|| Problem::not_found("agent"))?.limits.gates.clone())
    }
}

enum GateOrId {
    Gate(Gate),
    Id(String),
}

impl Input for GateOrId {
    fn read(value: &Value, at: input::At) -> Option<Self> {
        match value.as_str() {
            Some(id) => Some(Self::Id(id.trim().to_owned())),
            None => Gate::read(value, at).map(Self::Gate),
        }
    }
}
