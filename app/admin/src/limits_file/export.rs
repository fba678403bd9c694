//! The state as a file. Whatever is unset is written too, so that applying an old export unsets it again.

use std::collections::BTreeMap;

use capstan_rules::{AgentId, AgentLimits, Dollars, Prices, Quota, Quotas, Seconds, TenantId};
use serde::Serialize;

use super::state::State;
use crate::Result;
use crate::failure::unexpected;

const HEADING: &str =
    "# Capstan's limits. `capstan plan FILE` shows what `capstan apply FILE` would change.\n";

#[derive(Serialize)]
struct Tenant<'a> {
    id: &'a TenantId,
    name: &'a str,
    quota: Quota,
}

#[derive(Serialize)]
struct Agent<'a> {
    id: &'a AgentId,
    name: &'a str,
    limits: &'a AgentLimits,
}

/// [`Seconds`] writes itself in a form that only serde_json knows.
#[derive(Serialize)]
struct PlainQuotas {
    enabled: bool,
    fail_open: bool,
    qps_window_seconds: f64,
    monthly_window_seconds: f64,
    dollars_per_1k_tokens: Option<Dollars>,
    default: Quota,
}

pub(super) fn write(state: &State) -> Result<String> {
    let tenants: Vec<_> =
        state.tenants.iter().map(|(id, own)| Tenant { id, name: &own.name, quota: own.quota }).collect();
    let agents: Vec<_> = state
        .agents
        .iter()
        .map(|(id, own)| Agent { id, name: &own.settings.name, limits: &own.limits })
        .collect();
    // A built-in price that was removed is null, or a new installation would keep it.
    let mut prices: BTreeMap<_, _> = Prices::built_in().0.into_keys().map(|model| (model, None)).collect();
    prices.extend(state.prices.0.iter().map(|(model, price)| (model.clone(), Some(price))));
    let parts = [
        HEADING.to_owned(),
        section("limits", &state.limits)?,
        section("quotas", &plain(&state.quotas))?,
        section("tenants", &tenants)?,
        section("agents", &agents)?,
        section("prices", &prices)?,
    ];
    Ok(parts.join("\n"))
}

fn section(name: &str, content: &impl Serialize) -> Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    serde_saphyr::to_string_with_options(&BTreeMap::from([(name, content)]), options).map_err(unexpected)
}

fn plain(quotas: &Quotas) -> PlainQuotas {
    let Quotas {
        enabled,
        fail_open,
        qps_window_seconds,
        monthly_window_seconds,
        dollars_per_1k_tokens,
        default,
    } = *quotas;
    let seconds = |Seconds(length)| length.num_milliseconds() as f64 / 1000.0;
    PlainQuotas {
        enabled,
        fail_open,
        qps_window_seconds: seconds(qps_window_seconds),
        monthly_window_seconds: seconds(monthly_window_seconds),
        dollars_per_1k_tokens,
        default,
    }
}
