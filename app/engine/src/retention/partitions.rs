//! Call records go a week at a time, and row by row in a week that cannot go whole.

use capstan_rules::Time;
use chrono::TimeDelta;
use sqlx::{AssertSqlSafe, PgPool};

use super::sweep::Sweep;

/// A drop needs `calls` to itself, and decisions queue behind it for as long as it waits.
const WAITS_FOR: &str = "50ms";
/// SQLSTATEs: the lock was not to be had, or another node has dropped the week.
const LATER: [&str; 2] = ["55P03", "42P01"];

/// Says whether there may be more.
pub(super) async fn clear(pool: &PgPool, cutoff: Time) -> sqlx::Result<bool> {
    let weeks = sqlx::query!(
        r#"SELECT name AS "name!", monday AS "monday!"
           FROM (SELECT inhrelid::regclass::text AS name FROM pg_inherits WHERE inhparent = 'calls'::regclass) weeks,
                LATERAL (SELECT to_date(substring(name FROM 'calls_(\d{8})$'), 'YYYYMMDD')::timestamp
                                AT TIME ZONE 'UTC' AS monday) began
           WHERE monday < $1 ORDER BY monday"#,
        cutoff,
    );
    let mut has_more = false;
    for week in weeks.fetch_all(pool).await? {
        let is_whole = week.monday + TimeDelta::weeks(1) <= cutoff;
        if is_whole && or_later(drop_week(pool, &week.name).await)? {
            continue;
        }
        has_more |= or_later(Sweep::delete(&week.name, "at < $1 ORDER BY at", cutoff).run(pool).await)?;
    }
    Ok(has_more)
}

/// Says whether it did. It does not try while a report, a backup or a vacuum is in the way.
async fn drop_week(pool: &PgPool, name: &str) -> sqlx::Result<bool> {
    let is_in_use = sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
               WHERE database = datid AND datname = current_database()
                 AND relation IN ('calls'::regclass, to_regclass($1))
                 AND coalesce(xact_start < clock_timestamp() - $2::text::interval, true)) AS "in_use!""#,
        name,
        WAITS_FOR,
    );
    if is_in_use.fetch_one(pool).await? {
        return Ok(false);
    }
    // Sent as one message, which is one transaction: the lock is never held while the server waits for this node.
    // DROP looks for the parent before it locks anything, and fails if another node drops the week meanwhile.
    let drop = format!(
        "SELECT set_config('lock_timeout', '{WAITS_FOR}', true); LOCK TABLE ONLY calls; DROP TABLE IF EXISTS {name}"
    );
    sqlx::raw_sql(AssertSqlSafe(drop)).execute(pool).await.map(|_| true)
}

fn or_later(outcome: sqlx::Result<bool>) -> sqlx::Result<bool> {
    match outcome {
        Err(sqlx::Error::Database(error)) if error.code().is_some_and(|code| LATER.contains(&&*code)) => {
            Ok(false)
        }
        outcome => outcome,
    }
}
