use capstan_rules::Time;
use capstan_rules::window::Period;
use chrono::TimeDelta;
use chrono_tz::{America, Asia, Australia, Europe, Pacific, TZ_VARIANTS, Tz};
use proptest::prelude::*;

use crate::world::time;

fn hours_in_day(at: &str, zone: Tz) -> i64 {
    let day = Period::Day.around(time(at), zone);
    (day.end - day.start).num_hours()
}

#[test]
fn days_have_23_and_25_hours() {
    assert_eq!(hours_in_day("2027-03-14T12:00:00Z", America::New_York), 23);
    assert_eq!(hours_in_day("2027-11-07T12:00:00Z", America::New_York), 25);
    assert_eq!(hours_in_day("2027-03-14T12:00:00Z", America::Havana), 23, "a day with no midnight");
    assert_eq!(hours_in_day("2027-11-07T12:00:00Z", America::Havana), 25, "a day with two");
}

#[test]
fn weeks_begin_on_monday_and_months_on_the_first() {
    let now = time("2027-02-28T20:00:00Z");
    assert_eq!(Period::Week.around(now, Tz::UTC).start, time("2027-02-22T00:00:00Z"));
    assert_eq!(Period::Week.around(now, Asia::Tokyo).start, time("2027-02-28T15:00:00Z"));
    assert_eq!(Period::Month.around(now, Asia::Tokyo).end, time("2027-03-31T15:00:00Z"));
}

#[test]
fn days_tile_two_years_in_zones_with_odd_clock_changes() {
    for zone in [
        America::Havana,
        America::Santiago,
        America::Nuuk,
        Asia::Beirut,
        Australia::Lord_Howe,
        Pacific::Chatham,
        Europe::London,
    ] {
        let mut day = Period::Day.around(time("2027-01-01T00:00:00Z"), zone);
        for _ in 0..730 {
            let next = Period::Day.around(day.end, zone);
            assert_eq!(
                (next.start, Period::Day.around(day.end - TimeDelta::seconds(1), zone)),
                (day.end, day),
                "{zone}"
            );
            day = next;
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn windows_tile_time_on_quarter_hours(
        seconds in 1_750_000_000..2_100_000_000i64,
        zone in prop::sample::select(&TZ_VARIANTS[..]),
        period in prop::sample::select(Period::ALL),
    ) {
        let now = Time::from_timestamp(seconds, 0).unwrap();
        let window = period.around(now, zone);
        prop_assert!(window.start <= now && now < window.end);
        prop_assert_eq!(period.around(window.start, zone), window);
        prop_assert_eq!(period.around(window.end, zone).start, window.end);
        prop_assert_eq!(window.start.timestamp() % 900, 0);
    }
}
