//! `SIGINT` and `SIGTERM`, which mean the same.

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// How many have come.
pub struct Signals(watch::Receiver<u32>);

impl Signals {
    /// From now on, neither ends the process before it has cleaned up.
    pub fn listen() -> Result<Self> {
        let (count, counted) = watch::channel(0u32);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signal, count) = (signal(kind).context("cannot listen for signals")?, count.clone());
            tokio::spawn(async move {
                while signal.recv().await.is_some() {
                    count.send_modify(|count| *count = count.saturating_add(1));
                }
            });
        }
        Ok(Self(counted))
    }

    pub async fn first(&self) {
        self.at_least(1).await;
    }

    pub async fn second(&self) {
        self.at_least(2).await;
    }

    async fn at_least(&self, wanted: u32) {
        drop(self.0.clone().wait_for(|count| *count >= wanted).await);
    }
}
