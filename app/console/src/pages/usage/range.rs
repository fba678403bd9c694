use capstan_contract::UsageSeries;
use chrono::{Datelike, Months};
use leptos::prelude::*;

use crate::address::Filters;
use crate::clock::{Clock, month_name};
use crate::ui::*;

const CUSTOM: &str = "custom";
const RECENT: &[(&str, &str)] = &[
    ("today", "Today"),
    ("7d", "Last 7 days"),
    ("30d", "Last 30 days"),
    ("", "This month"),
    (CUSTOM, "Between dates"),
];

/// A recent stretch, a calendar month, or two dates.
#[component]
pub fn Range(filters: Filters, series: Memo<Option<UsageSeries>>) -> impl IntoView {
    let today = untrack(|| Clock::get().now()).date_naive();
    let months = (0..=12).filter_map(|back| today.checked_sub_months(Months::new(back)));
    let mut options = choices(RECENT);
    options.extend(months.map(|day| (format!("{}-{:02}", day.year(), day.month()), month_name(day))));
    let asked =
        untrack(|| filters.get("range")).filter(|asked| options.iter().all(|(range, _)| range != asked));
    options.extend(asked.map(|asked| (asked.clone(), asked)));

    let is_custom = Memo::new(move |_| filters.get("from").or(filters.get("to")).is_some());
    let shown =
        Memo::new(
            move |_| if is_custom.get() { CUSTOM.into() } else { filters.get("range").unwrap_or_default() },
        );
    let choose = move |range: String| {
        if range != CUSTOM {
            return filters.set(&[("range", &range), ("from", ""), ("to", "")]);
        }
        // The dates start as those on show.
        let steps = series.get().map(|series| series.items).unwrap_or_default();
        let [from, to] =
            [steps.first(), steps.last()].map(|step| step.map_or(today, |step| step.day).to_string());
        filters.set(&[("range", ""), ("from", &from), ("to", &to)]);
    };
    let date = move |name: &'static str| {
        // A date field is empty while it is half typed, and its year passes through 0002 and 0020.
        let set = move |date: String| _ = (date.as_str() >= "1970").then(|| filters.set(&[(name, &date)]));
        Filters::bind(Memo::new(move |_| filters.get(name).unwrap_or_default()), Callback::new(set))
    };
    let (from, to) = (date("from"), date("to"));
    view! {
        <Select value=Filters::bind(shown, Callback::new(choose)) label="Range" options />
        {move || is_custom.get().then(|| view! {
            <div class="flex items-center gap-2 text-muted max-sm:order-1">
                <Input value=from kind="date" look=Look::Date label="From" />
                "to"
                <Input value=to kind="date" look=Look::Date label="To" />
            </div>
        })}
    }
}
