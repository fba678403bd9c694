//! What some periods would delete, for an admin to see before choosing them.

use capstan_rules::retention::Retention;
use capstan_rules::{Time, window};

use crate::{Engine, Result};

/// Counting stops here, so that it is quick however much there is.
pub const MOST_COUNTED: i64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    pub calls: i64,
    pub usage: i64,
    pub arguments: i64,
    /// Days that had traffic.
    pub rollups: i64,
    pub audit: i64,
}

impl Engine {
    /// Of what is stored now, how much is past `periods` at the moment `at`.
    pub async fn due(&self, periods: &Retention, at: Time) -> Result<Due> {
        let zone = self.report_zone().await?;
        let cutoffs = periods.cutoffs(at, zone);
        let due = sqlx::query_as!(
            Due,
            r#"SELECT (SELECT count(*) FROM (SELECT FROM calls WHERE at < $1 LIMIT $6) old) AS "calls!",
                      (SELECT count(*) FROM (SELECT FROM usage_records WHERE at < $2 LIMIT $6) old) AS "usage!",
                      (SELECT count(*) FROM (SELECT FROM approvals WHERE arguments IS NOT NULL AND expires_at < $3
                                             LIMIT $6) old) AS "arguments!",
                      (SELECT count(*) FROM traffic_sums
                       WHERE dimension = 'total' AND grain = 'day' AND period < $4) AS "rollups!",
                      (SELECT count(*) FROM (SELECT FROM audit WHERE at < $5 LIMIT $6) old) AS "audit!""#,
            cutoffs.calls,
            cutoffs.usage,
            cutoffs.arguments,
            window::first_moment(cutoffs.rollups, zone),
            cutoffs.audit,
            MOST_COUNTED,
        );
        Ok(due.fetch_one(self.pool()).await?)
    }
}
