//! The one counting mechanism. Limits differ in which counter they name and which window it has.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::ledger::{Key, Ledger};
use crate::window::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counter {
    /// When the current window began, in Unix milliseconds.
    start: i64,
    current: i64,
    #[serde(default, skip_serializing_if = "is_zero")]
    previous: i64,
    /// The policy version at which the count was taken from the tallies.
    #[serde(default, skip_serializing_if = "is_zero")]
    seeded_at: i64,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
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

/// Where a fixed window's count comes from when its counter is new or has missed traffic.
pub(crate) struct Seed<F> {
    pub counting_since: i64,
    pub policy_version: i64,
    pub recorded: F,
}

impl Count {
    /// A calendar window, which empties at its end.
    pub fn fixed(ledger: &mut Ledger, key: Key, span: Span, seed: Seed<impl FnOnce(&Ledger) -> i64>) -> Self {
        let start = span.start.timestamp_millis();
        let stored =
            ledger.get::<Counter>(&key).filter(|counter| counter.seeded_at >= seed.counting_since).copied();
        let counter = match stored {
            // A node whose clock is a moment behind joins the window that has begun; it never turns it back.
            Some(counter) if counter.start >= start => counter,
            Some(counter) => Counter { start, current: 0, ..counter },
            None => {
                let current = if ledger.knows(&key) { (seed.recorded)(ledger) } else { 0 };
                let counter = Counter { start, current, previous: 0, seeded_at: seed.policy_version };
                // Kept even if the request is refused, so that the tallies are summed once.
                ledger.put(key.clone(), counter, span.end);
                counter
            }
        };
        let length = (span.end - span.start).num_milliseconds();
        Self { key, counter, length, slides: false, now: ledger.now.timestamp_millis().max(counter.start) }
    }

    /// The weighted two-slot window: the previous slot fades out as the current one passes.
    pub fn sliding(ledger: &Ledger, key: Key, length: TimeDelta) -> Self {
        let length = length.num_milliseconds().max(1);
        let stored = ledger.get::<Counter>(&key).copied().unwrap_or_default();
        let now = ledger.now.timestamp_millis().max(stored.start);
        let start = now - now.rem_euclid(length);
        let counter = match start - stored.start {
            0 => stored,
            gap => Counter {
                start,
                previous: if gap == length { stored.current } else { 0 },
                ..Counter::default()
            },
        };
        Self { key, counter, length, slides: true, now }
    }

    /// Rounded up, so that what is shown is what is enforced.
    pub fn used(&self) -> i64 {
        let left = self.counter.start + self.length - self.now;
        let fading = -scale(-self.counter.previous, left, self.length);
        self.counter.current.saturating_add(fading)
    }

    pub fn length(&self) -> TimeDelta {
        TimeDelta::milliseconds(self.length)
    }

    pub fn window_end(&self) -> Time {
        at(self.counter.start + self.length)
    }

    /// The first moment at which `amount` more fits under `limit`, if no other request comes.
    pub fn room_at(&self, amount: i64, limit: i64) -> Option<Time> {
        let room = limit.checked_sub(amount).filter(|room| *room >= 0)?;
        let Counter { start, current, previous, .. } = self.counter;
        let end = start + self.length;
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
    pub fn take(self, ledger: &mut Ledger, amount: i64) {
        let needed_until = at(self.counter.start + self.length * if self.slides { 2 } else { 1 });
        let counter = Counter { current: self.counter.current.saturating_add(amount), ..self.counter };
        ledger.put(self.key, counter, needed_until);
    }
}

/// floor(value × numerator / denominator), where the result is known to fit.
fn scale(value: i64, numerator: i64, denominator: i64) -> i64 {
    let scaled = (i128::from(value) * i128::from(numerator)).div_euclid(denominator.max(1).into());
    scaled.try_into().unwrap_or(i64::MAX)
}

fn at(millis: i64) -> Time {
    Time::from_timestamp_millis(millis).unwrap_or(Time::MAX_UTC)
}
