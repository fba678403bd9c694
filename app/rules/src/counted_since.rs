//! Since when a document has watched each of its counters.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use crate::{AgentLimits, Budget, CallCap, OrgLimits};

/// For each counter that a document names, the policy version since which it has done so without a
/// break. A count begun before that has missed traffic, and is taken again from the tallies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountedSince(BTreeMap<String, i64>);

const ENFORCED: &str = "enforced ";
const NOT_YET: i64 = i64::MAX;

impl CountedSince {
    pub fn after_org_save(&self, limits: &OrgLimits, version: i64) -> Self {
        self.carried(
            counter_names(&limits.call_caps, &limits.budgets).chain([zone_mark(&limits.timezone)]),
            version,
        )
        .with(self.enforcement(&limits.call_caps, version))
    }

    pub fn after_agent_save(&self, limits: &AgentLimits, version: i64) -> Self {
        self.carried(counter_names(&limits.call_caps, &limits.budgets), version)
            .with(self.enforcement(&limits.call_caps, version))
    }

    /// For each counter that has been only observed, the version since which it is enforced. An action
    /// that passed an observing cap must not count as having passed an enforcing one.
    fn enforcement(&self, caps: &[CallCap], version: i64) -> Vec<(String, i64)> {
        let enforced: Vec<_> =
            caps.iter().filter(|cap| cap.mode.enforces()).map(CallCap::counter_name).collect();
        let mark = |counter: String| {
            let since = match self.enforced(&counter) {
                _ if !enforced.contains(&counter) => NOT_YET,
                Some(NOT_YET) => version,
                earlier => earlier?,
            };
            Some((format!("{ENFORCED}{counter}"), since))
        };
        caps.iter().map(CallCap::counter_name).filter_map(mark).collect()
    }

    pub(crate) fn counted(&self, counter: &str) -> Option<i64> {
        self.0.get(counter).copied()
    }

    pub(crate) fn zone(&self, name: &str) -> Option<i64> {
        self.counted(&zone_mark(name))
    }

    /// Found by range, so that a decision builds no name.
    pub(crate) fn enforced(&self, counter: &str) -> Option<i64> {
        let marks = self.0.range::<str, _>((Bound::Included(ENFORCED), Bound::Unbounded));
        let mut marks = marks.map_while(|(name, since)| Some((name.strip_prefix(ENFORCED)?, *since)));
        marks.find_map(|(name, since)| (name == counter).then_some(since))
    }

    fn with(mut self, marks: Vec<(String, i64)>) -> Self {
        self.0.extend(marks);
        self
    }

    fn carried(&self, names: impl Iterator<Item = String>, version: i64) -> Self {
        let since = |name: String| {
            let version = self.0.get(&name).copied().unwrap_or(version);
            (name, version)
        };
        Self(names.map(since).collect())
    }
}

fn counter_names(caps: &[CallCap], budgets: &[Budget]) -> impl Iterator<Item = String> {
    caps.iter().map(CallCap::counter_name).chain(budgets.iter().map(Budget::counter_name))
}

fn zone_mark(zone: &str) -> String {
    format!("zone {zone}")
}
