//! What has been announced of one count, and when that is taken back.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{NEARING_PERCENT, REARM_PERCENT, Reading, is_at};
use crate::Time;
use crate::ledger::{Key, Ledger};

/// Bursts that reserve much and use little would otherwise give a notice each.
const BETWEEN_REARMS: TimeDelta = TimeDelta::days(1);

/// For one limit and subject, until when each line is old news.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Told {
    pub(super) nearing: Time,
    pub(super) reached: Time,
    pub(super) too_large: Time,
    /// The count that was announced as reached, which a refusal makes less than the limit.
    pub(super) reached_with: i64,
    /// The earliest that a settlement can make each line news again.
    nearing_rearms: Time,
    reached_rearms: Time,
}

impl Told {
    pub(super) fn save(self, key: Key, ledger: &mut Ledger) {
        let rearms = self.nearing_rearms.max(self.reached_rearms);
        ledger.put(key, self, self.nearing.max(self.reached).max(self.too_large).max(rearms));
    }
}

impl Reading<'_> {
    /// A line that only reservations had crossed has yet to be crossed by what is really used.
    pub(super) fn rearm(&self, ledger: &mut Ledger) {
        let (key, now) = (self.key(), ledger.now);
        let Some(&before) = ledger.get::<Told>(&key) else { return };
        let mut told = before;
        let shorten = |until: &mut Time, rearms: &mut Time| {
            let at = now.max(*rearms);
            if at < *until {
                *rearms = (at + BETWEEN_REARMS).min(*until);
                *until = at;
            }
        };
        let fall = told.reached_with.saturating_sub(self.used);
        let is_low = !is_at(self.used, REARM_PERCENT, self.check);
        if now < told.reached && (is_low || is_at(fall, NEARING_PERCENT - REARM_PERCENT, self.check)) {
            // If 80% was leapt over, it does not become news on the way down.
            if !is_low {
                told.nearing = told.nearing.max(told.reached);
            }
            shorten(&mut told.reached, &mut told.reached_rearms);
        }
        if is_low {
            shorten(&mut told.nearing, &mut told.nearing_rearms);
        }
        if told != before {
            told.save(key, ledger);
        }
    }
}
