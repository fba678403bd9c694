//! What a save of the organization's limits does to the exceptions to them.

use crate::{AgentId, Exceptable, LimitId, LimitKind, OrgLimits};

pub struct Carry {
    before: Vec<Exceptable>,
    after: Vec<Exceptable>,
}

impl Carry {
    pub fn between(before: &OrgLimits, after: &OrgLimits) -> Self {
        Self { before: Exceptable::all(before), after: Exceptable::all(after) }
    }

    /// The limit of an exception of `value`, before and after the save. `None` if the exception ends.
    pub fn limits(&self, kind: LimitKind, id: &LimitId, value: i64) -> Option<(&Exceptable, &Exceptable)> {
        let is_named = |limit: &&Exceptable| (limit.kind, &limit.id) == (kind, id);
        let successor = |old: &Exceptable| old.successor(&self.before, &self.after);
        let old = self.before.iter().find(is_named)?;
        let new = successor(old).or_else(|| {
            let new = self.after.iter().find(is_named).filter(|new| old.leaves_lower(new, value))?;
            // A limit that was renamed to this id brings its own exceptions.
            self.before.iter().all(|other| successor(other) != Some(new)).then_some(new)
        })?;
        Some((old, new))
    }

    /// For an exception that ends, or that stays above a limit that is lowered or begins to enforce.
    pub fn warning(&self, agent: &AgentId, kind: LimitKind, id: &LimitId, value: i64) -> Option<String> {
        let Some((old, new)) = self.limits(kind, id, value) else {
            return Some(format!("The exception of {agent} to {id} ends with that limit."));
        };
        let is_tighter = new.value < old.value || (new.enforces && !old.enforces);
        (is_tighter && value > new.value).then(|| {
            let (id, theirs, usual) = (&new.id, new.unit.phrase(value), new.unit.exact(new.value));
            format!("The exception of {agent} to {id} still allows {theirs}, in place of {usual}.")
        })
    }
}
