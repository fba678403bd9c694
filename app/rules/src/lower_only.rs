//! An agent can only lower. The browser runs these checks as a person types, and the server at save.
//!
//! They keep documents honest; enforcement does not lean on them, since every matching limit applies.
//! An organization's limit that observes is no ceiling. An agent's is checked as if it enforced.

use serde::{Deserialize, Serialize};

use crate::words::{counted, grouped};
use crate::{
    Action, AgentLimits, Budget, CallCap, CapWindow, LimitId, LimitKind, OrgLimits, Per, rate, word_enum,
};

word_enum!(Objection {
    AboveOrgLimit = "ABOVE_ORG_LIMIT",
    AskWhereOrgBlocks = "ASK_WHERE_ORG_BLOCKS",
    /// A warning only.
    Unreachable = "UNREACHABLE",
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    /// The agent's limit.
    pub limit_id: LimitId,
    pub kind: LimitKind,
    /// The field of that limit to change.
    pub field: String,
    #[serde(rename = "code")]
    pub objection: Objection,
    pub message: String,
    /// The highest value that would be accepted, in nano-dollars for a dollar budget.
    pub ceiling: Option<i64>,
    /// The organization's limit that sets `ceiling`, if an exception could raise it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling_id: Option<LimitId>,
}

impl Finding {
    /// On a limit already saved, this means that the organization has superseded it.
    pub fn refuses(&self) -> bool {
        self.objection != Objection::Unreachable
    }
}

/// Everything that is wrong with, or worth a warning in, an agent's document.
pub fn review(org: &OrgLimits, agent: &AgentLimits) -> Vec<Finding> {
    let caps = agent.call_caps.iter().flat_map(|cap| check_cap(org, cap));
    let budgets = agent.budgets.iter().filter_map(|budget| check_budget(org, budget));
    caps.chain(budgets).chain(agent.rate_limit_rpm.and_then(|rpm| check_rate(org, rpm))).collect()
}

pub fn check_cap(org: &OrgLimits, cap: &CallCap) -> Vec<Finding> {
    let finding = |field: &str, objection, message, ceiling| Finding {
        limit_id: cap.id.clone(),
        kind: LimitKind::CallCap,
        field: field.into(),
        objection,
        message,
        ceiling,
        ceiling_id: None,
    };
    let covering =
        || org.call_caps.iter().filter(|above| above.mode.enforces() && above.target.covers(&cap.target));
    let same_window = || covering().filter(|above| above.window == cap.window);
    let mut findings = Vec::new();

    let ceilings = same_window().filter(|above| above.action == Action::Block || above.target == cap.target);
    // Where the organization asks at 5 and stops at 20, an agent may stop at 10: it lowers the stop.
    let org_stops = same_window().any(|above| above.action == Action::Block && above.target == cap.target);
    let ceilings =
        ceilings.filter(|above| !(org_stops && cap.action == Action::Block && above.action == Action::Ask));
    if let Some(above) = ceilings.min_by_key(|above| above.limit).filter(|above| cap.limit > above.limit) {
        let message = format!("{}, and an agent can only go lower.", org_rule(above));
        let finding = finding("limit", Objection::AboveOrgLimit, message, Some(above.limit));
        findings.push(Finding { ceiling_id: Some(above.id.clone()), ..finding });
    }

    let same = |action| same_window().find(|above| above.target == cap.target && above.action == action);
    if let (Action::Ask, Some(above), None) = (cap.action, same(Action::Block), same(Action::Ask)) {
        let message = format!("{}, so an agent cannot ask a person instead.", org_rule(above));
        findings.push(finding("action", Objection::AskWhereOrgBlocks, message, None));
    }

    let stops_first = |above: &&CallCap| {
        above.action == Action::Block
            && match (above.window, cap.window) {
                (CapWindow::Day, CapWindow::Hour) => cap.limit > above.limit,
                (CapWindow::Hour, CapWindow::Day) => cap.limit > above.limit.saturating_mul(25),
                _ => false,
            }
    };
    if let Some(above) = covering().find(stops_first).filter(|_| findings.is_empty()) {
        let message = format!("{}, so this cap can never be reached.", org_rule(above));
        findings.push(finding("limit", Objection::Unreachable, message, None));
    }
    findings
}

pub fn check_rate(org: &OrgLimits, rpm: i64) -> Option<Finding> {
    let ceiling = org.rate_limit_rpm.filter(|ceiling| rpm > *ceiling)?;
    Some(Finding {
        limit_id: LimitId::of_field(rate::PER_AGENT),
        kind: LimitKind::AgentRate,
        field: rate::PER_AGENT.into(),
        objection: Objection::AboveOrgLimit,
        message: format!(
            "The organization allows {} a minute, and an agent can only go lower.",
            counted(ceiling, "request")
        ),
        ceiling: Some(ceiling),
        ceiling_id: Some(LimitId::of_field(rate::PER_AGENT)),
    })
}

pub fn check_budget(org: &OrgLimits, budget: &Budget) -> Option<Finding> {
    let lower = org.budgets.iter().filter(|above| {
        above.mode.enforces()
            && matches!(above.per, Per::Org | Per::Agent)
            && above.unit == budget.unit
            && above.window >= budget.window
            && above.limit.value() < budget.limit.value()
    });
    let above = lower.min_by_key(|above| (above.window != budget.window, above.limit.value()))?;
    let (objection, ending, ceiling) = if above.window == budget.window {
        (Objection::AboveOrgLimit, "and an agent can only go lower", Some(above.limit.value()))
    } else {
        (Objection::Unreachable, "so this budget can never be reached", None)
    };
    let whom = if above.per == Per::Org { "in all" } else { "for each agent" };
    Some(Finding {
        limit_id: budget.id.clone(),
        kind: LimitKind::Budget,
        field: "limit".into(),
        objection,
        message: format!("The organization allows {} {whom}, {ending}.", above.allowance()),
        ceiling,
        ceiling_id: (ceiling.is_some() && above.per == Per::Agent).then(|| above.id.clone()),
    })
}

fn org_rule(cap: &CallCap) -> String {
    let (target, limit, window) = (&cap.target, grouped(cap.limit), cap.window.phrase());
    match cap.action {
        Action::Block => format!("The organization stops {target} at {limit} {window}"),
        Action::Ask => format!("The organization asks a person about {target} after {limit} {window}"),
    }
}
