//! The one counting mechanism. Limits differ in which counter they name and which window it has.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::ledger::{Key, Ledger};
use crate::tally::SLOT;
use crate::window::{self, Span};

/// The length of a window that never ends, in milliseconds: to the year 9000.
const ENDLESS: i64 = 221_845_392_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counter {
    /// When the current window began, in Unix milliseconds.
    pub start: i64,
    pub current: i64,
    #[serde(default, skip_serializing_if = "is_zero")]
    previous: i64,
    /// The policy version at which the count was taken from the tallies.
    #[serde(default, skip_serializing_if = "is_zero")]
    seeded_at: i64,
    /// The policy version of the last reset. Requests from before it are not in the count.
    #[serde(default, skip_serializing_if = "is_zero")]
    reset_at: i64,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    /// Empties at its end.
    Fixed(Span),
    /// The weighted two-slot window: the previous slot fades out as the current one passes.
    Sliding(TimeDelta),
    /// Never empties.
    Gauge,
}

/// A counter as it stands now.
#[derive(Clone, Debug)]
pub(crate) struct Count {
    key: Key,
    counter: Counter,
    length: i64,
    slides: bool,
    now: i64,
}

/// Where a count comes from when its counter is new or has missed traffic.
pub(crate) struct Seed<F> {
    pub counting_since: i64,
    pub policy_version: i64,
    /// What was tallied from a moment on, by requests from a policy version on.
    pub recorded: F,
}

impl Count {
    pub fn read(ledger: &Ledger, key: Key, shape: Shape) -> Self {
        let stored = ledger.get(&key).copied().unwrap_or_default();
        Self::rolled(key, stored, shape, ledger.now)
    }

    pub fn seeded(
        ledger: &mut Ledger,
        key: Key,
        shape: Shape,
        seed: Seed<impl Fn(&Ledger, Time, i64) -> i64>,
    ) -> Self {
        let stored = ledger.get::<Counter>(&key).copied();
        if let Some(stored) = stored.filter(|stored| stored.seeded_at >= seed.counting_since) {
            return Self::rolled(key, stored, shape, ledger.now);
        }
        let reset_at = stored.unwrap_or_default().reset_at;
        let empty = Counter { seeded_at: seed.policy_version, reset_at, ..Counter::default() };
        let mut count = Self::rolled(key, empty, shape, ledger.now);
        if ledger.knows(&count.key) {
            // A window may begin within a tally's quarter hour. A count taken again errs by holding too much.
            let step = if stored.is_some() { SLOT } else { TimeDelta::milliseconds(1) };
            let since = |millis| (seed.recorded)(ledger, window::floor(at(millis), step), reset_at);
            count.counter.current = since(count.counter.start);
            if count.slides {
                count.counter.previous =
                    (since(count.counter.start - count.length) - count.counter.current).max(0);
            }
            // Kept even if the request is refused, so that the tallies are summed once.
            count.clone().save(ledger);
        }
        count
    }

    /// A node whose clock is a moment behind joins the window that has begun; it never turns it back.
    fn rolled(key: Key, stored: Counter, shape: Shape, now: Time) -> Self {
        let now = now.timestamp_millis().max(stored.start);
        let (start, length) = match shape {
            Shape::Fixed(span) => {
                (span.start.timestamp_millis().max(stored.start), (span.end - span.start).num_milliseconds())
            }
            Shape::Sliding(length) => {
                let length = length.num_milliseconds().max(1);
                (now - now.rem_euclid(length), length)
            }
            Shape::Gauge => (0, ENDLESS),
        };
        let slides = matches!(shape, Shape::Sliding(_));
        let counter = match start - stored.start {
            0 => stored,
            gap => Counter {
                start,
                current: 0,
                previous: if slides && gap == length { stored.current } else { 0 },
                ..stored
            },
        };
        Self { key, counter, length, slides, now }
    }

    /// Rounded up, so that what is shown is what is enforced.
    pub fn used(&self) -> i64 {
        let left = self.counter.start + self.length - self.now;
        let fading = -scale(-self.counter.previous, left, self.length);
        self.counter.current.saturating_add(fading)
    }

    /// What is counted, and since which reset.
    pub fn identity(&self) -> String {
        format!("{} {}", self.counter.reset_at, self.key.series)
    }

    /// The current window. A gauge has none.
    pub fn window(&self) -> Option<Span> {
        (self.length != ENDLESS)
            .then(|| Span { start: at(self.counter.start), end: at(self.counter.start + self.length) })
    }

    /// The first moment at which `amount` more fits under `limit`, if no other request comes.
    pub fn room_at(&self, amount: i64, limit: i64) -> Option<Time> {
        let room = limit.checked_sub(amount).filter(|room| *room >= 0)?;
        let Counter { current, previous, .. } = self.counter;
        let end = self.window()?.end.timestamp_millis();
        Some(at(if self.used() <= room {
            self.now
        } else if !self.slides {
            end
        } else if current <= room {
            end - scale(room - current, self.length, previous)
        } else {
            end + self.length - scale(room, self.length, current)
        }))
    }

    /// Two limits that name one counter read the same count, so taking through both takes once.
    pub fn take(mut self, ledger: &mut Ledger, amount: i64) {
        self.counter.current = self.counter.current.saturating_add(amount).max(0);
        self.save(ledger);
    }

    /// Corrects what a request took, in the window that it was made in, if that still counts. A request
    /// from before a reset can add what it underestimated, and gives nothing back.
    pub fn settle(mut self, ledger: &mut Ledger, (made_at, era): (Time, i64), change: i64) {
        let change = if era < self.counter.reset_at { change.max(0) } else { change };
        let slot = match self.counter.start - made_at.timestamp_millis() {
            ..=0 => &mut self.counter.current,
            age if self.slides && age <= self.length => &mut self.counter.previous,
            _ => return,
        };
        // A count that has saturated no longer knows how much it holds, so it gives nothing back.
        if *slot < i64::MAX {
            *slot = slot.saturating_add(change).max(0);
        }
        self.save(ledger);
    }

    /// Empties it, as of the policy version that the reset makes.
    pub fn reset(self, ledger: &mut Ledger, version: i64) {
        let counter =
            Counter { current: 0, previous: 0, seeded_at: version, reset_at: version, ..self.counter };
        Self { counter, ..self }.save(ledger);
    }

    fn save(self, ledger: &mut Ledger) {
        let needed_until = at(self.counter.start + self.length * if self.slides { 2 } else { 1 });
        ledger.put(self.key, self.counter, needed_until);
    }
}

/// floor(value × numerator / denominator), where the result is known to fit.
fn scale(value: i64, numerator: i64, denominator: i64) -> i64 {
    let scaled = (i128::from(value) * i128::from(numerator)).div_euclid(denominator.max(1).into());
    scaled.try_into().unwrap_or(i64::MAX)
}

fn at(millis: i64) -> Time {
    Time::from_timestamp_millis(millis).unwrap_or_default()
}
