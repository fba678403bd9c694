//! Requests waiting for the writer.

use std::collections::VecDeque;

use capstan_rules::ledger::Ledger;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::places::{Claim, Places, Seat};
use crate::snapshot::Snapshot;
use crate::{Error, Result};

/// In places, so that a batch of large requests is a short one.
const MAX_BATCH: usize = 512;

/// Some rules to run, and somewhere to send what they give.
pub(crate) trait Job: Send {
    fn is_abandoned(&self) -> bool;
    /// May run several times. The last run is the one that was committed.
    fn run(&mut self, snapshot: &Snapshot, ledger: &mut Ledger);
    fn finish(self: Box<Self>, committed: Result<()>);
}

struct Submitted<F, T> {
    rules: F,
    outcome: Result<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: Fn(&Snapshot, &mut Ledger) -> Result<T> + Send> Job for Submitted<F, T> {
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
    places: Places,
}

#[derive(Default)]
struct Waiting {
    jobs: VecDeque<(Seat, Box<dyn Job>)>,
    closed: bool,
}

impl Queue {
    /// Runs `rules` in the next batch, and gives their result once its effects are committed.
    pub async fn submit<T: Send + 'static>(
        &self,
        claim: Claim,
        rules: impl Fn(&Snapshot, &mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let seat = self.places.take(claim).ok_or(Error::Overloaded)?;
        let job = Box::new(Submitted { rules, outcome: Err(Error::Unavailable), reply });
        if let Waiting { jobs, closed: false } = &mut *self.waiting.lock() {
            jobs.push_back((seat, job));
            self.arrived.notify_one();
        } else {
            return Err(Error::Overloaded);
        }
        outcome.await.unwrap_or(Err(Error::Overloaded))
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
        let (mut waiting, mut batch, mut places) = (self.waiting.lock(), Vec::new(), 0);
        while let Some((seat, job)) = (places < most).then(|| waiting.jobs.pop_front()).flatten() {
            places += seat.claim.places;
            batch.extend((!job.is_abandoned()).then_some(job));
        }
        batch
    }

    pub fn depth(&self) -> usize {
        self.waiting.lock().jobs.len()
    }

    pub fn close(&self) {
        *self.waiting.lock() = Waiting { closed: true, ..Waiting::default() };
    }
}
