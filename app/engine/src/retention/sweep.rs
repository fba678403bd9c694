//! Which rows of each table are past keeping.

use std::time::{Duration, Instant};

use capstan_rules::retention::{COUNTS_NEED, Cutoffs, TENANT_COUNTS_NEED};
use capstan_rules::{Dimension, Time, window};
use chrono_tz::Tz;
use sqlx::{AssertSqlSafe, PgPool};

use crate::reports::SUMS_BY_DATE;

/// So that one table's backlog does not keep the others waiting.
const TURN: Duration = Duration::from_secs(1);
const ROWS_PER_STEP: u64 = 5000;
/// Each can be a mebibyte.
const ARGUMENTS_PER_STEP: u64 = 200;
const OLD_SLOTS: &str = "slot AT TIME ZONE 'UTC' < $1 AT TIME ZONE 'UTC' ORDER BY slot AT TIME ZONE 'UTC'";

pub(super) struct Sweep {
    statement: String,
    cutoff: Time,
    most: u64,
}

impl Sweep {
    /// In `rows`, `$1` is the cutoff.
    pub fn delete(table: &str, rows: &str, cutoff: Time) -> Self {
        Self::new(&format!("DELETE FROM {table}"), table, rows, cutoff, ROWS_PER_STEP)
    }

    fn new(change: &str, table: &str, rows: &str, cutoff: Time, most: u64) -> Self {
        let chosen = format!("SELECT ctid FROM {table} WHERE {rows} LIMIT {most} FOR UPDATE SKIP LOCKED");
        Self { statement: format!("{change} WHERE ctid = ANY(ARRAY({chosen}))"), cutoff, most }
    }

    /// Takes steps until its turn is up. Says whether there may be more.
    pub async fn run(self, pool: &PgPool) -> sqlx::Result<bool> {
        let (began, mut has_more) = (Instant::now(), self.cutoff > Time::UNIX_EPOCH);
        while has_more && began.elapsed() < TURN {
            let step =
                sqlx::query(AssertSqlSafe(self.statement.as_str())).bind(self.cutoff).persistent(false);
            has_more = step.execute(pool).await?.rows_affected() == self.most;
        }
        Ok(has_more)
    }
}

pub(super) fn all(cutoffs: &Cutoffs, zone: Tz, now: Time) -> [Sweep; 12] {
    let Cutoffs { calls, usage, arguments, rollups, audit } = *cutoffs;
    let first_day = window::first_moment(rollups, zone);
    // The lock keeps these from running beside a rollup, and the cutoff is a day's start only in this zone.
    let between_rollups = format!("(SELECT timezone = '{}' FROM report_state FOR SHARE)", zone.name());
    let counts: Vec<_> = Dimension::ALL.iter().map(|dimension| dimension.field()).collect();
    let has_no_count = format!(
        "NOT EXISTS (SELECT FROM cells WHERE series = ANY('{{{}}}') AND subject = tenants.id)",
        counts.join(",")
    );
    let slots = "dimension IN ('total', 'agent') AND grain = 'slot'";
    [
        Sweep::delete("usage_records", "at < $1 ORDER BY at", usage),
        // A call that is pending or waits to be collected has its deadline ahead of it.
        Sweep::new(
            "UPDATE approvals SET arguments = NULL",
            "approvals",
            "arguments IS NOT NULL AND expires_at < $1 ORDER BY expires_at",
            arguments,
            ARGUMENTS_PER_STEP,
        ),
        Sweep::delete("approvals", "arguments IS NULL AND expires_at < $1 ORDER BY expires_at", usage),
        Sweep::delete("tenants", &format!("version = 0 AND last_seen_at < $1 AND {has_no_count}"), usage),
        Sweep::delete("tallies", OLD_SLOTS, now - COUNTS_NEED),
        Sweep::delete(
            "usage_tallies",
            &format!("account NOT LIKE 'tenant %' AND {OLD_SLOTS}"),
            now - COUNTS_NEED,
        ),
        Sweep::delete(
            "usage_tallies",
            &format!("account LIKE 'tenant %' AND {OLD_SLOTS}"),
            now - TENANT_COUNTS_NEED,
        ),
        Sweep::delete("traffic_sums", &format!("{between_rollups} AND {slots} AND period < $1"), calls),
        Sweep::delete(
            "traffic_sums",
            &format!("{between_rollups} AND {SUMS_BY_DATE} AND period < $1"),
            first_day,
        ),
        Sweep::delete(
            "traffic_days",
            &format!("{between_rollups} AND period < $1 ORDER BY period"),
            first_day,
        ),
        Sweep::delete("audit", "at < $1 ORDER BY at", audit),
        Sweep::delete("exceptions", "status NOT IN ('pending', 'active') AND changed_at < $1", audit),
    ]
}
