//! Counts the ways in which upstreams fail. Their names are no label, since there may be any number.

use std::sync::LazyLock;

use capstan_contract::Problem;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

/// A status and a code.
pub(crate) type Kind = (u16, &'static str);

pub(crate) const UNREACHABLE: Kind = (502, "UPSTREAM_UNREACHABLE");
pub(crate) const FAILED: Kind = (502, "UPSTREAM_FAILED");
pub(crate) const TIMEOUT: Kind = (504, "UPSTREAM_TIMEOUT");
pub(crate) const GARBLED: Kind = (502, "UPSTREAM_GARBLED");
pub(crate) const REDIRECTED: Kind = (502, "UPSTREAM_REDIRECTED");

static FAULTS: LazyLock<Family<[(&str, &str); 1], Counter>> = LazyLock::new(|| {
    let faults = Family::default();
    for (_, code) in [UNREACHABLE, FAILED, TIMEOUT, GARBLED, REDIRECTED] {
        drop(faults.get_or_create(&[("code", code)]));
    }
    faults
});

/// Counts a fault, and gives the problem that reports it.
pub(crate) fn counted((status, code): Kind, detail: String) -> Problem {
    FAULTS.get_or_create(&[("code", code)]).inc();
    Problem::new(status, code, detail)
}

pub fn register_metrics(registry: &mut Registry) {
    registry.register(
        "upstream_faults",
        "Replies of upstreams that did not come or end, by code",
        FAULTS.clone(),
    );
}
