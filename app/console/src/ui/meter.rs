use capstan_rules::Unit;
use leptos::prelude::*;

/// How much of a limit is used.
#[derive(Clone, Copy, PartialEq)]
pub struct Gauge {
    pub used: i64,
    pub limit: i64,
    pub unit: Unit,
}

impl Default for Gauge {
    fn default() -> Self {
        Self { used: 0, limit: 0, unit: Unit::Calls }
    }
}

impl Gauge {
    /// A limit of zero allows nothing, so it is always full.
    pub fn percent(self) -> i64 {
        let percent = (i128::from(self.used) * 100).checked_div(self.limit.into());
        percent.map_or(100, |percent| percent.clamp(0, 100) as i64)
    }

    fn colour(self) -> &'static str {
        match self.percent() {
            0..80 => "fill-accent transition-[width] duration-500",
            80..100 => "fill-warning-fill transition-[width] duration-500",
            _ => "fill-danger transition-[width] duration-500",
        }
    }

    fn reading(self) -> String {
        format!("{} of {}", self.unit.show(self.used), self.unit.show(self.limit))
    }
}

#[component]
fn Meter(
    /// What is measured, for those who cannot see what the meter stands beside.
    #[prop(into)]
    label: Signal<String>,
    #[prop(into)] gauge: Signal<Gauge>,
    #[prop(optional, into)] aside: Signal<String>,
    #[prop(optional)] large: bool,
) -> impl IntoView {
    // The bar is SVG because the content security policy allows no style attribute.
    view! {
        <div class="min-w-0">
            <div class="mb-1.5 flex items-baseline justify-between gap-x-3 max-sm:flex-wrap">
                <span class="whitespace-nowrap text-muted tabular-nums">
                    <b class=if large { "text-2xl tracking-tight text-ink" } else { "text-ink" }>
                        {move || gauge.with(|gauge| gauge.unit.show(gauge.used))}
                    </b>
                    {move || format!(" of {}", gauge.with(|gauge| gauge.unit.show(gauge.limit)))}
                </span>
                <span class="truncate text-xs text-muted">{aside}</span>
            </div>
            <div
                role="meter"
                aria-label=label
                aria-valuemin="0"
                aria-valuemax="100"
                aria-valuenow=move || gauge.get().percent().to_string()
                aria-valuetext=move || gauge.get().reading()
            >
                <svg class="h-1.5 w-full rounded-full bg-line" aria-hidden="true">
                    <rect
                        class=move || gauge.get().colour()
                        width=move || format!("{}%", gauge.get().percent())
                        height="100%"
                        rx="3"
                    />
                </svg>
            </div>
        </div>
    }
}

/// A meter for as long as there is something to measure.
#[component]
pub fn MaybeMeter(
    label: Signal<String>,
    gauge: Memo<Option<Gauge>>,
    #[prop(optional, into)] aside: Signal<String>,
    #[prop(optional)] large: bool,
) -> impl IntoView {
    let is_there = Memo::new(move |_| gauge.read().is_some());
    let gauge = Signal::derive(move || gauge.get().unwrap_or_default());
    move || is_there.get().then(|| view! { <Meter label gauge aside large /> })
}
