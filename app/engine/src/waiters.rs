//! Callers waiting for a person. The answer may come on any node, so each node polls for all of its
//! waiters at once. `NOTIFY` would put a global lock into commits.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use sqlx::PgPool;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::Clock;
use crate::places::{Claim, Places};

const POLL_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Waiters {
    answered: Mutex<HashMap<Uuid, watch::Sender<()>>>,
    /// With none free, a held call or a gate is answered at once, as if it had not asked to wait.
    places: Places,
    closed: CancellationToken,
}

impl Waiters {
    /// True once the approval is no longer pending; false if the wait ends first.
    pub async fn until_answered(&self, claim: Claim, approval: Uuid, deadline: Instant) -> bool {
        if Instant::now() >= deadline {
            return false;
        }
        let mut answered = self.answered.lock().entry(approval).or_default().subscribe();
        matches!(self.wait(claim, timeout_at(deadline, answered.changed())).await, Some(Ok(Ok(()))))
    }

    /// `None` if there is no place to wait, or the node is stopping.
    pub async fn wait<T>(&self, claim: Claim, until: impl Future<Output = T>) -> Option<T> {
        let _seat = self.places.take(claim.holder, claim.places)?;
        self.closed.run_until_cancelled(until).await
    }

    pub async fn watch(&self, pool: &PgPool, clock: &Clock) {
        loop {
            sleep(POLL_EVERY).await;
            let ids = self.awaited();
            if ids.is_empty() {
                continue;
            }
            let settled = sqlx::query_scalar!(
                "SELECT id FROM approvals WHERE id = ANY($1) AND (status <> 'pending' OR expires_at <= $2)",
                &ids,
                clock.now(),
            );
            // In an outage the waits run out by themselves.
            for id in settled.fetch_all(pool).await.unwrap_or_default() {
                if let Some(answered) = self.answered.lock().remove(&id) {
                    answered.send_replace(());
                }
            }
        }
    }

    pub fn count(&self) -> usize {
        self.places.seats()
    }

    fn awaited(&self) -> Vec<Uuid> {
        let mut answered = self.answered.lock();
        answered.retain(|_, sender| !sender.is_closed());
        answered.keys().copied().collect()
    }

    pub async fn closed(&self) {
        self.closed.cancelled().await;
    }

    /// Ends every wait, and lets no other begin.
    pub fn close(&self) {
        self.closed.cancel();
    }
}
