//! Why a slow batch failed. It is an outage only if a new connection gets no answer either: a node that is
//! merely slow must not let limits fail open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::time::{sleep, timeout};

use crate::{Error, Result, store};

/// Leaves time to answer every request within two seconds.
pub(crate) const PATIENCE: Duration = Duration::from_millis(1700);
const PROBE_AFTER: Duration = Duration::from_millis(600);
const SHORTEST_PROBE: Duration = Duration::from_millis(200);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Ends when a batch has taken too long. Meanwhile it frees the lock of a node that has frozen.
pub(crate) async fn why_so_slow(options: Arc<PgConnectOptions>) -> Error {
    let began = Instant::now();
    sleep(PROBE_AFTER).await;
    let mut connection = match probe(&options, PATIENCE - PROBE_AFTER).await {
        Ok(connection) => connection,
        Err(outage) => return outage,
    };
    let wait = async {
        loop {
            if let Some(connection) = &mut connection {
                // If this fails, so does the batch, which is reported.
                let _ = store::evict_frozen_holder(connection).await;
            }
            sleep(LOOK_EVERY).await;
        }
    };
    let _: Result<(), _> = timeout(PATIENCE.saturating_sub(began.elapsed()), wait).await;
    Error::Overloaded
}

/// A node that was slow under the lock has been taken for frozen, and has lost its connection for that.
pub(crate) async fn why_cut_off(error: Error, options: &PgConnectOptions, began: Instant) -> Error {
    if began.elapsed() < store::FROZEN_AFTER {
        return error;
    }
    let left = PATIENCE.saturating_sub(began.elapsed()).max(SHORTEST_PROBE);
    probe(options, left).await.err().unwrap_or(Error::Overloaded)
}

/// An error is an outage. `None` is a database that answers with a refusal, as when it has too many clients.
async fn probe(options: &PgConnectOptions, within: Duration) -> Result<Option<PgConnection>> {
    let connected = timeout(within, PgConnection::connect_with(options)).await;
    match connected.map_err(|_| Error::Unavailable)?.map_err(Error::from) {
        Err(error) if error.is_outage() => Err(error),
        answered => Ok(answered.ok()),
    }
}
