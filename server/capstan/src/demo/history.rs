//! Gives new demo agents a day behind them, so that charts and meters do not start empty.

use std::f64::consts::TAU;
use std::time::Duration;

use anyhow::Result;
use capstan_engine::{Clock, Engine};
use chrono::TimeDelta;
use futures::future::try_join_all;

use super::agent::SimulatedAgent;

/// Short enough that one step's requests fit within the limits on requests a minute.
const STEP: Duration = Duration::from_secs(120);
const STEPS_A_DAY: u32 = 720;

/// Runs a second engine on the same database, with a clock that starts a day ago.
pub async fn play_yesterday(present: &Engine, agents: &[SimulatedAgent]) -> Result<()> {
    let agents: Vec<_> = agents.iter().filter(|agent| agent.is_new).collect();
    if agents.is_empty() {
        return Ok(());
    }
    tracing::info!("playing a day of traffic for the demo's new agents");
    let clock = Clock::fake(present.now() - STEP * STEPS_A_DAY);
    let past = Engine::start(present.pool().clone(), clock.clone()).await?;
    for step in 0..STEPS_A_DAY {
        // A working day and a quiet night, ending near the pace at which live traffic goes on.
        let pace = 0.6 + 0.45 * (TAU * (f64::from(step) / f64::from(STEPS_A_DAY) + 0.08)).cos();
        try_join_all(agents.iter().map(|agent| agent.work_for(&past, STEP.mul_f64(pace)))).await?;
        clock.advance(TimeDelta::from_std(STEP)?);
    }
    Ok(())
}
