//! Work that brings something up to date, done once for all the callers who arrive together.

use std::time::Instant;

use tokio::sync::Mutex;

use crate::Result;

/// Holds when the last run that succeeded began.
pub(crate) struct SharedWork(Mutex<Instant>);

impl Default for SharedWork {
    fn default() -> Self {
        Self(Instant::now().into())
    }
}

impl SharedWork {
    /// Runs `work`, unless a run that began after `asked` has succeeded.
    pub async fn since(&self, asked: Instant, work: impl Future<Output = Result<()>>) -> Result<()> {
        let mut last_began = self.0.lock().await;
        if *last_began <= asked {
            let began = Instant::now();
            work.await?;
            *last_began = began;
        }
        Ok(())
    }
}
