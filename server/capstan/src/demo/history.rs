//! Gives a new demo 30 days behind it, so that charts and meters do not start empty.

use std::f64::consts::TAU;

use anyhow::Result;
use capstan_admin::{Actor, Admin, SecretKey};
use capstan_contract::{ApprovalQuery, HeldCall};
use capstan_engine::{Clock, Engine};
use capstan_rules::{LimitId, Source, Time, Unit};
use chrono::{Datelike, TimeDelta, Timelike, Weekday};
use futures::future::try_join_all;
use serde_json::json;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::ADMIN;
use super::agent::{Pace, SimulatedAgent};
use super::scenario::{Scenario, unless_conflict};
use super::traffic::collect_approved;

const LENGTH: TimeDelta = TimeDelta::days(30);
const BETWEEN_HELD_CALLS: TimeDelta = TimeDelta::hours(53);
const DOLLAR: i64 = 1_000_000_000;

/// Installs the scenario and runs it on a second engine, whose clock starts in the past.
pub async fn play(present: &Admin, scenario: Scenario) -> Result<Vec<SimulatedAgent>> {
    tracing::info!("playing 30 days of traffic for the demo");
    let end = present.engine().now();
    let clock = Clock::fake(end - LENGTH);
    let engine = Engine::start(present.engine().pool().clone(), clock.clone()).await?;
    let past = Admin::new(engine, present.public_url(), SecretKey::generate());
    let agents = scenario.install(&past).await?;

    let (mut next_held, mut held) = (clock.now() + BETWEEN_HELD_CALLS / 2, (0..).zip(agents.iter().cycle()));
    while clock.now() < end {
        let now = clock.now();
        let step = step_at(end - now);
        if now >= next_held
            && let Some((number, agent)) = held.next()
        {
            agent.escalate(past.engine()).await?;
            clock.advance(TimeDelta::minutes(rand::random_range(2..10)));
            decide_held_calls(&past, number % 4 != 3, &agents).await?;
            next_held += BETWEEN_HELD_CALLS;
        }
        let (time, pace) = (step.to_std()?, Pace::Past(busyness(now + step / 2, end)));
        let work = try_join_all(agents.iter().map(|agent| agent.work_for(past.engine(), time, pace)));
        // A month of refusals would bury the sign-in link in the log.
        work.with_subscriber(NoSubscriber::new()).await?;
        clock.advance(now + step - clock.now());
    }
    for SimulatedAgent { script, .. } in &agents {
        if let Some(budget) = &script.nearly_spent {
            leave_a_fifth(present, &script.agent.id, budget).await?;
        }
    }
    super::exceptions::add(present).await?;
    Ok(agents)
}

/// A step's requests are made at once. Steps shorten toward the present, where charts are finer.
fn step_at(age: TimeDelta) -> TimeDelta {
    match age.num_hours() {
        ..=24 => TimeDelta::minutes(15),
        25..=48 => TimeDelta::hours(1),
        _ => TimeDelta::hours(3),
    }
}

/// From 0 to 1: busiest on weekday afternoons, never idle, and growing over the month.
fn busyness(at: Time, end: Time) -> f64 {
    const NIGHT: f64 = 0.25;
    let daylight = (TAU * (f64::from(at.hour()) - 14.0) / 24.0).cos().max(0.0);
    let weekday = if matches!(at.weekday(), Weekday::Sat | Weekday::Sun) { 0.1 } else { 1.0 };
    let growth = 1.0 - 0.3 * (end - at).as_seconds_f64() / LENGTH.as_seconds_f64();
    (NIGHT + (1.0 - NIGHT) * daylight * weekday) * growth
}

async fn decide_held_calls(past: &Admin, approve: bool, agents: &[SimulatedAgent]) -> Result<()> {
    let reader = past.actor_for(&Actor::operator(), ADMIN).await?;
    let pending = ApprovalQuery { status: Some("pending".into()), ..ApprovalQuery::default() };
    for HeldCall { approval, .. } in past.approvals(&reader, &pending).await?.items {
        let id = approval.id.to_string();
        let answered = match approve {
            true => past.approve(&reader, &id, &json!({})).await,
            false => {
                past.deny(&reader, &id, &json!({ "note": "Check with the account's owner first." })).await
            }
        };
        // Another limit may stop a call that has been approved.
        unless_conflict(answered)?;
    }
    collect_approved(past, &reader, agents).await
}

/// How much of the history falls in a budget's window depends on the date, so no fixed size would do.
async fn leave_a_fifth(admin: &Admin, agent: &str, id: &LimitId) -> Result<()> {
    const A_LIVE_DAY: i64 = 20 * DOLLAR;
    let operator = Actor::operator();
    let view = admin.agent_limits(&operator, agent).await?;
    let meter = view.effective.iter().find(|meter| meter.id == *id && meter.source == Source::Agent);
    let mut budgets = view.limits.budgets;
    if let Some((budget, meter)) = budgets.iter_mut().find(|budget| budget.id == *id).zip(meter) {
        let size = meter.used + (meter.used / 4).max(A_LIVE_DAY);
        budget.limit = Unit::Dollars.amount((size / DOLLAR + 1) * DOLLAR);
    }
    admin.save_agent_limits(&operator, agent, &json!({ "budgets": budgets }), None).await?;
    Ok(())
}
