//! The supervisor of background work. A job is a `tick` function, called again and again.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};

#[derive(Default)]
pub struct Jobs(JoinSet<()>);

impl Jobs {
    /// Ticks never overlap, and one that fails or panics does not end the job.
    pub fn every<State, Tick>(
        &mut self,
        period: Duration,
        job: &'static str,
        state: State,
        tick: fn(State) -> Tick,
    ) where
        State: Clone + Send + 'static,
        Tick: Future<Output = Result<()>> + Send + 'static,
    {
        self.0.spawn(async move {
            let mut timer = interval(period);
            timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut failures = 0u64;
            loop {
                timer.tick().await;
                let outcome = AssertUnwindSafe(tick(state.clone())).catch_unwind().await;
                match outcome.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
                    Ok(()) if failures == 0 => {}
                    Ok(()) => {
                        tracing::info!(job, "the job works again");
                        failures = 0;
                    }
                    Err(error) => {
                        failures += 1;
                        // An outage must not fill the log.
                        if failures.is_power_of_two() {
                            tracing::warn!(job, failures, "the job failed: {error:#}");
                        }
                    }
                }
            }
        });
    }

    /// Abandons any tick under way; its transaction rolls back.
    pub async fn stop(mut self) {
        self.0.shutdown().await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[tokio::test]
    async fn a_job_outlives_a_failure_and_a_panic_and_ends_when_stopped() {
        let (sender, mut ticks) = tokio::sync::mpsc::unbounded_channel();
        let mut jobs = Jobs::default();
        let state = (Arc::new(AtomicU32::new(1)), sender);
        jobs.every(Duration::from_millis(1), "unlucky", state, |(count, sender)| async move {
            match count.fetch_add(1, Ordering::Relaxed) {
                1 => Err(anyhow!("the first tick fails")),
                2 => panic!("the second tick panics"),
                later => Ok(sender.send(later)?),
            }
        });

        assert_eq!(ticks.recv().await, Some(3));
        jobs.stop().await;
        assert!(ticks.is_closed());
    }
}
