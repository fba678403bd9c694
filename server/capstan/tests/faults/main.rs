//! Three nodes on one Postgres, under faults, judged by what their clients were told.
//!
//! A seed fixes the order of the faults and each client's choices. It cannot fix how they interleave.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bad_histories;
mod checker;
mod client;
mod cluster;
mod counts;
mod coverage;
mod history;
mod nemesis;
mod node;
mod outage;
mod postgres;
mod proxy;
mod runs;
mod setup;
mod single_faults;
mod workload;

use std::time::Duration;

use tokio::time::{sleep, timeout};

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

/// For what other processes do in their own time.
async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(15)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"));
}

/// Counts start afresh on the hour, by the real clock, so work that crosses one is done again.
async fn within_one_hour<T>(mut work: impl AsyncFnMut() -> T) -> T {
    let hour = || chrono::Utc::now().timestamp() / 3600;
    loop {
        let (began, done) = (hour(), work().await);
        if hour() == began {
            return done;
        }
    }
}
