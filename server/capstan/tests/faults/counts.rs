//! What a count and its limit can have been while a request was under way.
//!
//! A request in doubt may have been committed, but never after one that began later and was answered.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::history::{Counter, Event, Outcome, Step};

/// What one action took, or may have.
struct Take {
    amount: i64,
    began: Duration,
    /// When it was first acknowledged, or else last left in doubt.
    ended: Duration,
    is_certain: bool,
    settlement: Option<Settlement>,
}

struct Settlement {
    amount: i64,
    tried: Duration,
    acknowledged: Option<Duration>,
}

impl Take {
    fn of(action: &[&Event]) -> Option<Self> {
        let attempts: Vec<_> = action.iter().filter(|event| amount(event).is_some()).collect();
        let acknowledged = attempts.iter().find(|event| event.outcome.is_acknowledged());
        let last = acknowledged.or_else(|| attempts.iter().rfind(|event| event.outcome.is_in_doubt()))?;
        let mut reports = action.iter().filter(|event| matches!(event.step, Step::Settle(_))).peekable();
        let settlement = match reports.peek() {
            Some(&&&Event { step: Step::Settle(amount), began: tried, .. }) => {
                let acknowledged = reports.find(|event| event.outcome.is_acknowledged());
                Some(Settlement { amount, tried, acknowledged: acknowledged.map(|event| event.ended) })
            }
            _ => None,
        };
        let began = attempts.iter().map(|event| event.began).min()?;
        let is_certain = acknowledged.is_some();
        Some(Self { amount: amount(last)?, began, ended: last.ended, is_certain, settlement })
    }

    fn least_until(&self, time: Duration) -> i64 {
        let settled = self.settlement.as_ref().filter(|settlement| settlement.tried <= time);
        settled.map_or(self.amount, |settlement| settlement.amount)
    }

    fn most_from(&self, time: Duration) -> i64 {
        let is_done = |settlement: &&Settlement| settlement.acknowledged.is_some_and(|at| at < time);
        self.settlement.as_ref().filter(is_done).map_or(self.amount, |settlement| settlement.amount)
    }
}

/// What a request asks to take.
pub fn amount(event: &Event) -> Option<i64> {
    match event.step {
        Step::Propose => Some(1),
        Step::Take(amount) => Some(amount),
        _ => None,
    }
}

pub fn by<'a, Key: Ord>(
    events: impl IntoIterator<Item = &'a Event>,
    key: impl Fn(&Event) -> Key,
) -> BTreeMap<Key, Vec<&'a Event>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    events.into_iter().for_each(|event| groups.entry(key(event)).or_default().push(event));
    groups
}

pub struct Count<'a> {
    counter: Counter,
    takes: Vec<Take>,
    /// One admin makes these, one after another.
    saves: Vec<(i64, &'a Event)>,
    resets: Vec<&'a Event>,
}

impl<'a> Count<'a> {
    pub fn new(counter: Counter, events: &[&'a Event]) -> Self {
        let actions = by(events.iter().copied(), |event| event.action);
        let save = |event: &&'a Event| match event.step {
            Step::Save(limit) => Some((limit, *event)),
            _ => None,
        };
        Self {
            counter,
            takes: actions.values().filter_map(|action| Take::of(action)).collect(),
            saves: events.iter().filter_map(save).collect(),
            resets: events.iter().copied().filter(|event| event.step == Step::Reset).collect(),
        }
    }

    /// The last limit acknowledged before `began`, and any tried from then until `ended`.
    pub fn limits(&self, began: Duration, ended: Duration) -> Vec<i64> {
        let mut limits = vec![self.counter.first_limit()];
        for (limit, save) in self.saves.iter().filter(|(_, save)| save.began <= ended) {
            if save.outcome == Outcome::Done && save.ended < began {
                limits.clear();
            }
            limits.push(*limit);
        }
        limits
    }

    /// Acknowledged by `acknowledged`, and beyond the reach of every reset begun by `time`.
    fn certain(&self, acknowledged: Duration, time: Duration) -> impl Iterator<Item = &Take> {
        let reset = self.resets.iter().filter(|reset| reset.began <= time).map(|reset| reset.ended).max();
        self.takes.iter().filter(move |take| {
            take.is_certain && take.ended <= acknowledged && reset.is_none_or(|reset| reset < take.began)
        })
    }

    pub fn least_during(&self, event: &Event) -> i64 {
        self.certain(event.began, event.ended).map(|take| take.least_until(event.ended)).sum()
    }

    pub fn most_during(&self, event: &Event) -> i64 {
        let is_over = |reset: &&&Event| reset.outcome == Outcome::Done && reset.ended < event.began;
        let reset = self.resets.iter().filter(is_over).map(|reset| reset.began).max();
        // The first attempt that was acknowledged is the last that can have taken anything.
        let may_count =
            |take: &&Take| take.began <= event.ended && reset.is_none_or(|reset| reset <= take.ended);
        self.takes.iter().filter(may_count).map(|take| take.most_from(event.began)).sum()
    }

    /// The sum of what had been allowed by `time`, and the highest limit that the last of it can have met.
    pub fn allowed_by(&self, time: Duration) -> Option<(i64, i64)> {
        let takes: Vec<_> = self.certain(time, time).collect();
        let latest_start = takes.iter().map(|take| take.began).max()?;
        let may_be_last = takes.iter().filter(|take| latest_start <= take.ended);
        let limit = may_be_last.flat_map(|take| self.limits(take.began, take.ended)).max()?;
        Some((takes.iter().map(|take| take.least_until(time)).sum(), limit))
    }
}
