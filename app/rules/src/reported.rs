//! Tokens reported in any trailing window, at a cost that does not grow with their number.
//!
//! Each stream keeps a running total, and marks what that was before each report. The sum over a window
//! is the total less the first mark inside it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::ledger::{Key, Ledger};
use crate::{AgentId, Time};

pub(crate) const KEPT_FOR: TimeDelta = TimeDelta::days(35);

/// Totals wrap, so that a difference is right however large they have grown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reported {
    total: u64,
    /// Unix milliseconds.
    pub at: i64,
}

/// All of an agent's reports, or those with one subject.
#[derive(Clone, Copy)]
pub(crate) struct Stream<'a> {
    pub agent: &'a AgentId,
    pub subject: Option<&'a str>,
}

pub(crate) fn subjects_series(agent: &AgentId) -> String {
    format!("reported {agent}")
}

impl Stream<'_> {
    fn total_key(self) -> Key {
        match self.subject {
            Some(subject) => Key::new(subjects_series(self.agent), subject),
            None => Key::new("reported", self.agent.as_str()),
        }
    }

    fn mark_key(self, millis: i64) -> Key {
        let series = self
            .subject
            .map_or(format!("marks {}", self.agent), |subject| format!("marks {} {subject}", self.agent));
        Key::new(series, format!("{:015}", millis.max(0)))
    }

    pub fn is_new(self, ledger: &Ledger) -> bool {
        ledger.get::<Reported>(&self.total_key()).is_none()
    }

    pub fn add(self, tokens: i64, ledger: &mut Ledger) {
        let before = ledger.get::<Reported>(&self.total_key()).copied().unwrap_or_default();
        let (at, until) = (ledger.now.timestamp_millis().max(before.at), ledger.now + KEPT_FOR);
        if at > before.at {
            ledger.put(self.mark_key(at), Reported { at, ..before }, until);
        }
        ledger.put(
            self.total_key(),
            Reported { total: before.total.wrapping_add(tokens.unsigned_abs()), at },
            until,
        );
    }

    pub fn after(self, start: Time, ledger: &Ledger) -> i64 {
        let start = start.timestamp_millis();
        let latest = ledger.get::<Reported>(&self.total_key()).filter(|latest| latest.at > start);
        let sum = latest.and_then(|latest| {
            Some(latest.total.wrapping_sub(ledger.first_after::<Reported>(self.mark_key(start))?.total))
        });
        sum.unwrap_or(0).try_into().unwrap_or(i64::MAX)
    }
}
