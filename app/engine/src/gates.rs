//! Running gates, with their waits, and looking at them without counting.

use std::cmp::Reverse;
use std::sync::Arc;

use capstan_rules::decide::gate::{self, Denial, UnknownGate};
use capstan_rules::memory::Memory;
use capstan_rules::{AgentId, Caller, Gate, GateReading, GateReply, LimitId, Port, json};
use chrono::TimeDelta;
use futures::TryStreamExt;
use serde_json::Value;

use crate::error::unreadable;
use crate::places::Claim;
use crate::{Engine, Result};

const BUSIEST_KEYS: usize = 5;
const KEYS_AT_A_TIME: usize = 1000;

impl Engine {
    /// Runs `first` and then `rest` in order, up to the first gate that denies. One with the `wait` policy
    /// suspends the run until its next window, and the chain goes on from there.
    pub async fn run_gates(
        &self,
        caller: &Caller,
        first: LimitId,
        rest: Vec<LimitId>,
        input: Value,
    ) -> Result<Result<GateReply, UnknownGate>> {
        let last = rest.last().unwrap_or(&first).clone();
        let (mut chain, input): (Arc<[LimitId]>, _) =
            ([first].into_iter().chain(rest).collect(), Arc::new(input));
        let (began, bytes) = (self.now(), json::weight(input.to_string().as_bytes()));
        loop {
            let (ran, degraded) = self.run_chain(caller, chain.clone(), input.clone(), bytes).await?;
            let denial = match ran {
                Err(unknown) => return Ok(Err(unknown)),
                Ok(None) => {
                    return Ok(Ok(GateReply {
                        port: Port::Allow,
                        gate: last,
                        value: Arc::unwrap_or_clone(input),
                        degraded,
                    }));
                }
                Ok(Some(denial)) => denial,
            };
            chain = chain.iter().skip(denial.index).cloned().collect();
            let soon = denial.reopens.filter(|(at, most)| *at - began <= TimeDelta::seconds(*most));
            let waited = match soon {
                Some((at, _)) => {
                    self.node
                        .waiters
                        .wait(Claim::new(Some(&caller.agent), bytes), self.node.clock.sleep_until(at))
                        .await
                }
                None => None,
            };
            if waited.is_none() {
                let gate = chain.first().cloned().unwrap_or(last);
                return Ok(Ok(GateReply { port: Port::Deny, gate, value: denial.value(), degraded }));
            }
        }
    }

    /// With whether it was answered in an outage.
    async fn run_chain(
        &self,
        caller: &Caller,
        chain: Arc<[LimitId]>,
        input: Arc<Value>,
        bytes: usize,
    ) -> Result<(Result<Option<Denial>, UnknownGate>, bool)> {
        let (gates, value) = (chain.clone(), input.clone());
        let ran = self.for_caller(caller, bytes, move |_, agent, caller, ledger| {
            (gate::run(agent, caller, &gates, &value, ledger), false)
        });
        self.or_in_outage(ran.await, |snapshot, now| {
            let agent = snapshot.agent_of(caller, now)?;
            Ok(Some((
                Memory::default().run(now, |ledger| gate::run(agent, caller, &chain, &input, ledger)),
                true,
            )))
        })
    }

    /// What a gate, saved or not, would answer now. Nothing is counted.
    pub async fn try_gate(&self, agent: &AgentId, gate: &Gate, input: &Value) -> Result<GateReading> {
        self.peek(|ledger| gate::read(agent, gate, input, ledger)).await
    }

    /// The fullest keys in the gate's present window. A gate on the whole agent has one reading.
    pub async fn busiest_gate_keys(&self, agent: &AgentId, gate: &Gate) -> Result<Vec<GateReading>> {
        let mut busiest = Vec::new();
        for keys in self.recent_keys(agent, gate).await?.chunks(KEYS_AT_A_TIME) {
            let readings: Vec<_> = self
                .peek(|ledger| keys.iter().map(|key| gate::of_key(agent, gate, key, ledger)).collect())
                .await?;
            busiest.extend(readings.into_iter().filter(|reading| reading.used > 0));
            busiest.sort_by_key(|reading| Reverse(reading.used));
            busiest.truncate(BUSIEST_KEYS);
        }
        Ok(busiest)
    }

    async fn recent_keys(&self, agent: &AgentId, gate: &Gate) -> Result<Vec<String>> {
        if !gate.is_per_key() {
            return Ok(vec![String::new()]);
        }
        let series = gate::keys_series(agent, gate);
        let mut rows =
            sqlx::query!("SELECT subject, contents FROM cells WHERE series = $1 ORDER BY subject", series)
                .fetch(self.with_counts().await?);
        let (mut keys, now) = (Vec::new(), self.now());
        while let Some(row) = rows.try_next().await? {
            if gate::is_recent(gate, &serde_json::from_str(&row.contents).map_err(unreadable)?, now) {
                keys.push(row.subject);
            }
        }
        Ok(keys)
    }
}
