//! Background work. No decision depends on how often it runs.

use std::time::{Duration, Instant};

use crate::outage::or_give_up;
use crate::{Engine, Result, store};

/// Filing that revives a dead cell waits for the step that has it, so steps are short.
const CELLS_PER_STEP: u64 = 10_000;
const SWEEPS_FOR: Duration = Duration::from_millis(500);

impl Engine {
    /// Corrects the clock, refreshes the limits, files the backlogs and sweeps away dead cells. Call it about once a second.
    pub async fn tick(&self) -> Result<()> {
        or_give_up(self.node.clock.correct(self.pool())).await?;
        // An idle node must not meet an outage with old limits.
        self.policy().await?;
        self.node.contact.made(self.now());
        or_give_up(async { store::evict_frozen_holder(&mut *self.pool().acquire().await?).await }).await?;
        self.with_counts().await?;
        self.with_records().await?;
        let began = Instant::now();
        while or_give_up(self.sweep_cells()).await? == CELLS_PER_STEP && began.elapsed() < SWEEPS_FOR {}
        Ok(())
    }

    /// Skipping locked rows means that this never waits on filing, so the two cannot deadlock.
    async fn sweep_cells(&self) -> Result<u64> {
        let sweep = sqlx::query!(
            "DELETE FROM cells WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM cells WHERE keep_until <= $1 ORDER BY keep_until LIMIT $2 FOR UPDATE SKIP LOCKED))",
            self.now(),
            CELLS_PER_STEP as i64,
        );
        Ok(sweep.execute(self.pool()).await?.rows_affected())
    }
}
