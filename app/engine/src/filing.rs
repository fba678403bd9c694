//! When a backlog is filed: before anyone reads its tables, and whenever it grows long.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use sqlx::PgPool;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::outage::or_give_up;
use crate::shared_work::SharedWork;
use crate::store::{backlog, records};
use crate::{Engine, Result};

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(crate) enum Backlog {
    /// Changes to cells and tallies.
    Counts,
    /// Of calls and usage.
    Records,
}

impl Backlog {
    /// More would rewrite busy rows less often, and keep a reader waiting longer.
    fn due_at(self) -> usize {
        match self {
            Self::Counts => 30_000,
            Self::Records => 8_000,
        }
    }
}

pub(crate) struct Filing {
    backlog: Backlog,
    /// What this node has added, and no filing has begun on.
    waiting: AtomicUsize,
    due: Notify,
    begun: Notify,
    work: SharedWork,
}

impl Filing {
    pub fn of(backlog: Backlog) -> Self {
        Self {
            backlog,
            waiting: 0.into(),
            due: Notify::new(),
            begun: Notify::new(),
            work: SharedWork::default(),
        }
    }

    pub fn added(&self, count: usize) {
        if self.waiting.fetch_add(count, Relaxed) + count >= self.backlog.due_at() {
            self.due.notify_one();
        }
    }

    /// Slows a writer that is outrunning the filing.
    pub async fn keep_pace(&self) {
        let begun = self.begun.notified();
        if self.waiting.load(Relaxed) >= 4 * self.backlog.due_at() {
            let _ = timeout(LONGEST_PAUSE, begun).await;
        }
    }

    pub async fn when_due(&self, pool: &PgPool) {
        loop {
            self.due.notified().await;
            if self.waiting.load(Relaxed) >= self.backlog.due_at() {
                // The engine's tick meets the same failure, and reports it.
                let _ = self.file(pool).await;
            }
        }
    }

    async fn file(&self, pool: &PgPool) -> Result<()> {
        let work = async {
            let taken = self.waiting.swap(0, Relaxed);
            self.begun.notify_waiters();
            let filed = or_give_up(async {
                let connection = &mut *pool.acquire().await?;
                match self.backlog {
                    Backlog::Counts => backlog::file(connection).await,
                    Backlog::Records => records::file(connection).await,
                }
            });
            filed.await.inspect_err(|_| _ = self.waiting.fetch_add(taken, Relaxed))
        };
        self.work.since(Instant::now(), Box::pin(work)).await
    }
}

impl Engine {
    /// The pool, once its cells and tallies hold every decision made before this call.
    pub(crate) async fn with_counts(&self) -> Result<&PgPool> {
        self.node.counts.file(self.pool()).await.map(|()| self.pool())
    }

    /// The pool, once its tables of calls and usage hold every record made before this call.
    pub async fn with_records(&self) -> Result<&PgPool> {
        self.node.records.file(self.pool()).await.map(|()| self.pool())
    }
}
