//! A cap as it stands in the editor's fields.

use capstan_rules::typed::parse_count;
use capstan_rules::words::grouped;
use capstan_rules::{Action, Approvers, CallCap, CapWindow, Email, Target};
use leptos::prelude::*;
use serde_json::{Value, json};

use crate::limits::editor::{Editing, mode_of};
use crate::ui::unless_blank;

pub const OWNERS: &str = "owners";
pub const ADMINS: &str = "admins";
pub const NAMED: &str = "named";

#[derive(Clone, Copy)]
pub struct CapDraft {
    pub limit: RwSignal<String>,
    pub target: RwSignal<String>,
    pub window: RwSignal<String>,
    pub action: RwSignal<String>,
    pub observes: RwSignal<bool>,
    pub require_session: RwSignal<bool>,
    pub fail_open: RwSignal<bool>,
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
            observes: RwSignal::new(cap.is_some_and(|cap| cap.mode.observes())),
            require_session: RwSignal::new(cap.is_some_and(|cap| cap.require_session)),
            fail_open: RwSignal::new(cap.is_some_and(|cap| cap.fail_open)),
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

    /// What a replay needs of it, but for its size.
    pub fn shape(self, editing: Editing) -> Option<Value> {
        Some(json!({
            "id": editing.base_id(),
            "target": self.parsed_target()?.ok()?,
            "window": self.window.get(),
            "action": self.action.get(),
            "require_session": self.is_per_conversation() && self.require_session.get(),
        }))
    }

    /// `None` until every field is filled in and readable.
    pub fn cap(self, editing: Editing) -> Option<CallCap> {
        let (limit, target) = (self.parsed_limit()?.ok()?, self.parsed_target()?.ok()?);
        let (window, action) = (CapWindow::parse(&self.window.read())?, Action::parse(&self.action.read())?);
        let named: Vec<_> = self.named.read().iter().filter_map(|email| Email::parse(email).ok()).collect();
        let approvers = match (action, self.approvers.read().as_str()) {
            (Action::Ask, ADMINS) => Some(Approvers::Admins),
            (Action::Ask, NAMED) if named.is_empty() => return None,
            (Action::Ask, NAMED) => Some(Approvers::People(named)),
            _ => None,
        };
        let (id, fail_open) = (editing.id(target.canonical())?, self.fail_open.get());
        let require_session = self.is_per_conversation() && self.require_session.get();
        Some(CallCap {
            mode: mode_of(self.observes),
            require_session,
            approvers,
            fail_open,
            ..CallCap::new(id, target, window, limit, action)
        })
    }
}
