//! When the backlog is filed: before anyone reads counts from the tables, and whenever it grows long.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use sqlx::PgPool;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::outage::or_give_up;
use crate::shared_work::SharedWork;
use crate::store::backlog;
use crate::{Engine, Result};

/// In changes. More would rewrite busy counters less often, and keep a reader waiting longer.
const DUE_AT: usize = 30_000;
const OVERDUE_AT: usize = 2 * DUE_AT;
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Filing {
    /// The changes that this node has added, and that no filing has begun on.
    waiting: AtomicUsize,
    due: Notify,
    begun: Notify,
    work: SharedWork,
}

impl Filing {
    pub fn added(&self, changes: usize) {
        if self.waiting.fetch_add(changes, Relaxed) + changes >= DUE_AT {
            self.due.notify_one();
        }
    }

    /// Slows a writer that is outrunning the filing.
    pub async fn keep_pace(&self) {
        let begun = self.begun.notified();
        if self.waiting.load(Relaxed) >= OVERDUE_AT {
            let _ = timeout(LONGEST_PAUSE, begun).await;
        }
    }

    pub async fn when_due(&self, pool: &PgPool) {
        loop {
            self.due.notified().await;
            if self.waiting.load(Relaxed) >= DUE_AT {
                // The engine's tick meets the same failure, and reports it.
                let _ = self.file(pool).await;
            }
        }
    }

    async fn file(&self, pool: &PgPool) -> Result<()> {
        let work = async {
            let taken = self.waiting.swap(0, Relaxed);
            self.begun.notify_waiters();
            let filed = or_give_up(async { backlog::file(&mut *pool.acquire().await?).await }).await;
            filed.inspect_err(|_| _ = self.waiting.fetch_add(taken, Relaxed))
        };
        self.work.since(Instant::now(), work).await
    }
}

impl Engine {
    /// The pool, once its cells and tallies hold every decision made before this call.
    pub(crate) async fn filed(&self) -> Result<&PgPool> {
        self.node.filing.file(self.pool()).await?;
        Ok(self.pool())
    }
}
