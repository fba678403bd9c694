//! Requests waiting for the writer.

use std::collections::VecDeque;

use capstan_rules::ledger::Ledger;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::places::{Claim, Holder, Places, Seat};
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

struct Seated {
    arrival: u64,
    seat: Seat,
    job: Box<dyn Job>,
}

/// A line for each agent. They are served in turn, so a quiet agent does not wait behind another's flood.
#[derive(Default)]
struct Waiting {
    lines: HashMap<Holder, VecDeque<Seated>>,
    /// Those with someone in line, the next first.
    turns: VecDeque<Holder>,
    arrivals: u64,
    closed: bool,
}

impl Waiting {
    fn push(&mut self, seat: Seat, job: Box<dyn Job>) {
        let line = self.lines.entry(seat.claim.holder.clone()).or_insert_with_key(|holder| {
            self.turns.push_back(holder.clone());
            VecDeque::new()
        });
        self.arrivals += 1;
        line.push_back(Seated { arrival: self.arrivals, seat, job });
    }

    fn pop(&mut self) -> Option<Seated> {
        let holder = self.turns.pop_front()?;
        let line = self.lines.get_mut(&holder)?;
        let first = line.pop_front();
        if line.is_empty() {
            self.lines.remove(&holder);
        } else {
            self.turns.push_back(holder);
        }
        first
    }
}

impl Queue {
    /// Runs `rules` in the next batch, and gives their result once its effects are committed.
    pub async fn submit<T: Send + 'static>(
        &self,
        claim: Claim,
        rules: impl Fn(&Snapshot, &mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let seat = self.places.take(claim.holder, claim.places).ok_or(Error::Overloaded)?;
        let job = Box::new(Submitted { rules, outcome: Err(Error::Unavailable), reply });
        if let waiting @ Waiting { closed: false, .. } = &mut *self.waiting.lock() {
            waiting.push(seat, job);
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
            if self.waiting.lock().turns.is_empty() {
                self.arrived.notified().await;
            }
        }
    }

    pub fn take(&self, most: usize) -> Vec<Box<dyn Job>> {
        let (mut waiting, mut batch, mut places) = (self.waiting.lock(), Vec::new(), 0);
        while let Some(seated) = (places < most).then(|| waiting.pop()).flatten() {
            places += seated.seat.claim.places;
            batch.push(seated);
        }
        drop(waiting);
        batch.sort_by_key(|seated| seated.arrival);
        batch.into_iter().map(|seated| seated.job).filter(|job| !job.is_abandoned()).collect()
    }

    pub fn depth(&self) -> usize {
        self.waiting.lock().lines.values().map(VecDeque::len).sum()
    }

    pub fn close(&self) {
        *self.waiting.lock() = Waiting { closed: true, ..Waiting::default() };
    }
}
