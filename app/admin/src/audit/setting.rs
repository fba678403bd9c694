//! Two versions of a document, compared setting by setting.

use std::collections::{HashMap, HashSet};

use capstan_contract::Change;

/// One thing that a document sets. It reads "{kind}{name}: {value}{per}{terms}", as in
/// "the cap on stripe/refund: 20 an hour, then stop".
#[derive(Default)]
pub struct Setting {
    /// Tells apart settings that share a name.
    pub id: String,
    pub kind: &'static str,
    pub name: String,
    /// What `value` measures, if it can be raised and lowered.
    pub size: Option<i64>,
    pub value: String,
    pub per: String,
    pub terms: String,
}

impl Setting {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into(), ..Self::default() }
    }

    pub fn sized(name: impl Into<String>, size: i64, value: String, per: impl Into<String>) -> Self {
        Self { size: Some(size), per: per.into(), ..Self::new(name, value) }
    }

    fn key(&self) -> (&str, &str, &str) {
        (&self.id, self.kind, &self.name)
    }

    fn title(&self) -> String {
        format!("{}{}", self.kind, self.name)
    }

    fn text(&self) -> String {
        format!("{}{}{}", self.value, self.per, self.terms)
    }
}

pub enum Difference<'a> {
    Added(&'a Setting),
    Changed(&'a Setting, &'a Setting),
    Removed(&'a Setting),
}

pub fn differences<'a>(before: &'a [Setting], after: &'a [Setting]) -> Vec<Difference<'a>> {
    let earlier: HashMap<_, _> = before.iter().map(|setting| (setting.key(), setting)).collect();
    let kept: HashSet<_> = after.iter().map(Setting::key).collect();
    let removed = before.iter().filter(|old| !kept.contains(&old.key())).map(Difference::Removed);
    let others = after.iter().filter_map(|new| match earlier.get(&new.key()) {
        None => Some(Difference::Added(new)),
        Some(old) => (old.text() != new.text()).then_some(Difference::Changed(old, new)),
    });
    removed.chain(others).collect()
}

impl Difference<'_> {
    pub fn phrase(&self) -> String {
        match *self {
            Self::Added(new) => format!("set {} to {}", new.title(), new.text()),
            Self::Removed(old) => format!("removed {} ({})", old.title(), old.text()),
            Self::Changed(old, new) => match old.size.zip(new.size) {
                Some((was, is)) if (&old.per, &old.terms) == (&new.per, &new.terms) => {
                    let verb = if is < was { "lowered" } else { "raised" };
                    format!("{verb} {} from {} to {}{}", new.name, old.value, new.value, new.per)
                }
                _ => format!("changed {} from “{}” to “{}”", new.title(), old.text(), new.text()),
            },
        }
    }

    pub fn change(&self) -> Change {
        let (named, before, after) = match *self {
            Self::Added(new) => (new, None, Some(new)),
            Self::Changed(old, new) => (new, Some(old), Some(new)),
            Self::Removed(old) => (old, Some(old), None),
        };
        Change { what: named.title(), before: before.map(Setting::text), after: after.map(Setting::text) }
    }
}
