//! Requests waiting for the writer.

use std::collections::VecDeque;

use capstan_rules::AgentId;
use capstan_rules::ledger::Ledger;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::snapshot::Snapshot;
use crate::{Error, Result};

const MAX_BATCH: usize = 512;
/// Well under the whole, so that one agent's flood leaves room for the others.
const MAX_WAITING_PER_AGENT: usize = 2048;
const MAX_WAITING: usize = 16_384;

/// Some rules to run, and somewhere to send what they give.
pub(crate) trait Job: Send {
    /// Whose share of the queue it takes. A program that embeds the engine has one too.
    fn agent(&self) -> &Option<AgentId>;
    fn is_abandoned(&self) -> bool;
    /// May run several times. The last run is the one that was committed.
    fn run(&mut self, snapshot: &Snapshot, ledger: &mut Ledger);
    fn finish(self: Box<Self>, committed: Result<()>);
}

struct Submitted<F, T> {
    agent: Option<AgentId>,
    rules: F,
    outcome: Result<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: Fn(&Snapshot, &mut Ledger) -> Result<T> + Send> Job for Submitted<F, T> {
    fn agent(&self) -> &Option<AgentId> {
        &self.agent
    }

    fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    fn run(&mut self, snapshot: &Snapshot, ledger: &mut Ledger) {
        self.outcome = (self.rules)(snapshot, ledger);
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        // The caller may have hung up.
        let _ = self.reply.send(committed.and(self.outcome));
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<Waiting>,
    arrived: Notify,
}

#[derive(Default)]
struct Waiting {
    jobs: VecDeque<Box<dyn Job>>,
    per_agent: HashMap<Option<AgentId>, usize>,
    closed: bool,
}

impl Queue {
    /// Runs `rules` in the next batch, and gives their result once its effects are committed.
    pub async fn submit<T: Send + 'static>(
        &self,
        agent: Option<AgentId>,
        rules: impl Fn(&Snapshot, &mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        self.push(Box::new(Submitted { agent, rules, outcome: Err(Error::Unavailable), reply }))?;
        outcome.await.unwrap_or(Err(Error::Overloaded))
    }

    fn push(&self, job: Box<dyn Job>) -> Result<()> {
        let Waiting { jobs, per_agent, closed } = &mut *self.waiting.lock();
        if *closed {
            return Err(Error::Overloaded);
        }
        let of_agent = per_agent.entry(job.agent().clone()).or_default();
        if *of_agent >= MAX_WAITING_PER_AGENT || jobs.len() >= MAX_WAITING {
            return Err(Error::Overloaded);
        }
        *of_agent += 1;
        jobs.push_back(job);
        self.arrived.notify_one();
        Ok(())
    }

    /// All that are waiting, up to a batch, in order of arrival. There is no timer: a lone request goes alone.
    pub async fn next_batch(&self) -> Vec<Box<dyn Job>> {
        loop {
            let batch = self.take(MAX_BATCH);
            if !batch.is_empty() {
                return batch;
            }
            if self.waiting.lock().jobs.is_empty() {
                self.arrived.notified().await;
            }
        }
    }

    pub fn take(&self, most: usize) -> Vec<Box<dyn Job>> {
        let Waiting { jobs, per_agent, .. } = &mut *self.waiting.lock();
        let mut batch: Vec<_> = jobs.drain(..most.min(jobs.len())).collect();
        for job in &batch {
            if let Some(of_agent) = per_agent.get_mut(job.agent()) {
                *of_agent -= 1;
            }
        }
        batch.retain(|job| !job.is_abandoned());
        batch
    }

    pub fn close(&self) {
        *self.waiting.lock() = Waiting { closed: true, ..Waiting::default() };
    }
}
