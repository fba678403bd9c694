//! One agent's own value for one of the organization's limits.
//!
//! Only a limit that gives each agent its own count can have one. Under a shared count, one agent's
//! higher value would be spent out of the others' room.

use std::borrow::Cow;

use crate::{
    Agent, Budget, CallCap, CapWindow, LimitId, LimitKind, Mode, OrgLimits, Per, Target, Time, Unit, rate,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub kind: LimitKind,
    pub limit_id: LimitId,
    /// The limit's [`Exceptable::counts`]. Another limit that takes the same id is not affected.
    pub counts: String,
    pub value: i64,
    /// `None` is for good.
    pub expires_at: Option<Time>,
}

/// One of the organization's limits, as an exception refers to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exceptable {
    pub kind: LimitKind,
    pub id: LimitId,
    /// What it counts, and what it does when full. This leaves out its id and size.
    pub counts: String,
    pub unit: Unit,
    pub value: i64,
    /// What follows an amount: "to stripe/refund an hour, then stop".
    pub terms: String,
    pub enforces: bool,
    /// Which calls a cap counts.
    calls: Option<(Target, CapWindow)>,
}

impl Exceptable {
    pub fn all(org: &OrgLimits) -> Vec<Self> {
        let caps = org.call_caps.iter().map(|cap| Self {
            kind: LimitKind::CallCap,
            id: cap.id.clone(),
            counts: counted_by(cap),
            unit: Unit::Calls,
            value: cap.limit,
            terms: format!("to {} {}, then {}", cap.target, cap.window.phrase(), cap.action.phrase()),
            enforces: cap.mode == Mode::Enforce,
            calls: Some((cap.target.clone(), cap.window)),
        });
        let rate = org.rate_limit_rpm.map(|value| Self {
            kind: LimitKind::AgentRate,
            id: LimitId::of_field(rate::PER_AGENT),
            counts: rate::PER_AGENT.into(),
            unit: Unit::Requests,
            value,
            terms: "a minute".into(),
            enforces: true,
            calls: None,
        });
        let budgets = org.budgets.iter().filter(|budget| budget.per == Per::Agent).map(|budget| Self {
            kind: LimitKind::Budget,
            id: budget.id.clone(),
            counts: budget.counter_name(),
            unit: budget.unit.into(),
            value: budget.limit.value(),
            terms: budget.window.phrase().into(),
            enforces: budget.mode == Mode::Enforce,
            calls: None,
        });
        caps.chain(rate).chain(budgets).collect()
    }

    /// Whether an exception of `value` is beneath `new`, a cap that still counts all of this one's calls.
    /// Ending it would loosen its agent.
    pub(crate) fn leaves_lower(&self, new: &Self, value: i64) -> bool {
        let (Some(old_calls), Some(new_calls)) = (&self.calls, &new.calls) else { return false };
        value < new.value && new_calls.1 == old_calls.1 && new_calls.0.covers(&old_calls.0)
    }

    /// What a save made of this limit: itself, or the one limit that it was renamed to. `None` if it was
    /// removed or now counts something else, or if it is unclear which limit took its place.
    pub fn successor<'a>(&self, before: &[Self], after: &'a [Self]) -> Option<&'a Self> {
        let is_alike = |other: &&Self| other.counts == self.counts;
        let is_among = |limit: &Self, all: &[Self]| all.iter().filter(is_alike).any(|it| it.id == limit.id);
        let kept = after.iter().filter(is_alike).find(|other| other.id == self.id);
        kept.or_else(|| {
            let gone = before.iter().filter(is_alike).filter(|old| !is_among(old, after)).count();
            let mut added = after.iter().filter(is_alike).filter(|new| !is_among(new, before));
            added.next().filter(|_| gone == 1 && added.next().is_none())
        })
    }
}

fn counted_by(cap: &CallCap) -> String {
    format!("{} {}", cap.action.as_str(), cap.counter_name())
}

impl Agent {
    fn exceptions_at(&self, now: Time) -> impl Iterator<Item = &Exception> {
        self.exceptions.iter().filter(move |exception| exception.expires_at.is_none_or(|end| now < end))
    }

    pub(crate) fn cap_exception(&self, cap: &CallCap, now: Time) -> Option<&Exception> {
        self.exceptions_at(now).find(|it| it.limit_id == cap.id && it.counts == counted_by(cap))
    }

    pub(crate) fn rate_exception(&self, now: Time) -> Option<&Exception> {
        self.exceptions_at(now).find(|it| it.kind == LimitKind::AgentRate)
    }

    pub(crate) fn budget_exception(&self, budget: &Budget, now: Time) -> Option<&Exception> {
        self.exceptions_at(now).find(|it| it.limit_id == budget.id && it.counts == budget.counter_name())
    }

    /// The organization's limits as they hold for this agent: what lower-only measures against.
    pub fn ceilings<'a>(&self, org: &'a OrgLimits, now: Time) -> Cow<'a, OrgLimits> {
        if self.exceptions_at(now).next().is_none() {
            return Cow::Borrowed(org);
        }
        let mut org = org.clone();
        for cap in &mut org.call_caps {
            cap.limit = self.cap_exception(cap, now).map_or(cap.limit, |it| it.value);
        }
        org.rate_limit_rpm =
            org.rate_limit_rpm.map(|rpm| self.rate_exception(now).map_or(rpm, |it| it.value));
        for budget in &mut org.budgets {
            if let Some(exception) = self.budget_exception(budget, now) {
                budget.limit = Unit::from(budget.unit).amount(exception.value);
            }
        }
        Cow::Owned(org)
    }
}
