use capstan_rules::{Time, Unit};
use leptos::{ev, prelude::*};

use super::Card;
use crate::clock::Clock;

/// One layer of a chart's bars: its name, and the class that colours it.
pub type Series = (&'static str, &'static str);

#[derive(Clone, PartialEq)]
pub struct Bar {
    pub start: Time,
    pub end: Time,
    /// Names a day or a month. A shorter bar goes by the reader's clock.
    pub date: Option<String>,
    /// One for each series, from the bottom up.
    pub parts: [i64; 3],
}

#[derive(Clone, PartialEq)]
pub struct Plot {
    pub unit: Unit,
    pub series: &'static [Series],
    pub bars: Vec<Bar>,
    /// Drawn as a line, with the words that follow its size in the legend.
    pub limit: Option<(i64, &'static str)>,
    /// Each bar holds those before it, so their sum means nothing.
    pub is_running_total: bool,
}

const HEIGHT: i64 = 100;
const STEP: usize = 10;
const MOST_TICKS: usize = 5;

impl Plot {
    fn top(&self) -> i64 {
        let heights = self.bars.iter().map(|bar| sum(bar.parts.iter().copied()));
        match heights.chain(self.limit.map(|(size, _)| size)).max().unwrap_or(0) {
            0 if self.unit == Unit::Dollars => 1_000_000_000,
            peak => round_top(peak),
        }
    }

    fn layer(&self, layer: usize) -> String {
        let top = self.top();
        columns(self.bars.iter().map(|bar| {
            let mut heights = bar.parts.iter().map(|part| scaled(*part, top));
            let base = heights.by_ref().take(layer).sum();
            (heights.next().unwrap_or(0), base)
        }))
    }

    fn reading(&self, bar: &Bar, clock: Clock) -> String {
        let parts = self.series.iter().zip(bar.parts).filter(|(_, part)| *part > 0);
        let parts: Vec<_> =
            parts.map(|((name, _), part)| format!("{} {name}", self.unit.show(part))).collect();
        let when = bar.date.clone().unwrap_or_else(|| clock.moment(bar.start));
        format!("{when} · {}", if parts.is_empty() { "none".to_owned() } else { parts.join(", ") })
    }
}

fn sum(values: impl Iterator<Item = i64>) -> i64 {
    values.fold(0, i64::saturating_add)
}

/// The least of 2, 4, 6, 8, 10, 20, 40… that reaches `peak`, so that the axis and its half are round.
fn round_top(peak: i64) -> i64 {
    let unit = 10i64.pow(peak.checked_ilog10().unwrap_or(0));
    ((peak.max(1) - 1) / (2 * unit) + 1).saturating_mul(2 * unit)
}

/// Anything above zero stays visible.
fn scaled(value: i64, top: i64) -> i64 {
    if value <= 0 {
        0
    } else {
        (i128::from(value) * i128::from(HEIGHT) / i128::from(top.max(1))).max(2) as i64
    }
}

/// One outline for all the bars, each given as its height and how far it floats.
fn columns(spans: impl Iterator<Item = (i64, i64)>) -> String {
    let drawn = spans.enumerate().filter(|(_, (height, _))| *height > 0);
    drawn
        .map(|(n, (height, base))| format!("M{}.5 {}h7v-{height}h-7z", n * STEP + 1, HEIGHT - base))
        .collect()
}

/// Stacked bars in a card. The whole plot is one link and one tab stop: the pointer or the arrow keys pick
/// a bar, which is read out above it and is where the link leads.
#[component]
pub fn BarChart(
    title: &'static str,
    plot: Memo<Plot>,
    /// The address of the calls between two times.
    calls: Callback<(Time, Time), String>,
    /// Stands where the read-out does, while no bar is picked.
    #[prop(optional, into)]
    caption: Signal<String>,
) -> impl IntoView {
    let clock = Clock::get();
    let (top, count) = (Memo::new(move |_| plot.read().top()), Memo::new(move |_| plot.read().bars.len()));
    let picked = RwSignal::new(None::<usize>);
    let bar = move || plot.read().bars.get(picked.get()?).cloned();
    let href = move || {
        let whole = || plot.with(|plot| Some((plot.bars.first()?.start, plot.bars.last()?.end)));
        bar().map(|bar| (bar.start, bar.end)).or_else(whole).map(|between| calls.run(between))
    };
    let point = move |event: ev::PointerEvent| {
        let width = event_target::<web_sys::Element>(&event).client_width();
        let share = f64::from(event.offset_x()) / f64::from(width.max(1));
        picked.set(Some(((share * count.get() as f64) as usize).min(count.get().saturating_sub(1))));
    };
    let step = move |event: ev::KeyboardEvent| {
        let last = count.get().saturating_sub(1);
        let present = plot.read().bars.iter().rposition(|bar| bar.start <= clock.now()).unwrap_or(0);
        picked.set(Some(match (event.key().as_str(), picked.get()) {
            ("ArrowLeft" | "ArrowRight", None) => present,
            ("ArrowLeft", Some(n)) => n.saturating_sub(1),
            ("ArrowRight", Some(n)) => last.min(n + 1),
            ("Home", _) => 0,
            ("End", _) => last,
            _ => return,
        }));
        event.prevent_default();
    };
    let layer = move |(n, (_, colour)): (usize, &Series)| {
        view! { <path class=*colour fill="currentColor" d=move || plot.read().layer(n) /> }
    };
    let rule = move |height: i64| format!("M0 {}H{}", HEIGHT - height, count.get() * STEP);
    let mark =
        move |halves: i64| view! { <span>{move || plot.read().unit.show(top.get() / 2 * halves)}</span> };
    view! {
        <Card title actions=move || view! { <Legend plot /> }>
            <div class="grid grid-cols-[auto_minmax(0,1fr)] gap-x-3 px-4 pt-2 pb-3 text-xs text-muted tabular-nums sm:px-5">
                <p class="col-span-2 mb-3 min-h-4 text-right">
                    <span class="text-ink" aria-live="polite">{move || bar().map(|bar| plot.read().reading(&bar, clock))}</span>
                    {move || picked.read().is_none().then(|| caption.get())}
                </p>
                <div class="-my-2 flex flex-col justify-between text-right" aria-hidden="true">{[2, 1, 0].map(mark)}</div>
                <a href=href class="touch-pan-y rounded-xs" aria-label=format!("{title}: open its calls. The arrow keys pick a bar.")
                    on:pointermove=point on:pointerdown=point on:keydown=step
                    on:pointerleave=move |event: ev::PointerEvent| _ = (event.pointer_type() != "touch").then(|| picked.set(None))
                    on:blur=move |_| _ = picked.try_set(None)>
                    <svg class="pointer-events-none h-32 w-full overflow-visible" aria-hidden="true" preserveAspectRatio="none"
                        viewBox=move || format!("0 0 {} {HEIGHT}", count.get().max(1) * STEP)>
                        <path class="stroke-line" vector-effect="non-scaling-stroke" d=move || [0, 50, 100].map(rule).concat() />
                        {plot.read_untracked().series.iter().enumerate().map(layer).collect_view()}
                        <path class="stroke-danger" vector-effect="non-scaling-stroke" stroke-dasharray="4 3" data-limit=""
                            d=move || plot.read().limit.map(|(size, _)| rule(scaled(size, top.get()))) />
                        <path class="fill-ink/8" d=move || picked.get().map(|n| format!("M{} 0h{STEP}v{HEIGHT}h-{STEP}z", n * STEP)) />
                    </svg>
                </a>
                <svg class="col-start-2 mt-1 h-5 w-full overflow-visible fill-current" aria-hidden="true">
                    {move || ticks(&plot.read().bars, clock)}
                </svg>
            </div>
        </Card>
    }
}

fn ticks(bars: &[Bar], clock: Clock) -> impl IntoView + use<> {
    let tick = |(n, bar): (usize, &Bar)| {
        let words = bar.date.clone().unwrap_or_else(|| clock.time_of_day(bar.start));
        let permille = (2 * n + 1) * 500 / bars.len();
        view! { <text x=format!("{}.{}%", permille / 10, permille % 10) y="15" text-anchor="middle">{words}</text> }
    };
    bars.iter().enumerate().step_by(bars.len().div_ceil(MOST_TICKS).max(1)).map(tick).collect::<Vec<_>>()
}

#[component]
fn Legend(plot: Memo<Plot>) -> impl IntoView {
    let entries = move || {
        let plot = plot.read();
        let layers = plot.series.iter().enumerate().filter_map(|(n, (name, colour))| {
            let total = sum(plot.bars.iter().filter_map(|bar| bar.parts.get(n).copied()));
            let words = if plot.is_running_total {
                (*name).to_owned()
            } else {
                format!("{} {name}", plot.unit.show(total))
            };
            (n == 0 || total > 0).then(|| (format!("size-2 rounded-xs bg-current {colour}"), words))
        });
        let line = |(size, words)| {
            ("w-3 border-t border-dashed border-danger".into(), format!("{} {words}", plot.unit.show(size)))
        };
        let entry = |(swatch, words): (String, String)| {
            view! { <span class="flex items-center gap-1.5 whitespace-nowrap"><span class=swatch></span>{words}</span> }
        };
        layers.chain(plot.limit.map(line)).map(entry).collect_view()
    };
    view! { <div class="flex flex-wrap justify-end gap-x-4 text-small text-muted tabular-nums">{entries}</div> }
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
