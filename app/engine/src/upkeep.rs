//! Background work. No decision depends on how often it runs.

use crate::{Engine, Result};

const CELLS_PER_SWEEP: i64 = 20_000;

impl Engine {
    /// Corrects the clock, refreshes the limits and sweeps away dead cells. Call it about once a second.
    pub async fn tick(&self) -> Result<()> {
        self.node.clock.correct(self.pool()).await?;
        // An idle node must not meet an outage with old limits.
        self.policy().await?;
        self.node.contact.made(self.now());
        // Skipping locked rows means that this never waits on a writer, so the two cannot deadlock.
        let sweep = sqlx::query!(
            "DELETE FROM cells WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM cells WHERE keep_until <= $1 ORDER BY keep_until LIMIT $2 FOR UPDATE SKIP LOCKED))",
            self.now(),
            CELLS_PER_SWEEP,
        );
        sweep.execute(self.pool()).await?;
        Ok(())
    }
}
