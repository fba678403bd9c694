//! Who gets what?

mod defaults;
mod detail;
mod list;
mod quota_row;

use capstan_contract::{LiveEvent, TenantPulse};
use capstan_rules::{Allowance, Dimension, Quotas, TenantMeter};
pub use detail::tenant;
use leptos::prelude::*;
use leptos_router::location::Url;
pub use list::tenants;

use crate::live::Live;
use crate::ui::*;

fn address_of(id: &str) -> String {
    format!("/tenants/{}", Url::escape(id))
}

fn watch(ids: Memo<Vec<String>>, on_pulses: impl Fn(Vec<TenantPulse>) + Send + Sync + 'static) {
    let query = move || match ids.read().join("\n") {
        ids if ids.is_empty() => ids,
        ids => format!("tenants={}", Url::escape(&ids)),
    };
    Live::get().watch(Signal::derive(query), move |event| {
        if let LiveEvent::Tenants(pulses) = event {
            on_pulses(pulses);
        }
    });
}

fn name_of(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Qps => "Requests",
        Dimension::Tokens => "Tokens",
        Dimension::Cost => "Spend",
        Dimension::Queries => "Queries",
        Dimension::Storage => "Storage",
    }
}

/// "5M in 30 days", or "Unlimited".
fn allowance_in_words(dimension: Dimension, limit: Option<i64>, quotas: &Quotas) -> String {
    let Some(size) = limit.map(|limit| dimension.unit().exact(limit)) else { return "Unlimited".into() };
    match window_of(dimension, quotas) {
        Some(window) => format!("{size} {window}"),
        None => size,
    }
}

fn window_of(dimension: Dimension, quotas: &Quotas) -> Option<String> {
    match dimension {
        Dimension::Storage => None,
        Dimension::Qps => Some(quotas.qps_window_seconds.phrase()),
        _ => Some(quotas.monthly_window_seconds.phrase()),
    }
}

/// `None` for no limit.
fn size_of(allowance: Option<Allowance>) -> Option<i64> {
    allowance?.limit()
}

fn gauge_of(meter: &TenantMeter) -> Option<Gauge> {
    Some(Gauge { used: meter.used.value(), limit: meter.limit?.value(), unit: meter.dimension.unit() })
}

#[component]
fn OffNotice(quotas: Memo<Quotas>) -> impl IntoView {
    move || {
        (!quotas.read().enabled)
            .then(|| view! { <Notice tone=Tone::Warning>"Tenant quotas are off, so none of these is enforced."</Notice> })
    }
}
