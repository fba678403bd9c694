//! Caps, budgets and gates, as far as one list and one editor can treat them alike.

use capstan_rules::lower_only::{self, Finding};
use capstan_rules::window::Period;
use capstan_rules::words::counted;
use capstan_rules::{Action, AgentLimits, Budget, CallCap, CapWindow, Gate, LimitId, LimitKind, OrgLimits};
use serde::Serialize;

use super::{budget, gate};
use crate::slug::slug;

/// One of a document's lists.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Caps,
    Budgets,
    Gates,
}

impl Family {
    /// Its name in the API.
    pub fn field(self) -> &'static str {
        match self {
            Self::Caps => "call_caps",
            Self::Budgets => "budgets",
            Self::Gates => "gates",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Caps => "Call caps",
            Self::Budgets => "Budgets",
            Self::Gates => "Gates",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Caps => "Cap",
            Self::Budgets => "Budget",
            Self::Gates => "Gate",
        }
    }

    /// For someone who has none yet.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Caps => {
                "A cap says how often a tool may be called, and whether to stop or ask a person after that."
            }
            Self::Budgets => "A budget stops model requests once they have used so many dollars or tokens.",
            Self::Gates => "A workflow runs a gate before costly work, and takes its allow or deny branch.",
        }
    }

    /// A gate has a count for each key, and no meter.
    pub fn meter_kind(self) -> Option<LimitKind> {
        match self {
            Self::Caps => Some(LimitKind::CallCap),
            Self::Budgets => Some(LimitKind::Budget),
            Self::Gates => None,
        }
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Limit {
    Cap(CallCap),
    Budget(Budget),
    Gate(Gate),
}

impl Limit {
    pub fn of_org(org: &OrgLimits) -> Vec<Self> {
        Self::all(&org.call_caps, &org.budgets, &[])
    }

    pub fn of_agent(agent: &AgentLimits) -> Vec<Self> {
        Self::all(&agent.call_caps, &agent.budgets, &agent.gates)
    }

    fn all(caps: &[CallCap], budgets: &[Budget], gates: &[Gate]) -> Vec<Self> {
        let (caps, budgets) =
            (caps.iter().cloned().map(Self::Cap), budgets.iter().cloned().map(Self::Budget));
        caps.chain(budgets).chain(gates.iter().cloned().map(Self::Gate)).collect()
    }

    pub fn family(&self) -> Family {
        match self {
            Self::Cap(_) => Family::Caps,
            Self::Budget(_) => Family::Budgets,
            Self::Gate(_) => Family::Gates,
        }
    }

    pub fn id(&self) -> &LimitId {
        match self {
            Self::Cap(CallCap { id, .. }) | Self::Budget(Budget { id, .. }) | Self::Gate(Gate { id, .. }) => {
                id
            }
        }
    }

    /// `is_agents` when it is in an agent's own document.
    pub fn sentence(&self, is_agents: bool) -> Sentence {
        let mut sentence = match self {
            Self::Cap(cap) => super::cap::sentence(cap),
            Self::Budget(budget) => budget::sentence(budget, is_agents),
            Self::Gate(gate) => gate::sentence(gate),
        };
        sentence.end.extend(self.observes().then_some(" (observing only)"));
        sentence
    }

    pub fn observes(&self) -> bool {
        matches!(self, Self::Cap(CallCap { mode, .. }) | Self::Budget(Budget { mode, .. }) if mode.observes())
    }

    /// "3 calls stopped today", or "Would have stopped 3 calls today". Nothing for none.
    pub fn stopped(&self, count: i64) -> Option<String> {
        let (noun, is_hourly, asks) = match self {
            Self::Cap(cap) => ("call", cap.window == CapWindow::Hour, cap.action == Action::Ask),
            Self::Budget(budget) => ("request", budget.window == Period::Hour, false),
            Self::Gate(_) => return None,
        };
        let (these, period) = (counted(count, noun), if is_hourly { "this hour" } else { "today" });
        (count > 0).then(|| match self.observes() {
            true => format!("Would have {} {these} {period}", if asks { "held" } else { "stopped" }),
            false => format!("{these} stopped {period}"),
        })
    }

    /// What lower-only has to say about it, as an agent's.
    pub fn findings(&self, org: &OrgLimits) -> Vec<Finding> {
        match self {
            Self::Cap(cap) => lower_only::check_cap(org, cap),
            Self::Budget(budget) => lower_only::check_budget(org, budget).into_iter().collect(),
            Self::Gate(_) => Vec::new(),
        }
    }
}

/// "At most", then these in order. The size is shown in bold and the name as code.
#[derive(Clone, Default, PartialEq)]
pub struct Sentence {
    pub size: String,
    pub middle: String,
    pub name: Option<String>,
    pub end: String,
}

impl Sentence {
    pub fn text(&self) -> String {
        format!(
            "At most {}{}{}{}",
            self.size,
            self.middle,
            self.name.as_deref().unwrap_or_default(),
            self.end
        )
    }
}

/// A new limit is named after what it is about, since refusals carry the id.
pub fn unused_id(about: &str, others: &[Limit]) -> Option<LimitId> {
    let stem = slug(about);
    let stem = if stem.is_empty() { "calls" } else { &stem };
    let mut ids = (1..).map(|n| if n == 1 { stem.to_owned() } else { format!("{stem}-{n}") });
    LimitId::parse(&ids.find(|id| others.iter().all(|other| other.id().as_str() != id))?).ok()
}

#[cfg(test)]
mod tests {
    use capstan_rules::{Action, CapWindow, Target};

    use super::*;

    #[test]
    fn a_new_cap_is_named_after_its_target_and_never_takes_anothers_id() {
        let mut caps = Vec::new();
        for target in ["Stripe/Refund", "stripe/refund", "*", &"x".repeat(200)] {
            let (id, target) = (unused_id(target, &caps).unwrap(), Target::parse(target).unwrap());
            caps.push(Limit::Cap(CallCap::new(id, target, CapWindow::Hour, 1, Action::Block)));
        }
        let ids: Vec<_> = caps.iter().map(|cap| cap.id().as_str()).collect();
        assert_eq!(ids, ["stripe-refund", "stripe-refund-2", "calls", &"x".repeat(48)]);
    }
}
