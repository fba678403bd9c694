//! Answering while Postgres cannot be reached. What may be answered is a rule; this only says when.

use std::time::Duration;

use capstan_rules::Time;
use chrono::TimeDelta;
use parking_lot::Mutex;

use crate::snapshot::Snapshot;
use crate::{Engine, Error, Result};

/// How long keys and limits are trusted with no way to learn of a revocation.
const TRUSTED_FOR: TimeDelta = TimeDelta::minutes(15);
const LOG_EVERY: TimeDelta = TimeDelta::seconds(10);
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

/// For work that must end before it can be tried again. A connection that goes silent in the middle of a
/// query, as in a failover, may never close.
pub(crate) async fn or_give_up<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(GIVE_UP_AFTER, work).await.unwrap_or(Err(Error::Unavailable))
}

/// How this node stands with its database.
pub(crate) struct Contact(Mutex<State>);

struct State {
    last_made: Time,
    next_log: Time,
    unlogged: usize,
}

impl Contact {
    pub fn new(now: Time) -> Self {
        Self(Mutex::new(State { last_made: now, next_log: now, unlogged: 0 }))
    }

    pub fn made(&self, now: Time) {
        self.0.lock().last_made = now;
    }

    pub fn failed(&self, error: &Error, requests: usize, now: Time) {
        let mut state = self.0.lock();
        state.unlogged += requests;
        if now >= state.next_log {
            state.next_log = now + LOG_EVERY;
            let requests = std::mem::take(&mut state.unlogged);
            tracing::warn!(target: "quota", %error, requests, "quota.store_degraded");
        }
    }
}

impl Engine {
    /// `decided`, or if an outage prevented that, what `without_store` can say from the limits last seen.
    pub(crate) fn or_in_outage<T>(
        &self,
        decided: Result<T>,
        without_store: impl FnOnce(&Snapshot, Time) -> Result<Option<T>>,
    ) -> Result<T> {
        decided.or_else(|error| {
            let now = self.now();
            if !error.is_outage() || now >= self.node.contact.0.lock().last_made + TRUSTED_FOR {
                return Err(error);
            }
            without_store(&self.node.snapshots.latest(), now)?.ok_or(error)
        })
    }
}
