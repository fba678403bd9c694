//! Moves the rollups to another time zone.
//!
//! Traffic whose records are kept is taken out, and added again by the new zone's days. What remains has no
//! records to cut it by, and keeps its date. So every total stays as it was, however often the zone changes.

use capstan_rules::Time;
use capstan_rules::window::{self, Span};
use chrono::TimeDelta;
use chrono_tz::Tz;
use sqlx::{AssertSqlSafe, Executor, PgConnection};

use super::rollup::{ALL_TIME, add_days};
use super::{MEASURES, SUMS_BY_DATE, each_measure};
use crate::Result;

/// Zones differ by up to 26 hours, so a date that was kept can begin this long after the last deleted record.
const FURTHEST_MOVE: TimeDelta = TimeDelta::days(3);
const LONGEST_PERIOD: TimeDelta = TimeDelta::days(32);

const ALL_RECORDS: &str = "traffic WHERE at >= $1 AND at < $2";
/// Usage is kept for at least as long as calls. A row that counts no call is usage.
const KEPT_RECORDS: &str =
    "traffic WHERE at >= $1 AND at < $2 AND at >= (SELECT usage_from FROM report_state)
    AND (at >= (SELECT calls_from FROM report_state) OR allowed + blocked + held = 0)";

/// Makes the rollups from the records alone, where there are none to go on from.
pub(super) async fn build(db: &mut PgConnection, zone: Tz) -> Result<()> {
    db.execute("DELETE FROM traffic_journal; DELETE FROM traffic_sums; DELETE FROM traffic_days").await?;
    add_days(db, "traffic", &format!("SELECT * FROM {ALL_RECORDS}"), ALL_TIME, zone).await
}

/// The journal must have been added first.
pub(super) async fn rezone(db: &mut PgConnection, old: Tz, new: Tz) -> Result<()> {
    let kept = sqlx::query!("SELECT calls_from, usage_from FROM report_state").fetch_one(&mut *db).await?;
    // A period that begins after this holds nothing but records, and is quicker to delete than to subtract from.
    let recorded = kept.calls_from + FURTHEST_MOVE;
    let mixed = Span { start: kept.usage_from, end: recorded + LONGEST_PERIOD };
    let negated = each_measure("-# AS #");
    let negated =
        format!("SELECT at, agent, key, person, tenant, model, tool, {negated} FROM {KEPT_RECORDS}");
    add_days(db, "traffic", &negated, mixed, old).await?;
    for table in ["traffic_sums", "traffic_days"] {
        let clear =
            format!("DELETE FROM {table} WHERE period >= $1 OR 0 = ALL(ARRAY[{}])", MEASURES.join(", "));
        sqlx::query(AssertSqlSafe(clear)).bind(recorded).execute(&mut *db).await?;
    }
    keep_dates(db, old, new).await?;
    let all = Span { start: kept.usage_from, ..ALL_TIME };
    add_days(db, "traffic", &format!("SELECT * FROM {KEPT_RECORDS}"), all, new).await
}

async fn keep_dates(db: &mut PgConnection, old: Tz, new: Tz) -> Result<()> {
    let periods = sqlx::query_scalar!(
        r#"SELECT period AS "period!" FROM traffic_sums WHERE grain <> 'slot' UNION SELECT period FROM traffic_days"#
    );
    let moved = |from: Time| (from, window::first_moment(from.with_timezone(&old).date_naive(), new));
    let mut moves: Vec<_> = periods.fetch_all(&mut *db).await?.into_iter().map(moved).collect();
    moves.retain(|(from, to)| from != to);
    // Where zones are 24 hours apart a day takes its neighbour's place, so the neighbour goes first.
    moves.sort_by_key(|(from, to)| if to > from { -from.timestamp() } else { from.timestamp() });
    let both = format!(
        "WITH sums AS (UPDATE traffic_sums SET period = $2 WHERE {SUMS_BY_DATE} AND period = $1)
         UPDATE traffic_days SET period = $2 WHERE period = $1"
    );
    for (from, to) in moves {
        sqlx::query(AssertSqlSafe(both.as_str())).bind(from).bind(to).execute(&mut *db).await?;
    }
    Ok(())
}
