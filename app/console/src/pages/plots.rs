//! Usage over time, as the charts draw it.

use capstan_contract::{Totals, UsageSeries};
use capstan_rules::window::Period;
use capstan_rules::{BudgetUnit, Meter, Time, Unit};

use crate::clock::{day_name, month_name};
use crate::limits::used_by;
use crate::ui::{Bar, Plot, Series};

pub const RAN: Series = ("ran", "text-chart");
pub const STOPPED: Series = ("stopped", "text-danger");
const HELD: Series = ("held", "text-warning-fill");
const ESTIMATED: Series = ("estimated", "text-edge");

fn plot(usage: &UsageSeries, unit: Unit, series: &'static [Series], parts: fn(&Totals) -> [i64; 3]) -> Plot {
    let bars = usage.items.iter().map(|step| Bar {
        start: step.from,
        end: step.to,
        date: match usage.step {
            Period::Hour => None,
            Period::Month => Some(month_name(step.day)),
            _ => Some(day_name(step.day)),
        },
        parts: parts(&step.totals),
    });
    Plot { unit, series, bars: bars.collect(), limit: None, is_running_total: false }
}

pub fn outcomes(usage: &UsageSeries) -> Plot {
    plot(usage, Unit::Calls, &[RAN, HELD, STOPPED], |sum| [sum.allowed, sum.held, sum.blocked])
}

pub fn refusals(usage: &UsageSeries) -> Plot {
    plot(usage, Unit::Calls, &[STOPPED, HELD], |sum| [sum.blocked, sum.held, 0])
}

pub fn consumed(usage: &UsageSeries, unit: BudgetUnit) -> Plot {
    match unit {
        BudgetUnit::Dollars => plot(usage, Unit::Dollars, &[("spent", "text-chart"), ESTIMATED], |sum| {
            [sum.dollars.nanos(), sum.estimated_dollars.nanos(), 0]
        }),
        BudgetUnit::Tokens => {
            plot(usage, Unit::Tokens, &[("in", "text-chart"), ("out", "text-accent"), ESTIMATED], |sum| {
                [sum.input_tokens, sum.output_tokens, sum.estimated_tokens]
            })
        }
    }
}

/// A budget's count at the end of each step of its window, and from `now` on where its pace leads.
/// The past is worked back from the live count, so that the two agree after a reset.
pub fn course(mut plot: Plot, meter: &Meter, now: Time) -> Plot {
    let mut count = meter.used;
    for bar in plot.bars.iter_mut().rev() {
        if bar.start > now {
            bar.parts = [0, used_by(meter, now, bar.end).map_or(0, |used| used.min(meter.limit)), 0];
        } else {
            let added = bar.parts.into_iter().fold(0, i64::saturating_add);
            bar.parts = [count, 0, 0];
            count = count.saturating_sub(added).max(0);
        }
    }
    let series = &[("so far", "text-chart"), ("at this pace", "text-edge")];
    Plot { series, limit: Some((meter.limit, "limit")), is_running_total: true, ..plot }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_budgets_course_ends_at_its_live_count_and_goes_on_at_that_pace_to_the_limit() {
        let day = |n: i64| Time::UNIX_EPOCH + TimeDelta::days(n);
        let bar = |(n, used)| Bar { start: day(n), end: day(n + 1), date: None, parts: [used, 0, 0] };
        let bars = (0..).zip([500, 10, 30, 0, 0]).map(bar).collect();
        let plot = Plot { unit: Unit::Tokens, series: &[], bars, limit: None, is_running_total: false };
        let reset_after_the_first_day = json!({
            "id": "week", "kind": "budget", "source": "org", "unit": "tokens", "limit": 70, "used": 40,
            "resets_at": day(5), "window_seconds": 5 * 86_400,
        });
        let meter = serde_json::from_value(reset_after_the_first_day).unwrap();

        let drawn = course(plot, &meter, day(2) + TimeDelta::hours(12));
        let parts: Vec<_> = drawn.bars.iter().map(|bar| (bar.parts[0], bar.parts[1])).collect();
        assert_eq!(parts, [(0, 0), (10, 0), (40, 0), (0, 64), (0, 70)]);
    }
}
