//! Traffic summed by quarter hour, whether or not a limit is watching. New limits start from these sums.

use chrono::TimeDelta;

use crate::{AgentId, LimitKind, Source, Target, Time, Tool, window};

/// Every zone's midnight falls on a quarter hour.
pub const SLOT: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tally<Item = String> {
    pub scope: String,
    pub slot: Time,
    pub item: Item,
}

impl<Item> Tally<Item> {
    pub(crate) fn new(scope: String, at: Time, item: Item) -> Self {
        Self { scope, slot: window::floor(at, SLOT), item }
    }
}

/// The scope of the models that were asked for or reported with no price.
pub const UNPRICED: &str = "unpriced";

/// A model, and the policy version at its requests. No model is usage that a quota check took directly.
pub type UsageItem = (String, i64);

/// Asks for one scope's sums by item, from a moment on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TallyQuery {
    pub scope: String,
    pub since: Time,
}

impl TallyQuery {
    pub(crate) fn includes<Item>(&self, tally: &Tally<Item>) -> bool {
        tally.scope == self.scope && tally.slot >= self.since
    }
}

/// The tallies kept for each agent.
#[derive(Clone, Copy, Debug)]
pub enum Traffic {
    /// Tool calls that ran, by tool.
    Calls,
    /// Model requests that ran, by model.
    Models,
    /// Requests that were blocked, by limit.
    Stopped,
    /// Calls that a cap per conversation could not count, by limit.
    Uncounted,
    /// Requests that ran, by each observing limit that would have refused them.
    Observed,
}

impl Traffic {
    pub fn scope(self, agent: &AgentId) -> String {
        let name = match self {
            Self::Calls => "calls",
            Self::Models => "models",
            Self::Stopped => "stopped",
            Self::Uncounted => "uncounted",
            Self::Observed => "observed",
        };
        format!("{name} {agent}")
    }
}

/// How a limit is named in the tallies that go by limit.
pub fn limit_item(kind: LimitKind, source: Source, id: &str) -> String {
    format!("{} {} {id}", kind.as_str(), source.as_str())
}

/// Parts an item of [`Traffic::Calls`]. No tool's name can hold it.
pub const PAID_AS: char = '\t';

/// How a call is tallied: its tool, then the names under which the same action was tallied before.
/// There is nothing to add when one of those is its own.
pub(crate) fn call_item(tool: &Tool, paid_as: &[Tool]) -> Option<String> {
    let append = |item: String, name: &Tool| format!("{item}{PAID_AS}{}", name.canonical());
    (!paid_as.contains(tool)).then(|| paid_as.iter().fold(tool.canonical().to_owned(), append))
}

/// One action counts once toward a target: under the first of its names that the target matches.
pub(crate) fn counts_toward(item: &str, target: &Target) -> bool {
    let mut matches = item.split(PAID_AS).map(|name| target.matches_canonical(name));
    matches.next() == Some(true) && !matches.any(|paid| paid)
}
