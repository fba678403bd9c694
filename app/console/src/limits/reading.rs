use capstan_rules::{self as rules, LimitKind};
use leptos::prelude::*;

use crate::clock::Clock;
use crate::ui::{Gauge, MaybeMeter};

pub fn name_of(meter: &rules::Meter) -> String {
    match meter.kind {
        LimitKind::CallCap | LimitKind::Budget => meter.id.to_string(),
        _ => "requests a minute".to_owned(),
    }
}

/// A limit's live count. Beside it stands `aside`, or else when the count starts again.
#[component]
pub fn LimitMeter(
    #[prop(into)] meter: Signal<Option<rules::Meter>>,
    #[prop(optional, into)] aside: Option<Signal<String>>,
    #[prop(optional)] large: bool,
) -> impl IntoView {
    let clock = Clock::get();
    let gauge = Memo::new(move |_| {
        meter.read().as_ref().map(|meter| Gauge { used: meter.used, limit: meter.limit, unit: meter.unit })
    });
    let label = Signal::derive(move || meter.read().as_ref().map(name_of).unwrap_or_default());
    let resets = move || match meter.read().as_ref().map(|meter| (meter.kind, meter.resets_at)) {
        Some((LimitKind::CallCap | LimitKind::Budget, Some(at))) => format!("resets in {}", clock.until(at)),
        Some((LimitKind::CallCap, None)) => "busiest today".to_owned(),
        _ => "last 60 s".to_owned(),
    };
    let aside = aside.unwrap_or_else(|| Signal::derive(resets));
    view! { <MaybeMeter label gauge aside large /> }
}
