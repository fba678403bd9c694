//! The present, and times as the reader sees them.

use std::time::Duration;

use capstan_rules::{Time, words::span};
use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use leptos::prelude::*;
use web_sys::js_sys::Date;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// `4 Jan`
pub fn day_name(day: NaiveDate) -> String {
    format!("{} {}", day.day(), month_of(day))
}

/// `Jan 2027`
pub fn month_name(day: NaiveDate) -> String {
    format!("{} {}", month_of(day), day.year())
}

fn month_of(day: NaiveDate) -> &'static str {
    MONTHS.get(day.month0() as usize).unwrap_or(&"")
}

/// Stands at the server's time, in UTC, until the page has hydrated, so that both draw the same text.
/// Then it runs on from there, whatever the reader's own clock says, in the reader's zone.
#[derive(Clone, Copy)]
pub struct Clock {
    now: RwSignal<Time>,
    running: RwSignal<bool>,
}

impl Clock {
    pub fn provide(start: Time) {
        let clock = Self { now: RwSignal::new(start), running: RwSignal::new(false) };
        provide_context(clock);
        Effect::new(move || {
            let started = Date::now();
            let tick = move || clock.now.set(start + TimeDelta::milliseconds((Date::now() - started) as i64));
            set_interval(tick, Duration::from_secs(1));
            clock.running.set(true);
        });
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_running(self) -> bool {
        self.running.get()
    }

    pub fn now(self) -> Time {
        self.now.get()
    }

    pub fn until(self, at: Time) -> String {
        span((at - self.now()).num_seconds())
    }

    pub fn since(self, at: Time) -> String {
        let seconds = (self.now() - at).num_seconds();
        span(if seconds < 60 { seconds } else { seconds - seconds % 60 })
    }

    /// `14:05`
    pub fn time_of_day(self, at: Time) -> String {
        let local = self.local(at);
        format!("{:02}:{:02}", local.hour(), local.minute())
    }

    /// `4 Jan, 14:05`, with the year if it is another.
    pub fn moment(self, at: Time) -> String {
        self.dated(at, &self.time_of_day(at))
    }

    /// `4 Jan, 14:05:09`
    pub fn instant(self, at: Time) -> String {
        self.dated(at, &format!("{}:{:02}", self.time_of_day(at), at.second()))
    }

    /// `4 Jan`
    pub fn day(self, at: Time) -> String {
        day_name(self.local(at).date())
    }

    fn dated(self, at: Time, time: &str) -> String {
        let local = self.local(at);
        let is_this_year = local.year() == self.now.get_untracked().year();
        let year = if is_this_year { String::new() } else { format!(" {}", local.year()) };
        let zone = if self.is_running() { "" } else { " UTC" };
        format!("{}{year}, {time}{zone}", day_name(local.date()))
    }

    fn local(self, at: Time) -> NaiveDateTime {
        if !self.is_running() {
            return at.naive_utc();
        }
        let minutes_behind = Date::new(&(at.timestamp_millis() as f64).into()).get_timezone_offset();
        at.naive_utc() - TimeDelta::minutes(minutes_behind as i64)
    }
}
