//! Judges a history. It knows the guarantees, and nothing of how they are kept.

use crate::counts::{Count, amount, by};
use crate::history::{Counter, Event, History, Outcome, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Broken {
    /// Also an allow after a lower limit, a pause or a revocation had returned.
    LimitPassed,
    /// Also a refusal after a higher limit, a reset or a settlement had returned.
    RefusedWithRoom,
    CountTooLow,
    CountTooHigh,
    SaveLost,
    /// A repeat of something acknowledged was taken for new.
    Forgotten,
    ApprovalUsedTwice,
    RanUnapproved,
    AnswerLost,
    AgainstOutageTable,
    UnexpectedReply,
}

#[derive(Debug)]
pub struct Violation {
    pub broken: Broken,
    pub detail: String,
}

fn violation(broken: Broken, event: &Event, why: impl std::fmt::Display) -> Option<Violation> {
    Some(Violation { broken, detail: format!("{why}: {event:?}") })
}

pub fn check(history: &History) -> Vec<Violation> {
    let mut found = Vec::new();
    for (counter, events) in by(&history.events, |event| event.counter) {
        let count = Count::new(counter, &events);
        found.extend(events.iter().filter_map(|event| against_count(&count, event)));
    }
    for action in by(&history.events, |event| event.action).values() {
        found.extend(action.iter().filter_map(|event| match event.counter {
            Counter::Payouts => against_approval(action, event),
            _ => against_earlier_attempts(action, event),
        }));
    }
    found.extend(history.events.iter().filter_map(|event| against_outage_table(history, event)));
    found
}

fn against_count(count: &Count, event: &Event) -> Option<Violation> {
    let limits = count.limits(event.began, event.ended);
    match (&event.outcome, amount(event)) {
        (outcome, Some(_)) if outcome.is_acknowledged() => {
            let (allowed, mut limit) = count.allowed_by(event.ended)?;
            if event.counter == Counter::Rate {
                // A sliding minute frees up as the run goes on.
                limit += limit * i64::try_from(event.ended.as_secs() + 1).ok()? / 60;
            }
            (allowed > limit)
                .then(|| violation(Broken::LimitPassed, event, format!("{allowed} of {limit}")))?
        }
        (Outcome::Refused, Some(amount)) => {
            let most = count.most_during(event);
            let had_room = limits.iter().all(|limit| most + amount <= *limit);
            had_room
                .then(|| violation(Broken::RefusedWithRoom, event, format!("at most {most} of {limits:?}")))?
        }
        (Outcome::Seen { used, limit }, _) => {
            let (least, most) = (count.least_during(event), count.most_during(event));
            if *used < least {
                violation(Broken::CountTooLow, event, format!("at least {least} was acknowledged"))
            } else if *used > most {
                violation(Broken::CountTooHigh, event, format!("at most {most} can have been taken"))
            } else if limit.is_some_and(|limit| !limits.contains(&limit)) {
                violation(Broken::SaveLost, event, format!("the limit must be one of {limits:?}"))
            } else {
                None
            }
        }
        (Outcome::Unexpected(_), _) => violation(Broken::UnexpectedReply, event, "never right"),
        _ => None,
    }
}

/// A retry is known for one, and a proposal that was allowed has paid for its run.
fn against_earlier_attempts(action: &[&Event], event: &Event) -> Option<Violation> {
    let mut earlier =
        action.iter().filter(|other| other.ended < event.began && other.outcome.is_acknowledged());
    let is_forgotten = match (&event.outcome, event.step) {
        (Outcome::Refused, _) => earlier.next().is_some(),
        (Outcome::Done, Step::Propose | Step::Take(_) | Step::Settle(_)) => {
            earlier.any(|other| other.step == event.step)
        }
        _ => false,
    };
    is_forgotten.then(|| violation(Broken::Forgotten, event, "an earlier attempt was acknowledged"))?
}

/// An action's person answers only the first approval that it is given.
fn against_approval(action: &[&Event], event: &Event) -> Option<Violation> {
    let others = || action.iter().filter(|other| !std::ptr::eq(**other, event) && other.began <= event.ended);
    let first_held = action.iter().find(|other| matches!(other.outcome, Outcome::Held(_)));
    let is_first = |id: &String| first_held.is_some_and(|held| held.outcome == Outcome::Held(id.clone()));
    let was_tried = |step| others().any(|other| other.step == step);
    let is_release = |other: &&Event| matches!(other.outcome, Outcome::Released(_));
    let is_lost_take = |other: &&Event| amount(other).is_some() && other.outcome.is_in_doubt();
    let is_answer = |other: &&Event| {
        matches!(other.step, Step::Approve | Step::Deny)
            && other.outcome.is_acknowledged()
            && other.ended < event.began
    };
    match &event.outcome {
        Outcome::Released(_) if others().any(is_release) => {
            violation(Broken::ApprovalUsedTwice, event, "another call was released")
        }
        Outcome::Released(id) if !is_first(id) || !was_tried(Step::Approve) => {
            violation(Broken::RanUnapproved, event, "nobody approved it")
        }
        Outcome::Done if amount(event).is_some() => {
            violation(Broken::RanUnapproved, event, "it was not held")
        }
        Outcome::Held(id) if is_first(id) && others().any(is_answer) => {
            violation(Broken::AnswerLost, event, "it had been answered")
        }
        Outcome::ApprovalUsed if !others().any(|other| is_release(other) || is_lost_take(other)) => {
            violation(Broken::AnswerLost, event, "nobody had used it")
        }
        Outcome::ApprovalDenied if !was_tried(Step::Deny) => {
            violation(Broken::AnswerLost, event, "nobody had denied it")
        }
        _ => None,
    }
}

fn against_outage_table(history: &History, event: &Event) -> Option<Violation> {
    let fails_open = amount(event).is_some()
        && match event.counter {
            Counter::Rate | Counter::Gate(_) | Counter::Searches => true,
            Counter::Pausable | Counter::Revocable => true,
            Counter::Storage(_) => history.quotas_fail_open,
            Counter::Refunds | Counter::Emails(_) | Counter::Payouts => false,
            Counter::Tokens | Counter::Reported => false,
        };
    let in_outage = history.outages.iter().any(|&(from, to)| from < event.began && event.ended < to);
    let is_right = match event.outcome {
        Outcome::Degraded { allowed: true } => fails_open,
        // A pause needs no count, so it holds.
        Outcome::Degraded { allowed: false } => event.counter == Counter::Pausable,
        Outcome::Unavailable => !(in_outage && fails_open) || event.counter == Counter::Revocable,
        // Nor does a revocation that the node has seen.
        Outcome::Refused if event.counter == Counter::Revocable => true,
        _ => !in_outage,
    };
    (!is_right).then(|| violation(Broken::AgainstOutageTable, event, format!("fails open: {fails_open}")))?
}
