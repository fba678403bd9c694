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
use crate::store::PLACE_BITS;
use crate::{Engine, Result};

/// Past this a report goes ahead on the rollups as they are.
const REPORTS_WAIT: Duration = Duration::from_secs(2);

/// The lock comes before the snapshot, so that the snapshot holds the last rollup's work. Losing one
/// in a crash only leaves its rows in the journal, so its commit need not wait for the disk.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '1s';
    SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL synchronous_commit = off;
    SET LOCAL work_mem = '64MB'; SET LOCAL jit = off; SET LOCAL enable_sort = off";
/// Of the rows that the transaction can see.
pub(super) const CLEAR_JOURNALS: &str = "DELETE FROM traffic_journal; DELETE FROM batch_journal";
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
                .execute("VACUUM (SKIP_LOCKED, TRUNCATE false) traffic_journal, batch_journal, backlog")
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
            if !state(&mut *self.pool().acquire().await?).await?.has_work {
                return Ok(());
            }
            let mut transaction = self.pool().begin_with(BEGIN).await?;
            transaction.execute("LOCK report_state IN EXCLUSIVE MODE").await?;
            roll_up(&mut transaction).await?;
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
                  zone <> timezone OR EXISTS (SELECT FROM traffic_journal) OR EXISTS (SELECT FROM batch_journal)
                      OR EXISTS (SELECT FROM repricings) AS "has_work!"
           FROM report_state, (SELECT coalesce(limits->>'timezone', 'UTC') AS zone FROM organization) wanted"#
    );
    Ok(state.fetch_one(db).await?)
}

async fn roll_up(db: &mut PgConnection) -> Result<()> {
    let State { zone, wanted, .. } = state(db).await?;
    for version in
        sqlx::query_scalar!("SELECT version FROM repricings ORDER BY version").fetch_all(&mut *db).await?
    {
        sqlx::query_file!("src/reports/reprice.sql", version).execute(&mut *db).await?;
    }
    let parsed = |name: &str| name.parse().unwrap_or(Tz::UTC);
    if zone.is_empty() {
        rezone::build(db, parsed(&wanted)).await?;
    } else {
        let journals = "(SELECT at FROM traffic_journal UNION ALL SELECT at FROM batch_journal) journals";
        add_days(db, journals, &journalled(), ALL_TIME, parsed(&zone)).await?;
        db.execute(CLEAR_JOURNALS).await?;
        if zone == wanted {
            return Ok(());
        }
        rezone::rezone(db, parsed(&zone), parsed(&wanted)).await?;
    }
    sqlx::query!("UPDATE report_state SET timezone = $1", wanted).execute(db).await?;
    Ok(())
}

/// The traffic from `$1` to `$2` that is not rolled up, by quarter hour.
fn journalled() -> String {
    let (names, sums) = (each_measure("#"), each_measure("sum(#)"));
    format!(
        "SELECT quarter AS at, agent_id AS agent, key_id::text AS key, coalesce(person, '') AS person,
                coalesce(tenant, '') AS tenant, CASE kind WHEN 'model' THEN canonical ELSE '' END AS model,
                CASE kind WHEN 'tool' THEN canonical ELSE '' END AS tool, {names}
         FROM (SELECT quarter, agent_id, key_id, person, tenant, kind, canonical, count(*) AS allowed
               FROM (SELECT *, date_bin('15 minutes', at, $1) AS quarter FROM batch_journal
                     WHERE at >= $1 AND at < $2 OFFSET 0) batch,
                    LATERAL (SELECT agent_id, key_id, person, tenant, kind, canonical FROM calls
                             WHERE at = batch.at AND seq >> {PLACE_BITS} = turn AND outcome = 'allow' OFFSET 0) call
               GROUP BY 1, 2, 3, 4, 5, 6, 7) allows,
              (SELECT 0 AS blocked, 0 AS held, 0 AS input, 0 AS output, 0 AS cache_read, 0 AS cache_write, 0 AS cost,
                      0 AS estimated_tokens, 0 AS estimated_cost) nothing_else
         UNION ALL
         SELECT date_bin('15 minutes', at, $1), agent, key, person, tenant, model, tool, {sums}
         FROM traffic_journal WHERE at >= $1 AND at < $2 GROUP BY 1, 2, 3, 4, 5, 6, 7"
    )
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
