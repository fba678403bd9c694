//! Enforces limits exactly, on Postgres, across any number of processes.
//!
//! Requests queue in front of one writer, which decides all that are waiting, commits their effects
//! together, and only then answers. The rules are in `capstan-rules`; this crate only stores.

mod approvals;
mod authorize;
mod clock;
mod diagnosis;
mod error;
mod exceptions;
mod filing;
mod gates;
mod meters;
mod metrics;
mod notices;
mod observed;
mod outage;
mod places;
mod policy_change;
pub mod policy_engine;
mod queue;
mod replay;
mod reports;
mod retention;
mod secret;
mod session;
mod shared_work;
mod snapshot;
mod spans;
mod spending;
mod store;
mod tenants;
mod traffic;
mod upkeep;
mod waiters;
mod writer;

use std::sync::Arc;

use capstan_rules::{Policy, Time};
use sqlx::PgPool;
use sqlx::migrate::Migrator;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

pub use self::approvals::{ApprovalFilter, EarlierCall, HeldCall, Statuses};
pub use self::clock::Clock;
pub use self::error::{Error, Result};
pub use self::exceptions::granted_exceptions;
use self::filing::{Backlog, Filing};
pub use self::meters::KeyMeter;
use self::metrics::Metrics;
pub use self::notices::post_notices;
pub use self::observed::Observed;
use self::outage::Contact;
pub use self::places::{Holder, Places, Seat};
pub use self::policy_change::PolicyChange;
use self::queue::Queue;
use self::reports::Rollups;
pub use self::reports::{CallFilter, Group, Order, RecordedCall, Selection, Sums, UsageGroup};
pub use self::retention::{Due, Kept, MOST_COUNTED};
pub use self::secret::Secret;
use self::snapshot::Snapshots;
pub use self::spending::UnpricedModel;
pub use self::traffic::TrafficSeries;
use self::waiters::Waiters;
use self::writer::Writer;

pub static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

/// A handle on the engine. Its tasks end when the last handle is dropped, or the pool is closed.
#[derive(Clone)]
pub struct Engine {
    node: Arc<Node>,
    _tasks: Arc<DropGuard>,
}

/// What the handles and the tasks share.
struct Node {
    pool: PgPool,
    clock: Clock,
    snapshots: Snapshots,
    queue: Queue,
    waiters: Waiters,
    contact: Contact,
    counts: Filing,
    records: Filing,
    rollups: Rollups,
    replays: tokio::sync::Semaphore,
    metrics: Metrics,
}

impl Engine {
    /// The database must have been brought up to date with [`MIGRATOR`].
    pub async fn start(pool: PgPool, clock: Clock) -> Result<Self> {
        clock.correct(&pool).await?;
        let snapshots = Snapshots::load(&pool).await?;
        let (queue, waiters, contact) = (Queue::default(), Waiters::default(), Contact::new(clock.now()));
        let node = Arc::new(Node {
            pool,
            clock,
            snapshots,
            queue,
            waiters,
            contact,
            counts: Filing::of(Backlog::Counts),
            records: Filing::of(Backlog::Records),
            rollups: Rollups::default(),
            replays: tokio::sync::Semaphore::new(replay::AT_ONCE),
            metrics: Metrics::default(),
        });
        let dropped = CancellationToken::new();
        let (tasks, stop) = (node.clone(), dropped.clone());
        // A task of its own, so that merging the backlog does not hold up the writer.
        let filer = node.clone();
        let filer = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::join!(filer.counts.when_due(&filer.pool), filer.records.when_due(&filer.pool))
        }));
        tokio::spawn(async move {
            tokio::select! {
                _ = Writer::new(&tasks).run() => {}
                _ = tasks.waiters.watch(&tasks.pool, &tasks.clock) => {}
                _ = filer => {}
                _ = tasks.pool.close_event() => {}
                _ = stop.cancelled() => {}
            }
            tasks.waiters.close();
            tasks.queue.close();
        });
        Ok(Self { node, _tasks: Arc::new(dropped.drop_guard()) })
    }

    pub fn pool(&self) -> &PgPool {
        &self.node.pool
    }

    pub fn now(&self) -> Time {
        self.node.clock.now()
    }

    /// An id that sorts by [`Self::now`].
    pub fn new_id(&self) -> uuid::Uuid {
        self.node.clock.new_id()
    }

    /// Ends after this long by the engine's clock.
    pub async fn sleep(&self, time: std::time::Duration) {
        self.node.clock.sleep_until(self.now() + time).await;
    }

    /// The limits and agents as of this call.
    pub async fn policy(&self) -> Result<Arc<Policy>> {
        Ok(self.node.snapshots.fresh(self.pool()).await?.policy.clone())
    }

    /// The newest that this node has seen, with no query. Decisions may already go by a newer one.
    pub fn known_policy(&self) -> Arc<Policy> {
        self.node.snapshots.latest().policy.clone()
    }

    /// Ends once [`Self::shutdown`] has been called, for streams that would otherwise go on for ever.
    pub async fn stopping(&self) {
        self.node.waiters.closed().await;
    }

    /// Answers the callers who are waiting for a person, so that they can collect on another node.
    /// Decisions go on until the engine is dropped.
    pub async fn shutdown(&self) {
        self.node.waiters.close();
    }
}
