//! Deletes what has been kept for long enough.
//!
//! Each step is one short statement that commits by itself and skips locked rows. So nodes can work at once,
//! one that freezes holds nothing, and no decision waits on more than a step.

mod due;
mod partitions;
mod sweep;

use std::sync::Once;
use std::time::{Duration, Instant};

use capstan_rules::retention::{Cutoffs, Retention};
use capstan_rules::{Time, window};
use chrono::NaiveDate;
use chrono_tz::Tz;
use sqlx::PgExecutor;

pub use self::due::{Due, MOST_COUNTED};
use crate::{Engine, Result};

const WORKS_FOR: Duration = Duration::from_secs(50);

/// What is kept, and how far deletion has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kept {
    pub periods: Retention,
    /// Nothing is deleted before this. `None` once it has passed.
    pub begins_at: Option<Time>,
    /// Older call records may be gone. `None` if none has been deleted.
    pub calls_from: Option<Time>,
    /// The same for daily totals.
    pub rollups_from: Option<NaiveDate>,
}

impl Engine {
    pub async fn kept(&self, db: impl PgExecutor<'_>) -> Result<Kept> {
        let row = sqlx::query!(
            "SELECT call_days, argument_days, rollup_days, audit_days, begins_at,
                    nullif(calls_from, 'epoch') AS calls_from, rollups_from
             FROM retention, report_state"
        );
        let row = row.fetch_one(db).await?;
        Ok(Kept {
            periods: Retention {
                call_days: row.call_days,
                argument_days: row.argument_days,
                rollup_days: row.rollup_days,
                audit_days: row.audit_days,
            },
            begins_at: row.begins_at.filter(|at| *at > self.now()),
            calls_from: row.calls_from,
            rollups_from: row.rollups_from,
        })
    }

    /// Works for most of a minute, if there is that much. Call it about once a minute; no decision depends on how often.
    pub async fn delete_expired(&self) -> Result<()> {
        let began = Instant::now();
        // Each round reads the settings again, so lengthening one stops a deletion that is under way.
        while self.delete_some().await? && began.elapsed() < WORKS_FOR {}
        Ok(())
    }

    /// One turn for each table. Says whether any has more.
    async fn delete_some(&self) -> Result<bool> {
        let Kept { periods, begins_at, .. } = self.kept(self.pool()).await?;
        if let Some(at) = begins_at {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| {
                tracing::warn!(%at, "old records will be deleted from then on; an admin chooses how old in Settings")
            });
            return Ok(false);
        }
        // The first rollup is made from the records, so they must wait for it.
        let zone = sqlx::query_scalar!("SELECT timezone FROM report_state").fetch_one(self.pool()).await?;
        let Ok(zone) = zone.parse() else { return Ok(false) };
        // A record that is not filed needs its partition, and a tenant is judged by its counts.
        self.with_records().await?;
        self.with_counts().await?;
        let cutoffs = self.give_up_before(periods.cutoffs(self.now(), zone), zone).await?;

        let mut has_more = partitions::clear(self.pool(), cutoffs.calls).await?;
        for sweep in sweep::all(&cutoffs, zone, self.now()) {
            has_more |= sweep.run(self.pool()).await?;
        }
        Ok(has_more)
    }

    /// Tells reports what they can no longer rely on, and keeps the cutoffs to what they have been told.
    async fn give_up_before(&self, cutoffs: Cutoffs, zone: Tz) -> Result<Cutoffs> {
        let records = sqlx::query!(
            "UPDATE report_state SET calls_from = greatest(calls_from, $1), usage_from = greatest(usage_from, $2)
             WHERE (calls_from < $1 OR usage_from < $2) AND EXISTS (SELECT FROM traffic WHERE at < $1)",
            cutoffs.calls,
            cutoffs.usage,
        );
        records.execute(self.pool()).await?;
        let rollups = sqlx::query!(
            "UPDATE report_state SET rollups_from = $1
             WHERE coalesce(rollups_from < $1, true) AND EXISTS (SELECT FROM traffic_days WHERE period < $2)",
            cutoffs.rollups,
            window::first_moment(cutoffs.rollups, zone),
        );
        rollups.execute(self.pool()).await?;
        let told = sqlx::query!("SELECT calls_from, usage_from, rollups_from FROM report_state");
        let told = told.fetch_one(self.pool()).await?;
        Ok(Cutoffs {
            calls: cutoffs.calls.min(told.calls_from),
            usage: cutoffs.usage.min(told.usage_from),
            rollups: cutoffs.rollups.min(told.rollups_from.unwrap_or_default()),
            ..cutoffs
        })
    }
}
