//! Moves the journal into the rollups, and has them follow the time zone.

use std::time::{Duration, Instant};

use capstan_rules::Time;
use capstan_rules::window::{Period, Span};
use chrono_tz::Tz;
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, Executor, PgConnection};
use tokio::time::timeout;

use super::{each_measure, rezone};
use crate::shared_work::SharedWork;
use crate::{Engine, Result};

/// Past this a report goes ahead on the rollups as they are.
const REPORTS_WAIT: Duration = Duration::from_secs(2);

/// The lock comes before the snapshot, so that the snapshot holds the last rollup's work. Losing one
/// in a crash only leaves its rows in the journal, so its commit need not wait for the disk.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '1s';
    SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL synchronous_commit = off;
    SET LOCAL work_mem = '64MB'; SET LOCAL jit = off; SET LOCAL enable_sort = off";
const LOCK_NOT_AVAILABLE: &str = "55P03";
const VACUUM_EVERY: Duration = Duration::from_secs(5);
pub(super) const ALL_TIME: Span = Span { start: Time::UNIX_EPOCH, end: Time::MAX_UTC };

pub(crate) struct Rollups {
    work: SharedWork,
    vacuumed: Mutex<Instant>,
}

impl Default for Rollups {
    fn default() -> Self {
        Self { work: SharedWork::default(), vacuumed: Instant::now().into() }
    }
}

impl Engine {
    /// Keeps the journal short. Call it every few seconds; reports are right however often it runs.
    pub async fn roll_up(&self) -> Result<()> {
        self.catch_up().await?;
        let is_due = {
            let mut vacuumed = self.node.rollups.vacuumed.lock();
            (vacuumed.elapsed() > VACUUM_EVERY).then(|| *vacuumed = Instant::now()).is_some()
        };
        if is_due {
            // Autovacuum comes once a minute, by when a busy journal is mostly dead rows.
            self.pool()
                .execute("VACUUM (SKIP_LOCKED, TRUNCATE false) traffic_journal, backlog, record_backlog")
                .await?;
        }
        Ok(())
    }

    /// Brings the rollups up to this moment, and gives the zone of their days. Call it before a report.
    pub async fn report_zone(&self) -> Result<Tz> {
        let engine = self.clone();
        // Spawned, so that a long rebuild is not undone when the report stops waiting.
        if let Ok(Ok(caught_up)) =
            timeout(REPORTS_WAIT, tokio::spawn(async move { engine.catch_up().await })).await
        {
            caught_up?;
        }
        let zone = sqlx::query_scalar!("SELECT timezone FROM report_state").fetch_one(self.pool()).await?;
        Ok(zone.parse().unwrap_or(Tz::UTC))
    }

    /// Callers who arrive together share one rollup.
    async fn catch_up(&self) -> Result<()> {
        let work = async {
            // Read before filing, so that each of these finds all the usage that came before it.
            let repriced =
                sqlx::query_scalar!("SELECT max(version) FROM repricings").fetch_one(self.pool()).await?;
            if !state(&mut *self.with_records().await?.acquire().await?).await?.has_work {
                return Ok(());
            }
            let mut transaction = self.pool().begin_with(BEGIN).await?;
            transaction.execute("LOCK report_state IN EXCLUSIVE MODE").await?;
            roll_up(&mut transaction, repriced).await?;
            Ok(transaction.commit().await?)
        };
        match self.node.rollups.work.since(Instant::now(), work).await {
            Err(error) if error.is_among(&[LOCK_NOT_AVAILABLE]) => Ok(()),
            outcome => outcome,
        }
    }
}

struct State {
    /// Of the rollups. Empty until they are first made.
    zone: String,
    wanted: String,
    has_work: bool,
}

async fn state(db: &mut PgConnection) -> Result<State> {
    let state = sqlx::query_as!(
        State,
        r#"SELECT timezone AS zone, zone AS "wanted!",
                  zone <> timezone OR EXISTS (SELECT FROM traffic_journal) OR EXISTS (SELECT FROM repricings) AS "has_work!"
           FROM report_state, (SELECT coalesce(limits->>'timezone', 'UTC') AS zone FROM organization) wanted"#
    );
    Ok(state.fetch_one(db).await?)
}

async fn roll_up(db: &mut PgConnection, repriced: Option<i64>) -> Result<()> {
    let State { zone, wanted, .. } = state(db).await?;
    let repricings =
        sqlx::query_scalar!("SELECT version FROM repricings WHERE version <= $1 ORDER BY version", repriced);
    for version in repricings.fetch_all(&mut *db).await? {
        sqlx::query_file!("src/reports/reprice.sql", version).execute(&mut *db).await?;
    }
    let parsed = |name: &str| name.parse().unwrap_or(Tz::UTC);
    if zone.is_empty() {
        rezone::build(db, parsed(&wanted)).await?;
    } else {
        let journal = "DELETE FROM traffic_journal WHERE at >= $1 AND at < $2 RETURNING *";
        add_days(db, "traffic_journal", journal, ALL_TIME, parsed(&zone)).await?;
        if zone == wanted {
            return Ok(());
        }
        rezone::rezone(db, parsed(&zone), parsed(&wanted)).await?;
    }
    sqlx::query!("UPDATE report_state SET timezone = $1", wanted).execute(db).await?;
    Ok(())
}

/// Adds `source` for each day of `span` on which `table` has rows.
pub(super) async fn add_days(
    db: &mut PgConnection,
    table: &str,
    source: &str,
    span: Span,
    zone: Tz,
) -> Result<()> {
    let (next, mut from) = (format!("SELECT min(at) FROM {table} WHERE at >= $1"), span.start);
    while from < span.end
        && let Some(at) =
            sqlx::query_scalar(AssertSqlSafe(next.as_str())).bind(from).fetch_one(&mut *db).await?
    {
        let Span { start, end } = Period::Day.around(at, zone);
        let add = sqlx::query(AssertSqlSafe(add_day(source)));
        let [week, month] = [Period::Week, Period::Month].map(|period| period.around(at, zone).start);
        add.bind(start).bind(end).bind(week).bind(month).execute(&mut *db).await?;
        from = end;
    }
    Ok(())
}

/// Adds rows that all fall on the day from `$1` to `$2`, in the week and month that begin at `$3` and `$4`.
fn add_day(source: &str) -> String {
    let (names, sums) = (each_measure("#"), each_measure("sum(#) AS #"));
    let add = each_measure("# = stored.# + excluded.#");
    format!(
        "WITH fresh AS MATERIALIZED ({source}),
         day AS MATERIALIZED (
             SELECT agent, key, person, tenant, model, tool, {sums} FROM fresh GROUP BY 1, 2, 3, 4, 5, 6
         ), days_added AS (
             INSERT INTO traffic_days AS stored (period, agent, key, person, tenant, model, tool, {names})
             SELECT $1, * FROM day
             ON CONFLICT (agent, period, key, tenant, model, tool, person) DO UPDATE SET {add}
         ), by_dimension AS (
             SELECT dimension, value, {sums}
             FROM day, LATERAL (VALUES ('total', ''), ('agent', agent), ('key', key), ('person', person),
                                       ('tenant', tenant), ('model', model), ('tool', tool)) split(dimension, value)
             GROUP BY 1, 2
         ), slots AS MATERIALIZED (
             SELECT date_bin('15 minutes', at, $1) AS period, agent, {sums} FROM fresh GROUP BY 1, 2
         )
         INSERT INTO traffic_sums AS stored (dimension, grain, period, value, {names})
         SELECT dimension, grain, period, value, {names}
         FROM by_dimension, (VALUES ('day', $1), ('week', $3), ('month', $4)) grains(grain, period)
         UNION ALL SELECT 'agent', 'slot', period, agent, {names} FROM slots
         UNION ALL SELECT 'total', 'slot', period, '', {sums} FROM slots GROUP BY period
         ON CONFLICT (dimension, grain, period, value) DO UPDATE SET {add}"
    )
}
