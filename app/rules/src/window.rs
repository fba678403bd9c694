//! Calendar windows. Hours are fixed in UTC; longer ones follow the organization's zone.

use chrono::{Datelike, Days, DurationRound, Months, NaiveDate, NaiveTime, TimeDelta, TimeZone};
use chrono_tz::Tz;

use crate::{Time, word_enum};

word_enum!(Period { Hour = "hour", Day = "day", Week = "week", Month = "month" });

/// From `start`, up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Time,
    pub end: Time,
}

impl Period {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Hour => "an hour",
            Self::Day => "a day",
            Self::Week => "a week",
            Self::Month => "a month",
        }
    }

    pub fn around(self, now: Time, zone: Tz) -> Span {
        let today = || now.with_timezone(&zone).date_naive();
        let (first, next): (NaiveDate, fn(NaiveDate) -> NaiveDate) = match self {
            Self::Hour => {
                let start = floor(now, TimeDelta::hours(1));
                return Span { start, end: start + TimeDelta::hours(1) };
            }
            Self::Day => (today(), |day| day + Days::new(1)),
            Self::Week => (today().week(chrono::Weekday::Mon).first_day(), |day| day + Days::new(7)),
            Self::Month => (today() - Days::new(today().day0().into()), |day| day + Months::new(1)),
        };
        let span_from = |day| Span { start: first_moment(day, zone), end: first_moment(next(day), zone) };
        let span = span_from(first);
        // Where clocks fall back across midnight, the old date returns after the new day has begun.
        if now < span.end { span } else { span_from(next(first)) }
    }
}

pub fn floor(time: Time, step: TimeDelta) -> Time {
    time.duration_trunc(step).unwrap_or(time)
}

/// Midnight, or where the clocks skip it, the moment that they skip to.
pub fn first_moment(day: NaiveDate, zone: Tz) -> Time {
    let midnight = day.and_time(NaiveTime::MIN);
    (0..=96)
        .find_map(|quarter| {
            zone.from_local_datetime(&(midnight + TimeDelta::minutes(15 * quarter))).earliest()
        })
        .map_or(midnight.and_utc(), |moment| moment.to_utc())
}
