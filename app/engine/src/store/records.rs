//! Filing the records that batches have committed.

use sqlx::PgConnection;

use crate::Result;

/// Each step commits, so a backlog of any length gets shorter.
const BATCHES_PER_STEP: i64 = 250;

/// Makes `calls`, `usage_records` and the journal hold all that was committed before this call.
pub async fn file(connection: &mut PgConnection) -> Result<()> {
    let needed =
        sqlx::query_scalar!("SELECT max(turn) FROM record_backlog").fetch_one(&mut *connection).await?;
    let mut filed = None;
    while filed < needed {
        let step = sqlx::query_file_scalar!("src/store/file_records.sql", BATCHES_PER_STEP);
        filed = step.fetch_one(&mut *connection).await?.or(needed);
    }
    Ok(())
}
