//! A limit that need not be saved, and the policy in which it is the only one.

use serde_json::{Value, json};

use super::Event;
use crate::input::{self, At, Input};
use crate::window::Period;
use crate::{
    Action, Agent, AgentId, AgentLimits, Budget, CallCap, CapWindow, CountedSince, Exceptable, Exception,
    FieldError, LimitId, LimitKind, Mode, OrgLimits, Per, Policy, Source, Time, Unit,
};

/// The size of a draft that has none yet. It stops nothing, and still has a meter.
pub(super) const UNSIZED: i64 = i64::MAX - 1;

#[derive(Clone, Debug)]
pub struct Draft {
    /// Whose own limit it is. `None` for the organization's.
    pub agent: Option<AgentId>,
    pub rule: Rule,
    /// In its unit, and in place of the rule's. `None` asks only for the peak.
    pub size: Option<i64>,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Cap(CallCap),
    Rate(LimitKind),
    Budget(Budget),
}

impl Draft {
    /// Reads the body of `POST /api/replay`.
    pub fn read(body: &Value) -> Result<Self, Vec<FieldError>> {
        input::read(body, |fields| {
            let (agent, kind) = (fields.optional::<AgentId>("agent"), fields.required::<LimitKind>("kind"));
            let read = fields.required_with("draft", |value, at| read_rule(kind?, value, at));
            let (rule, size) = read?;
            match (&rule, &agent) {
                (Rule::Rate(LimitKind::TenantQuota), _) => {
                    fields.reject("kind", "INVALID", "Only a cap, a rate or a budget can be replayed.");
                }
                (Rule::Rate(LimitKind::KeyRate | LimitKind::PersonRate), Some(_)) => {
                    fields.reject("kind", "INVALID", "Only the organization has this rate. Leave out agent.");
                }
                (Rule::Budget(budget), Some(_)) if budget.per != Per::Agent => {
                    fields.reject("draft.per", "INVALID", "An agent's own budgets are per agent.");
                }
                _ => {}
            }
            Some(Self { agent, rule, size })
        })
    }

    pub fn unit(&self) -> Unit {
        match &self.rule {
            Rule::Cap(_) => Unit::Calls,
            Rule::Rate(_) => Unit::Requests,
            Rule::Budget(budget) => budget.unit.into(),
        }
    }

    /// The saved limit that it would replace, as the records of refusals name it.
    pub fn replaces(&self) -> (LimitId, LimitKind, Source) {
        let source = if self.agent.is_some() { Source::Agent } else { Source::Org };
        match &self.rule {
            Rule::Cap(cap) => (cap.id.clone(), LimitKind::CallCap, source),
            Rule::Rate(kind) => (LimitId::of_field(kind.as_str()), *kind, source),
            Rule::Budget(budget) => (budget.id.clone(), LimitKind::Budget, source),
        }
    }

    pub fn is_per_conversation(&self) -> bool {
        matches!(&self.rule, Rule::Cap(cap) if cap.window == CapWindow::Conversation)
    }

    pub(super) fn meets(&self, event: &Event) -> bool {
        match (&self.rule, event) {
            (Rule::Cap(cap), Event::Call { tool, .. }) => cap.target.matches(tool),
            _ => true,
        }
    }

    pub(super) fn is_hourly(&self) -> bool {
        match &self.rule {
            Rule::Cap(cap) => cap.window == CapWindow::Hour,
            Rule::Rate(_) => false,
            Rule::Budget(budget) => budget.window == Period::Hour,
        }
    }

    /// `current` with no limit, and then with this one saved. Agents keep the exceptions that they have `now`.
    pub(super) fn policies(&self, current: &Policy, now: Time) -> [Policy; 2] {
        let internal = |id: &AgentId| Agent { tenants: Some(Vec::new()), ..Agent::new(id.clone()) };
        let agents = current.agents.keys().map(|id| (id.clone(), internal(id))).collect();
        let before = Policy {
            org: OrgLimits::default(),
            counted_since: CountedSince::default(),
            agents,
            ..current.clone()
        };

        let (mut after, limits) = (Policy { version: before.version + 1, ..before.clone() }, self.stopping());
        let (fresh, version) = (CountedSince::default(), after.version);
        if let Some(id) = &self.agent {
            let OrgLimits { call_caps, rate_limit_rpm, budgets, .. } = limits;
            if let Some(agent) = after.agents.get_mut(id) {
                agent.limits = AgentLimits { call_caps, rate_limit_rpm, budgets, gates: Vec::new() };
                agent.counted_since = fresh.after_agent_save(&agent.limits, version);
            }
            return [before, after];
        }
        let only = |limits: &OrgLimits| Exceptable::all(limits).pop();
        if let (Some(drafted), Some(Exceptable { counts, .. })) = (only(&self.document()), only(&limits)) {
            let saved = Exceptable::all(&current.org)
                .into_iter()
                .find(|it| (it.kind, &it.id) == (drafted.kind, &drafted.id));
            let stays = |it: &Exception| {
                let is_lower =
                    |saved: &Exceptable| it.counts == saved.counts && saved.leaves_lower(&drafted, it.value);
                it.counts == drafted.counts || (self.size.is_some() && saved.as_ref().is_some_and(is_lower))
            };
            for (id, agent) in &mut after.agents {
                let theirs = current.agents.get(id).into_iter().flat_map(|agent| &agent.exceptions);
                let kept = theirs.filter(|it| stays(it) && it.expires_at.is_none_or(|end| now < end));
                agent.exceptions =
                    kept.map(|it| Exception { counts: counts.clone(), ..it.clone() }).collect();
            }
        }
        (after.counted_since, after.org) = (fresh.after_org_save(&limits, version), limits);
        [before, after]
    }

    /// Nobody can be asked about the past, so a cap that asks stops the calls that it would have held.
    fn stopping(&self) -> OrgLimits {
        let mut limits = self.document();
        limits.call_caps.iter_mut().for_each(|cap| cap.action = Action::Block);
        limits
    }

    fn document(&self) -> OrgLimits {
        let (mut limits, size, mode) = (OrgLimits::default(), self.size.unwrap_or(UNSIZED), Mode::Enforce);
        match self.rule.clone() {
            Rule::Cap(cap) => limits.call_caps.push(CallCap { limit: size, mode, ..cap }),
            Rule::Rate(LimitKind::KeyRate) => limits.rate_limit_rpm_per_key = Some(size),
            Rule::Rate(LimitKind::PersonRate) => limits.rate_limit_rpm_per_user = Some(size),
            Rule::Rate(_) => limits.rate_limit_rpm = Some(size),
            Rule::Budget(budget) => {
                limits.budgets.push(Budget { limit: self.unit().amount(size), mode, ..budget })
            }
        }
        limits
    }
}

/// A limit as its document has it, except that `id`, `limit` and `action` may be left out.
fn read_rule(kind: LimitKind, value: &Value, at: At) -> Option<(Rule, Option<i64>)> {
    let is_sized = value.get("limit").is_some_and(|limit| !limit.is_null());
    let whole = |more: Option<(&str, Value)>| {
        let mut fields = at.check(value.as_object().ok_or("Expected an object."))?.clone();
        for (name, default) in [("id", json!("(draft)")), ("limit", json!(0))].into_iter().chain(more) {
            if fields.get(name).is_none_or(Value::is_null) {
                fields.insert(name.into(), default);
            }
        }
        Some(Value::Object(fields))
    };
    let (size, rule) = match kind {
        LimitKind::CallCap => {
            let cap = CallCap::read(&whole(Some(("action", json!(Action::Block))))?, at)?;
            (cap.limit, Rule::Cap(cap))
        }
        LimitKind::Budget => {
            let budget = Budget::read(&whole(None)?, at)?;
            (budget.limit.value(), Rule::Budget(budget))
        }
        _ => (at.object(value, |fields| Some(fields.optional("limit").unwrap_or(0)))?, Rule::Rate(kind)),
    };
    Some((rule, is_sized.then_some(size)))
}
