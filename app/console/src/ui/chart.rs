use capstan_rules::words::grouped;
use chrono::{DateTime, Utc};
use leptos::prelude::*;

use crate::clock::Clock;

/// What ran and what was stopped in one stretch of time.
#[derive(Clone, Copy, PartialEq)]
pub struct Bar {
    pub start: DateTime<Utc>,
    pub ran: i64,
    pub stopped: i64,
}

const HEIGHT: i64 = 100;
const STEP: usize = 10;

/// The least of 2, 4, 6, 8, 10, 20, 40… that reaches `peak`, so that the axis and its half are round.
fn round_top(peak: i64) -> i64 {
    let unit = 10i64.pow(peak.checked_ilog10().unwrap_or(0));
    ((peak.max(1) - 1) / (2 * unit) + 1).saturating_mul(2 * unit)
}

/// Anything above zero stays visible.
fn scaled(value: i64, top: i64) -> i64 {
    if value == 0 { 0 } else { (value.saturating_mul(HEIGHT) / top.max(1)).max(2) }
}

/// One outline for all the bars, each given as its height and how far it floats.
fn columns(spans: impl Iterator<Item = (i64, i64)>) -> String {
    let drawn = spans.enumerate().filter(|(_, (height, _))| *height > 0);
    drawn.map(|(n, (height, base))| format!("M{} {}h7v-{height}h-7z", n * STEP + 1, HEIGHT - base)).collect()
}

#[component]
pub fn BarChart(label: &'static str, #[prop(into)] bars: Signal<Vec<Bar>>) -> impl IntoView {
    let clock = Clock::get();
    let top =
        Memo::new(move |_| round_top(bars.read().iter().map(|bar| bar.ran + bar.stopped).max().unwrap_or(0)));
    let height = move |value| scaled(value, top.get());
    let pointed = RwSignal::new(None::<usize>);
    let count = Memo::new(move |_| bars.read().len());
    let tick = move |quarter: usize| {
        move || bars.read().get(count.get() * quarter / 4).map(|bar| clock.time_of_day(bar.start))
    };
    let reading = move || {
        let bar = *bars.read().get(pointed.get()?)?;
        Some(format!(
            "{} · {} ran, {} stopped",
            clock.moment(bar.start),
            grouped(bar.ran),
            grouped(bar.stopped)
        ))
    };
    let hover_areas = move || {
        let area = |n: usize| {
            view! {
                <rect class="fill-transparent hover:fill-ink/8" x=(n * STEP).to_string() width="10" height="100"
                    on:pointerenter=move |_| pointed.set(Some(n)) />
            }
        };
        (0..count.get()).map(area).collect_view()
    };
    view! {
        <div class="grid grid-cols-[auto_1fr] gap-x-3 px-4 pt-1.5 pb-4 text-xs text-muted tabular-nums sm:px-5">
            <p class="col-span-2 h-5 text-right text-ink">{reading}</p>
            <div class="-my-2 flex flex-col justify-between text-right" aria-hidden="true">
                <span>{move || grouped(top.get())}</span>
                <span>{move || grouped(top.get() / 2)}</span>
                <span>"0"</span>
            </div>
            <svg
                class="h-32 w-full overflow-visible"
                role="img"
                aria-label=label
                viewBox=move || format!("0 0 {} {HEIGHT}", count.get().max(1) * STEP)
                preserveAspectRatio="none"
                on:pointerleave=move |_| pointed.set(None)
            >
                <path class="stroke-line" vector-effect="non-scaling-stroke"
                    d=move || format!("M0 0H{0}M0 50H{0}M0 100H{0}", count.get() * STEP) />
                <path class="fill-chart" d=move || columns(bars.read().iter().map(|bar| (height(bar.ran), 0))) />
                <path class="fill-danger"
                    d=move || columns(bars.read().iter().map(|bar| (height(bar.stopped), height(bar.ran)))) />
                {hover_areas}
            </svg>
            <div class="col-start-2 mt-2 flex justify-between" aria-hidden="true">
                {(0..4).map(|quarter| view! { <span>{tick(quarter)}</span> }).collect_view()}
                <span>"now"</span>
            </div>
        </div>
    }
}

#[component]
pub fn Legend(#[prop(into)] bars: Signal<Vec<Bar>>) -> impl IntoView {
    let entry = move |swatch: &'static str, name: &'static str, part: fn(&Bar) -> i64| {
        view! {
            <span class="flex items-center gap-1.5 whitespace-nowrap">
                <span class=swatch></span>
                {move || format!("{} {name}", grouped(bars.read().iter().map(part).sum()))}
            </span>
        }
    };
    view! {
        <div class="flex flex-wrap justify-end gap-x-4 text-small text-muted tabular-nums">
            {entry("size-2 rounded-xs bg-chart", "ran", |bar| bar.ran)}
            {entry("size-2 rounded-xs bg-danger", "stopped", |bar| bar.stopped)}
        </div>
    }
}

#[component]
pub fn Sparkline(#[prop(into)] values: Signal<Vec<i64>>) -> impl IntoView {
    let outline = move || {
        let values = values.read();
        let top = values.iter().copied().max().unwrap_or(0);
        columns(values.iter().map(|value| (scaled(*value, top).max(4), 0)))
    };
    view! {
        <svg class="h-7 w-32 shrink-0" preserveAspectRatio="none" aria-hidden="true"
            viewBox=move || format!("0 0 {} {HEIGHT}", values.read().len().max(1) * STEP)>
            <path class="fill-chart" d=outline />
        </svg>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_ends_on_a_round_number_at_or_above_the_peak() {
        assert_eq!([0, 1, 7, 10, 41, 999].map(round_top), [2, 2, 8, 20, 60, 1000]);
    }

    #[test]
    fn a_single_call_is_visible_beside_a_million() {
        assert_eq!([0, 1, 1_000_000].map(|calls| scaled(calls, 1_000_000)), [0, 2, HEIGHT]);
    }
}
