use capstan_rules::words::span;
use capstan_rules::{self as rules, Budget, BudgetUnit, Per, Time};
use chrono::TimeDelta;
use leptos::prelude::*;

use super::current;
use crate::clock::Clock;
use crate::limits::LimitMeter;
use crate::ui::*;

/// Until this share of a window has passed, its pace says little.
const SETTLED_AFTER: i64 = 20;
const TWO_DAYS: i64 = 2 * 24 * 3600;

/// A budget as a headline. Without one, its children stand in its place.
#[component]
pub fn BudgetTile(fullest: Memo<Option<(Budget, rules::Meter)>>, children: ChildrenFn) -> impl IntoView {
    let clock = Clock::get();
    let label = Memo::new(move |_| {
        let (budget, _) = fullest.get()?;
        let what = if budget.unit == BudgetUnit::Dollars { "Spend" } else { "Tokens" };
        let whose = if budget.per == Per::Org { ", all agents" } else { "" };
        Some(format!("{what} {}{whose}", current(budget.window)))
    });
    let meter = Signal::derive(move || fullest.get().map(|(_, meter)| meter));
    let words = move || outlook(meter.read().as_ref()?, clock);
    move || match label.get() {
        Some(label) => view! {
            <Tile label><LimitMeter meter aside=String::new() large=true /><Hint>{words}</Hint></Tile>
        }
        .into_any(),
        None => children(),
    }
}

/// When it runs out at its pace so far, or else when it starts again.
pub fn outlook(meter: &rules::Meter, clock: Clock) -> Option<String> {
    let now = clock.now();
    let left = (meter.resets_at? - now).num_seconds();
    Some(match seconds_to_empty(meter.used, meter.limit, meter.window_seconds?, left) {
        _ if meter.remaining() == 0 => format!("Used up. Resets in {}", span(left)),
        Some(seconds @ TWO_DAYS..) => {
            format!("At this pace it runs out on {}", clock.day(now + TimeDelta::seconds(seconds)))
        }
        Some(seconds) => format!("At this pace it runs out in {}", span(seconds)),
        None => format!("Resets in {}", span(left)),
    })
}

/// Its count at a `later` time of its window, at its pace so far.
pub fn used_by(meter: &rules::Meter, now: Time, later: Time) -> Option<i64> {
    let elapsed = settled(meter.window_seconds?, (meter.resets_at? - now).num_seconds())?;
    let by_then = i128::from(meter.used) * i128::from(elapsed + (later - now).num_seconds());
    i64::try_from(by_then.checked_div(elapsed.into())?).ok()
}

/// The seconds of a window that have passed, once they are enough to set a pace.
fn settled(window: i64, left: i64) -> Option<i64> {
    Some(window - left).filter(|elapsed| *elapsed >= window / SETTLED_AFTER)
}

/// `None` if it lasts the `left` seconds of its window, or it is too early to say.
fn seconds_to_empty(used: i64, limit: i64, window: i64, left: i64) -> Option<i64> {
    let elapsed = settled(window, left)?;
    let seconds = ((i128::from(limit) - i128::from(used)) * i128::from(elapsed)).checked_div(used.into())?;
    i64::try_from(seconds).ok().filter(|seconds| *seconds < left)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_said_to_run_out_only_when_its_pace_empties_it_before_the_window_ends() {
        assert_eq!(seconds_to_empty(75, 100, 3600, 1800), Some(600));
        assert_eq!(seconds_to_empty(50, 100, 3600, 1800), None);
        assert_eq!(seconds_to_empty(0, 100, 3600, 1800), None);
        assert_eq!(seconds_to_empty(50, 100, 3600, 3590), None, "ten seconds set no pace");
    }
}
