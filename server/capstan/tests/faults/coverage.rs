//! A run proves something only if its limits were met and its faults were felt.

use crate::cluster::NODES;
use crate::history::{Counter, Event, History, Outcome, Step};

type Need = (&'static str, usize, fn(&Event) -> bool);

const NEEDS: [Need; 14] = [
    ("answers from the node whose clock is wrong", 15, |event| {
        event.node == NODES - 1 && !event.outcome.is_in_doubt()
    }),
    ("allows", 50, |event| matches!((event.step, &event.outcome), (Step::Take(_), Outcome::Done))),
    ("refusals by a resized cap", 3, |event| is_refused(event) && event.counter == Counter::Refunds),
    ("refusals in a conversation", 3, |event| {
        is_refused(event) && matches!(event.counter, Counter::Emails(_))
    }),
    ("refusals by a budget", 2, |event| is_refused(event) && event.counter == Counter::Tokens),
    ("refusals by a pause", 1, |event| is_refused(event) && event.counter == Counter::Pausable),
    ("allowed proposals", 2, |event| event.step == Step::Propose && event.outcome == Outcome::Done),
    ("known repeats", 2, |event| event.outcome == Outcome::Repeated),
    ("released calls", 2, |event| matches!(event.outcome, Outcome::Released(_))),
    ("settlements", 2, |event| matches!(event.step, Step::Settle(_)) && event.outcome == Outcome::Done),
    ("saves", 4, |event| matches!(event.step, Step::Save(_)) && event.outcome == Outcome::Done),
    ("resets", 1, |event| event.step == Step::Reset && event.outcome == Outcome::Done),
    ("degraded answers", 2, is_degraded),
    ("unanswered requests", 4, is_unanswered),
];

fn is_refused(event: &Event) -> bool {
    event.outcome == Outcome::Refused
}

pub fn is_degraded(event: &Event) -> bool {
    matches!(event.outcome, Outcome::Degraded { .. })
}

pub fn is_unanswered(event: &Event) -> bool {
    matches!(event.outcome, Outcome::Unavailable | Outcome::Unanswered)
}

/// What the run has too few of.
pub fn lacking(history: &History) -> Vec<&'static str> {
    NEEDS.iter().filter(|(_, least, is)| history.count(is) < *least).map(|(what, ..)| *what).collect()
}

pub fn summary(history: &History) -> String {
    format!(
        "{} requests: {} acknowledged, {} refused, {} degraded, {} unanswered",
        history.events.len(),
        history.count(|event| event.outcome.is_acknowledged()),
        history.count(is_refused),
        history.count(is_degraded),
        history.count(is_unanswered),
    )
}
