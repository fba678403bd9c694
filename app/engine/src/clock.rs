//! The one source of time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;

use capstan_rules::Time;
use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use sqlx::PgPool;
use tokio::sync::Notify;
use uuid::{ContextV7, Timestamp, Uuid};

use crate::Result;

/// Smaller differences are left alone, so that time does not jitter.
const TOLERANCE: TimeDelta = TimeDelta::milliseconds(20);

#[derive(Clone, Debug)]
pub struct Clock {
    /// In microseconds, which is all that Postgres keeps.
    origin: Arc<AtomicI64>,
    running_since: Option<Instant>,
    advanced: Arc<Notify>,
    ids: Arc<Mutex<ContextV7>>,
}

impl Clock {
    /// Follows the database's clock, so that all nodes agree on windows whatever their own clocks say.
    pub fn system() -> Self {
        Self { running_since: Some(Instant::now()), ..Self::fake(Utc::now()) }
    }

    /// Stands still until it is advanced. Clones move together.
    pub fn fake(start: Time) -> Self {
        Self {
            origin: Arc::new(start.timestamp_micros().into()),
            running_since: None,
            advanced: Arc::default(),
            ids: Arc::new(Mutex::new(ContextV7::new())),
        }
    }

    pub fn now(&self) -> Time {
        let elapsed = self.running_since.map_or(0, |since| since.elapsed().as_micros() as i64);
        Time::from_timestamp_micros(self.origin.load(Relaxed) + elapsed).unwrap_or_default()
    }

    /// Lists are ordered by id, so an id's time must not come from a machine's own clock.
    pub(crate) fn new_id(&self) -> Uuid {
        let now = self.now();
        let seconds = now.timestamp().try_into().unwrap_or_default();
        Uuid::new_v7(Timestamp::from_unix(&*self.ids.lock(), seconds, now.timestamp_subsec_nanos()))
    }

    pub fn advance(&self, by: TimeDelta) {
        self.origin.fetch_add(by.num_microseconds().unwrap_or_default(), Relaxed);
        self.advanced.notify_waiters();
    }

    pub(crate) async fn sleep_until(&self, time: Time) {
        loop {
            let advanced = self.advanced.notified();
            let Some(left) = (time - self.now()).to_std().ok().filter(|left| !left.is_zero()) else { return };
            let _ = tokio::time::timeout(left, advanced).await;
        }
    }

    pub(crate) async fn correct(&self, pool: &PgPool) -> Result<()> {
        if self.running_since.is_none() {
            return Ok(());
        }
        let mut connection = pool.acquire().await?;
        let asked = self.now();
        let database =
            sqlx::query_scalar!(r#"SELECT clock_timestamp() AS "now!""#).fetch_one(&mut *connection).await?;
        // The database read its clock somewhere between the question and the answer.
        let error = database - database.clamp(asked, self.now().max(asked));
        if error.abs() > TOLERANCE {
            self.advance(error);
        }
        Ok(())
    }
}
