//! Ways in for agents whose code does not change. Each translates a protocol onto the engine, and has
//! no rule of its own.

mod forward;
mod hook;
mod mcp;
mod metrics;
mod model;
mod sender;
mod sse;
mod traces;

use std::time::Duration;

use axum::Router;
use capstan_admin::Admin;
use capstan_engine::{Error, Places};
use capstan_rules::{Caller, Settlement};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

pub use self::hook::hook_denial;
pub use self::metrics::register_metrics;

/// How long a reply waits for its settlement, which goes on afterward.
const SETTLE_WITHIN: Duration = Duration::from_secs(2);
const RETRY_SETTLING_EVERY: Duration = Duration::from_secs(1);
/// An hour's worth. Keys are trusted for only 15 minutes of an outage, which bounds how many pile up.
const SETTLING_TRIES: usize = 3600;
const MAX_IN_FLIGHT: usize = 4096;
const MAX_IN_FLIGHT_PER_AGENT: usize = 1024;

#[derive(Clone)]
pub struct Gateway {
    admin: Admin,
    /// Work that must finish whether or not its client is still there.
    tasks: TaskTracker,
    /// One place for each model or MCP request that has not ended.
    in_flight: Places,
    exporters: traces::Exporters,
}

impl Gateway {
    pub fn new(admin: Admin) -> Self {
        Self {
            admin,
            tasks: TaskTracker::new(),
            in_flight: Places::new(MAX_IN_FLIGHT, MAX_IN_FLIGHT_PER_AGENT),
            exporters: traces::Exporters::default(),
        }
    }

    pub fn router(&self) -> Router {
        Router::new()
            .merge(hook::routes())
            .merge(mcp::routes())
            .merge(model::routes())
            .merge(traces::routes())
            .with_state(self.clone())
    }

    /// Waits until every request that has ended is in the books.
    pub async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Begins at once, and tries again through an outage. The future only waits, and may be dropped.
    fn settle(&self, caller: &Caller, settlement: Settlement) -> impl Future<Output = ()> + use<> {
        let (engine, caller, (settled, done)) =
            (self.admin.engine().clone(), caller.clone(), oneshot::channel());
        self.tasks.spawn(async move {
            let mut settled = Some(settled);
            for _ in 0..SETTLING_TRIES {
                let outcome = engine.settle(&caller, settlement.clone()).await;
                // After one try the reply goes on, whatever came of it.
                settled.take().map(|settled| settled.send(()));
                if matches!(outcome, Ok(()) | Err(Error::InvalidKey)) || engine.pool().is_closed() {
                    return;
                }
                sleep(RETRY_SETTLING_EVERY).await;
            }
            tracing::warn!(reservation = %settlement.reservation, "a request stays counted at its estimate");
        });
        async move { drop(timeout(SETTLE_WITHIN, done).await) }
    }
}
