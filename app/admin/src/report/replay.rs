//! What a draft limit would have done, in words and figures.

use capstan_contract::{Problem, Replayed, ReplayedDay};
use capstan_engine::Error;
use capstan_rules::replay::{DAYS, Draft, Replay, Rule, Summary};
use capstan_rules::words::{counted, grouped};
use capstan_rules::{Action, AgentId, LimitKind, Per};
use serde_json::Value;

use super::agents_of;
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    /// It changes nothing, so whoever may read the calls may ask.
    pub async fn replay(&self, actor: &Actor, body: &Value) -> Result<Replayed> {
        let draft = Draft::read(body)?;
        let agents = agents_of(actor, &draft.agent.as_ref().map(AgentId::to_string))?;
        if matches!(&draft.rule, Rule::Budget(budget) if matches!(budget.per, Per::Org | Per::Person)) {
            actor.require_reader("replay a budget that agents share")?;
        }
        let (policy, now, engine) = (self.policy().await?, self.now(), self.engine());
        if draft.agent.as_ref().is_some_and(|id| !policy.agents.contains_key(id)) {
            return Err(Problem::not_found("agent"));
        }
        let replayed =
            engine.replay(Replay::new(&policy, draft, now), agents.as_deref(), Summary::new(&policy, now));
        let (replay, summary) = replayed.await.map_err(|error| match error {
            Error::Overloaded => {
                Problem::new(503, "OVERLOADED", "The replay did not finish in a minute. Try again later.")
                    .retry_in(60)
            }
            other => engine_failed(other),
        })?;
        let refused = engine.refused_before(&replay, agents.as_deref()).await.map_err(engine_failed)?;
        let calls = engine.calls_at(summary.latest.iter().copied()).await.map_err(engine_failed)?;

        let (draft, unit) = (&replay.draft, replay.draft.unit());
        let peak = Some(replay.peak).filter(|peak| *peak > 0);
        let (ran, stopped) =
            summary.days.iter().fold((0, 0), |sum, day| (sum.0 + day.ran, sum.1 + day.stopped));
        let days = summary.days.iter().map(|day| ReplayedDay {
            from: day.span.start,
            to: day.span.end,
            day: day.span.start.with_timezone(&policy.zone).date_naive(),
            ran: day.ran,
            stopped: day.stopped,
        });
        let only_theirs =
            (draft.agent.is_none() && agents.is_some()).then(|| "Only your agents are included.".into());
        let is_included =
            |id: &&AgentId| agents.as_ref().is_none_or(|all| all.iter().any(|it| it == id.as_str()));
        let excepted = replay.excepted().filter(is_included).count() as i64;
        let reads_from = if draft.is_per_conversation() { replay.leads().1 } else { replay.span.start };
        let deleted = self.deleted_calls_note(reads_from).await?;
        Ok(Replayed {
            summary: match draft.size {
                Some(_) => verdict(draft, (ran, stopped), summary.conversations()),
                None => highest(draft, peak),
            },
            notes: notes(draft, summary.uncounted, refused)
                .chain(assumptions(excepted, replay.unpriced))
                .chain(deleted.map(|note| format!("{note} A count that began earlier starts from then.")))
                .chain(only_theirs)
                .collect(),
            ran,
            stopped,
            unit,
            peak: peak.map(|peak| unit.amount(peak)),
            suggested: peak.map(|peak| unit.amount(with_room(peak))),
            days: days.collect(),
            calls: self.presented(calls).await?,
        })
    }
}

fn noun(draft: &Draft) -> &'static str {
    if matches!(draft.rule, Rule::Cap(_)) { "call" } else { "request" }
}

fn verdict(draft: &Draft, (ran, stopped): (i64, i64), conversations: usize) -> String {
    let verb =
        if matches!(&draft.rule, Rule::Cap(cap) if cap.action == Action::Ask) { "held" } else { "stopped" };
    let (noun, lately) = (noun(draft), format!("in the last {DAYS} days"));
    let within = match conversations {
        0 => String::new(),
        Summary::MAX_CONVERSATIONS => {
            format!(" in at least {}", counted(conversations as i64, "conversation"))
        }
        _ => format!(" in {}", counted(conversations as i64, "conversation")),
    };
    match (ran, stopped) {
        (0, 0) => format!("No {noun} {lately} would have met this limit."),
        (_, 0) => format!("Would have {verb} nothing, of {} {lately}.", counted(ran, noun)),
        _ => format!(
            "Would have {verb} {}{within}, of {} {lately}.",
            counted(stopped, noun),
            grouped(ran + stopped)
        ),
    }
}

fn highest(draft: &Draft, peak: Option<i64>) -> String {
    let Some(peak) = peak else { return format!("Nothing in the last {DAYS} days suggests a size.") };
    let window = match &draft.rule {
        Rule::Cap(cap) => cap.window.phrase(),
        Rule::Rate(LimitKind::KeyRate) => "a minute on one key",
        Rule::Rate(LimitKind::PersonRate) => "a minute from one person",
        Rule::Rate(_) => "a minute",
        Rule::Budget(budget) => budget.window.phrase(),
    };
    let unit = draft.unit();
    // As a meter would show it, not to the nano-dollar.
    let shown = unit.parse_typed(&unit.show(peak)).unwrap_or(peak);
    format!("The peak in the last {DAYS} days was {} {window}.", unit.phrase(shown))
}

fn notes(draft: &Draft, uncounted: i64, refused: i64) -> impl Iterator<Item = String> + use<> {
    let uncounted = (uncounted > 0).then(|| {
        format!("It could not have counted {} that named no conversation.", counted(uncounted, "call"))
    });
    let refused = (refused > 0).then(|| match draft.rule {
        Rule::Budget(_) => format!(
            "This leaves out {} that the saved budget refused, since what they would have used is not known.",
            counted(refused, "request")
        ),
        _ if draft.size.is_none() => "The peak leaves out what the saved limit refused.".into(),
        _ => "This includes what the saved limit refused, with any retries.".into(),
    });
    uncounted.into_iter().chain(refused)
}

/// Where the replay goes by today's settings, which may not have held all along.
fn assumptions(excepted: i64, unpriced: i64) -> impl Iterator<Item = String> {
    let excepted = (excepted > 0).then(|| {
        let agents = counted(excepted, "agent");
        format!("For {agents}, an exception in force now takes this limit's place for all {DAYS} days.")
    });
    let unpriced = (unpriced > 0).then(|| {
        let requests = counted(unpriced, "request");
        format!("A dollar budget of any size would have stopped {requests} to models with no price.")
    });
    excepted.into_iter().chain(unpriced)
}

/// A quarter more, rounded up to two digits.
fn with_room(peak: i64) -> i64 {
    let size = peak.saturating_add((peak - 1) / 4 + 1);
    let step = 10_i64.pow(size.max(10).ilog10() - 1);
    ((size - 1) / step + 1).saturating_mul(step)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_suggestion_is_round_and_leaves_a_quarter_to_spare() {
        assert_eq!([1, 4, 12, 81, 1_234_567].map(super::with_room), [2, 5, 15, 110, 1_600_000]);
    }
}
