//! Gives new demo agents a day behind them, so that charts and meters do not start empty.

use std::f64::consts::TAU;
use std::time::Duration;

use anyhow::Result;
use capstan_admin::{Actor, Admin};
use capstan_engine::{Clock, Engine};
use capstan_rules::{LimitId, Source, Unit};
use chrono::TimeDelta;
use futures::future::try_join_all;
use serde_json::json;

use super::agent::SimulatedAgent;

/// Short enough that one step's requests fit within the limits on requests a minute.
const STEP: Duration = Duration::from_secs(120);
const STEPS_A_DAY: u32 = 720;

/// Runs a second engine on the same database, with a clock that starts a day ago.
pub async fn play_yesterday(admin: &Admin, agents: &[SimulatedAgent]) -> Result<()> {
    let present = admin.engine();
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
    for SimulatedAgent { script, .. } in agents {
        if let Some(budget) = &script.nearly_spent {
            leave_a_tenth(admin, &script.agent.id, budget).await?;
        }
    }
    Ok(())
}

/// How much of the history falls in a budget's window depends on the date, so no fixed size would do.
async fn leave_a_tenth(admin: &Admin, agent: &str, id: &LimitId) -> Result<()> {
    const DOLLAR: i64 = 1_000_000_000;
    let operator = Actor::operator();
    let view = admin.agent_limits(&operator, agent).await?;
    let meter = view.effective.iter().find(|meter| meter.id == *id && meter.source == Source::Agent);
    let mut budgets = view.limits.budgets;
    if let Some((budget, meter)) = budgets.iter_mut().find(|budget| budget.id == *id).zip(meter) {
        budget.limit = Unit::Dollars.amount((meter.used / 9 * 10 / DOLLAR + 1) * DOLLAR);
    }
    admin.save_agent_limits(&operator, agent, &json!({ "budgets": budgets }), None).await?;
    Ok(())
}
