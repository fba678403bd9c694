//! How long records are kept, and what counts need whatever an admin chooses.

use chrono::{Days, NaiveDate, TimeDelta};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::input::{self, Fields};
use crate::tally::SLOT;
use crate::words::grouped;
use crate::{Seconds, Time, window};

/// A replay looks back a week.
pub const FEWEST_CALL_DAYS: i32 = 7;
pub const FEWEST_ARGUMENT_DAYS: i32 = 1;
pub const FEWEST_ROLLUP_DAYS: i32 = 90;
/// So that an admin cannot erase what they did lately.
pub const FEWEST_AUDIT_DAYS: i32 = 90;
pub const MOST_DAYS: i32 = 3650;

/// Covers a month's budget replayed from a week back, a repricing, and the latest that a report can settle.
pub const COUNTS_NEED: TimeDelta = TimeDelta::days(40);
/// A tenant's count is taken from two windows, and the window can be lengthened at any time.
pub const TENANT_COUNTS_NEED: TimeDelta = TimeDelta::seconds(2 * Seconds::MAX + 86_400);

/// In days. Null is for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Retention {
    /// The records of calls and of usage.
    pub call_days: Option<i32>,
    /// A held call's arguments, from its deadline.
    pub argument_days: Option<i32>,
    /// The daily totals that usage reports read.
    pub rollup_days: Option<i32>,
    pub audit_days: Option<i32>,
}

/// What is older than each of these is due for deletion. For what is kept for ever, that is 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cutoffs {
    pub calls: Time,
    pub usage: Time,
    pub arguments: Time,
    pub rollups: NaiveDate,
    pub audit: Time,
}

impl Retention {
    /// An absent field stays as it is.
    pub fn merge(&mut self, fields: &mut Fields) {
        for (name, days, fewest) in [
            ("call_days", &mut self.call_days, FEWEST_CALL_DAYS),
            ("argument_days", &mut self.argument_days, FEWEST_ARGUMENT_DAYS),
            ("rollup_days", &mut self.rollup_days, FEWEST_ROLLUP_DAYS),
            ("audit_days", &mut self.audit_days, FEWEST_AUDIT_DAYS),
        ] {
            fields.merge_with(name, days, |value, at| {
                let days = input::whole(value).and_then(|days| i32::try_from(days).ok());
                let most = grouped(MOST_DAYS.into());
                let advice = format!("Choose from {fewest} to {most} days, or null for ever.");
                at.check(days.filter(|days| (fewest..=MOST_DAYS).contains(days)).ok_or(advice)).map(Some)
            });
        }
    }

    pub fn shortens(&self, before: &Self) -> bool {
        let all = |it: &Self| {
            [it.call_days, it.argument_days, it.rollup_days, it.audit_days]
                .map(|days| days.unwrap_or(i32::MAX))
        };
        all(self).into_iter().zip(all(before)).any(|(now, before)| now < before)
    }

    pub fn cutoffs(&self, now: Time, zone: Tz) -> Cutoffs {
        let ago = |days: Option<i32>| {
            let cutoff = days.and_then(|days| now.checked_sub_signed(TimeDelta::days(days.into())));
            cutoff.map_or(Time::UNIX_EPOCH, |cutoff| window::floor(cutoff, SLOT))
        };
        let today = now.with_timezone(&zone).date_naive();
        let first_day = |days: i32| today.checked_sub_days(Days::new(days.unsigned_abs().into()));
        Cutoffs {
            calls: ago(self.call_days),
            usage: ago(self.call_days).min(window::floor(now - COUNTS_NEED, SLOT)),
            arguments: ago(self.argument_days),
            rollups: self.rollup_days.and_then(first_day).unwrap_or_default(),
            audit: ago(self.audit_days),
        }
    }
}
