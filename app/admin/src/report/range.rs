//! The range of a report, as people give it.

use capstan_contract::UsageQuery;
use capstan_engine::Kept;
use capstan_rules::window::{self, Period, Span};
use capstan_rules::{FieldError, Time};
use chrono::{DateTime, Datelike, Days, NaiveDate};
use chrono_tz::Tz;

use super::filter;
use crate::Result;

const YEARS: std::ops::RangeInclusive<i32> = 1970..=2200;

/// A time, or the start of a date; for `to`, its end.
pub(crate) fn moment(field: &str, text: &Option<String>, zone: Tz) -> Result<Option<Time>> {
    let Some(text) = filter(field, text)? else { return Ok(None) };
    let day = text.parse::<NaiveDate>().ok().filter(|day| YEARS.contains(&day.year()));
    let day = day.map(|day| window::first_moment(if field == "to" { day + Days::new(1) } else { day }, zone));
    // The + of an offset that nobody escaped arrives as a space.
    let time = || {
        DateTime::parse_from_rfc3339(&text).or_else(|_| DateTime::parse_from_rfc3339(&text.replace(' ', "+")))
    };
    let moment = day.or_else(|| Some(time().ok().filter(|time| YEARS.contains(&time.year()))?.to_utc()));
    let unreadable = || {
        FieldError::new(
            field,
            "INVALID",
            "Expected a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z.",
        )
    };
    Ok(Some(moment.ok_or_else(unreadable)?))
}

pub(super) fn span(query: &UsageQuery, zone: Tz, now: Time) -> Result<Span> {
    let today = Period::Day.around(now, zone);
    let last_days = |days: u64| {
        let first = now.with_timezone(&zone).date_naive() - Days::new(days - 1);
        Span { start: window::first_moment(first, zone), ..today }
    };
    let (from, to) = (moment("from", &query.from, zone)?, moment("to", &query.to, zone)?);
    let span = match (filter("range", &query.range)?.as_deref(), from, to) {
        (None, None, None) => Period::Month.around(now, zone),
        (None, Some(start), to) => Span { start, end: to.unwrap_or(today.end) },
        (None, None, Some(end)) => {
            Span { start: Period::Month.around(end - chrono::TimeDelta::microseconds(1), zone).start, end }
        }
        (Some("today"), None, None) => today,
        (Some("7d"), None, None) => last_days(7),
        (Some("30d"), None, None) => last_days(30),
        (Some(month), None, None) => {
            let first = moment("range", &Some(format!("{month}-01")), zone).ok().flatten();
            let unreadable = || {
                FieldError::new("range", "INVALID", "Expected today, 7d, 30d, or a month such as 2030-01.")
            };
            Period::Month.around(first.ok_or_else(unreadable)?, zone)
        }
        (Some(_), ..) => {
            return Err(FieldError::new("range", "INVALID", "Give either range, or from and to.").into());
        }
    };
    if span.start >= span.end {
        return Err(FieldError::new("to", "INVALID", "The range ends before it begins.").into());
    }
    Ok(span)
}

/// Where call records are gone there are only whole days, and before the first of those there is nothing.
pub(super) fn within_what_is_kept(Span { mut start, mut end }: Span, kept: &Kept, zone: Tz) -> Result<Span> {
    let is_coarse = |at: Time| kept.calls_from.is_some_and(|from| at < from);
    if is_coarse(start) {
        start = Period::Day.around(start, zone).start;
        let last = Period::Day.around(end, zone);
        if is_coarse(last.start) && last.start < end {
            end = last.end;
        }
    }
    if let Some(day) = kept.rollups_from {
        start = start.max(window::first_moment(day, zone));
        if start >= end {
            let message = format!("The totals of days before {day} have been deleted.");
            return Err(FieldError::new("to", "NOT_KEPT", message).into());
        }
    }
    Ok(Span { start, end })
}
