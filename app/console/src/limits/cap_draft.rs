//! A cap as it stands in the editor's fields.

use capstan_rules::typed::parse_count;
use capstan_rules::words::grouped;
use capstan_rules::{Action, Approvers, CallCap, CapWindow, Email, LimitId, Target};
use leptos::prelude::*;

use crate::slug::slug;

pub const OWNERS: &str = "owners";
pub const ADMINS: &str = "admins";
pub const NAMED: &str = "named";

#[derive(Clone, Copy)]
pub struct CapDraft {
    pub limit: RwSignal<String>,
    pub target: RwSignal<String>,
    pub window: RwSignal<String>,
    pub action: RwSignal<String>,
    pub require_session: RwSignal<bool>,
    pub approvers: RwSignal<String>,
    pub named: RwSignal<Vec<String>>,
}

impl CapDraft {
    pub fn of(cap: Option<&CallCap>) -> Self {
        let (approvers, named) = match cap.and_then(|cap| cap.approvers.as_ref()) {
            None => (OWNERS, Vec::new()),
            Some(Approvers::Admins) => (ADMINS, Vec::new()),
            Some(Approvers::People(people)) => (NAMED, people.iter().map(Email::to_string).collect()),
        };
        Self {
            limit: RwSignal::new(cap.map(|cap| grouped(cap.limit)).unwrap_or_default()),
            target: RwSignal::new(cap.map(|cap| cap.target.to_string()).unwrap_or_default()),
            window: RwSignal::new(cap.map_or(CapWindow::Hour, |cap| cap.window).as_str().into()),
            action: RwSignal::new(cap.map_or(Action::Block, |cap| cap.action).as_str().into()),
            require_session: RwSignal::new(cap.is_some_and(|cap| cap.require_session)),
            approvers: RwSignal::new(approvers.into()),
            named: RwSignal::new(named),
        }
    }

    pub fn is_blank(self) -> bool {
        self.limit.read().is_empty() && self.target.read().is_empty()
    }

    pub fn parsed_limit(self) -> Option<Result<i64, String>> {
        unless_blank(self.limit, parse_count)
    }

    pub fn parsed_target(self) -> Option<Result<Target, String>> {
        unless_blank(self.target, Target::parse)
    }

    pub fn is_per_conversation(self) -> bool {
        *self.window.read() == CapWindow::Conversation.as_str()
    }

    pub fn asks(self) -> bool {
        *self.action.read() == Action::Ask.as_str()
    }

    /// `None` until every field is filled in and readable. A new cap takes an id that `others` lack.
    pub fn cap(self, id: Option<LimitId>, others: &[CallCap]) -> Option<CallCap> {
        let (limit, target) = (self.parsed_limit()?.ok()?, self.parsed_target()?.ok()?);
        let (window, action) = (CapWindow::parse(&self.window.read())?, Action::parse(&self.action.read())?);
        let named: Vec<_> = self.named.read().iter().filter_map(|email| Email::parse(email).ok()).collect();
        let approvers = match (action, self.approvers.read().as_str()) {
            (Action::Ask, ADMINS) => Some(Approvers::Admins),
            (Action::Ask, NAMED) if named.is_empty() => return None,
            (Action::Ask, NAMED) => Some(Approvers::People(named)),
            _ => None,
        };
        let id = id.or_else(|| unused_id(&target, others))?;
        let require_session = self.is_per_conversation() && self.require_session.get();
        Some(CallCap { require_session, approvers, ..CallCap::new(id, target, window, limit, action) })
    }
}

/// A field that is still empty is not yet a mistake.
pub fn unless_blank<T>(field: RwSignal<String>, parse: fn(&str) -> T) -> Option<T> {
    let text = field.read();
    (!text.trim().is_empty()).then(|| parse(&text))
}

/// Named after its target, since refusals carry the id.
fn unused_id(target: &Target, others: &[CallCap]) -> Option<LimitId> {
    let stem = slug(target.canonical());
    let stem = if stem.is_empty() { "calls" } else { &stem };
    let mut ids = (1..).map(|n| if n == 1 { stem.to_owned() } else { format!("{stem}-{n}") });
    LimitId::parse(&ids.find(|id| others.iter().all(|cap| cap.id.as_str() != id))?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_cap_is_named_after_its_target_and_never_takes_anothers_id() {
        let mut caps = Vec::new();
        for target in ["Stripe/Refund", "stripe/refund", "*", &"x".repeat(200)] {
            let target = Target::parse(target).unwrap();
            caps.push(CallCap::new(
                unused_id(&target, &caps).unwrap(),
                target,
                CapWindow::Hour,
                1,
                Action::Block,
            ));
        }
        let ids: Vec<_> = caps.iter().map(|cap| cap.id.as_str()).collect();
        assert_eq!(ids, ["stripe-refund", "stripe-refund-2", "calls", &"x".repeat(48)]);
    }
}
