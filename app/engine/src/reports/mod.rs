//! Reports, on rollups that are kept off the path of decisions.

mod call_log;
mod rezone;
mod rollup;
mod selection;
mod usage;

pub use self::call_log::{CallFilter, RecordedCall};
pub(crate) use self::rollup::Rollups;
pub use self::usage::{Group, Order, Selection, Sums, UsageGroup};

/// What is summed, as `traffic` and its rollups name it.
const MEASURES: [&str; 10] = [
    "allowed",
    "blocked",
    "held",
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cost",
    "estimated_tokens",
    "estimated_cost",
];

/// The rows of `traffic_sums` whose periods are made of days. Spelt out, so that its primary key finds them.
pub(crate) const SUMS_BY_DATE: &str = "grain IN ('day', 'week', 'month')
    AND dimension IN ('total', 'agent', 'key', 'person', 'tenant', 'model', 'tool')";

/// Each measure put through `pattern`, where `#` stands for its name.
fn each_measure(pattern: &str) -> String {
    MEASURES.map(|name| pattern.replace('#', name)).join(", ")
}
