//! What people are told without having to look. A notice is an effect like any other, so it is committed
//! with its cause.

use serde::Serialize;
use serde_json::{Value, json};

use crate::words::span;
use crate::{Approval, Time, word_enum};

/// More would bury the link.
const REASONS_IN_WORDS: usize = 3;

word_enum!(NoticeEvent {
    CallHeld = "call.held",
    LimitNearing = "limit.nearing",
    LimitReached = "limit.reached",
    ExceptionRequested = "exception.requested",
});

/// What any channel has asked for. The rules do no work for the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Listeners {
    pub held_calls: bool,
    pub limits: bool,
}

impl Listeners {
    pub fn to(events: &[NoticeEvent]) -> Self {
        Self {
            held_calls: events.contains(&NoticeEvent::CallHeld),
            limits: events.contains(&NoticeEvent::LimitNearing)
                || events.contains(&NoticeEvent::LimitReached),
        }
    }
}

/// It leaves Capstan, so it holds no call's arguments, and no reason that a caller wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Notice {
    pub event: NoticeEvent,
    /// An event that was leapt over. Its channels get this notice in its place.
    pub stands_in_for: Option<NoticeEvent>,
    pub text: String,
    /// The console's page for it.
    pub path: String,
    /// An object, for programs.
    pub details: Value,
}

impl Notice {
    pub(crate) fn held(approval: &Approval, now: Time) -> Self {
        let Approval { id, agent, tool, person, tenant, expires_at, reasons, .. } = approval;
        let why = reasons.iter().take(REASONS_IN_WORDS).map(|reason| match reason.limit {
            Some(_) => reason.text.as_str(),
            None => "The caller asked for an approval",
        });
        let (why, left) = (why.collect::<Vec<_>>().join(". "), span((*expires_at - now).num_seconds()));
        let limits: Vec<_> = reasons.iter().filter_map(|reason| Some(&reason.limit.as_ref()?.id)).collect();
        Self {
            event: NoticeEvent::CallHeld,
            stands_in_for: None,
            text: format!(
                "A call by {agent} to {tool} is waiting for a person. {why}. It expires in {left}."
            ),
            path: approval.link().url,
            details: json!({
                "approval_id": id, "agent": agent, "tool": tool, "person": person, "tenant": tenant,
                "limit_ids": limits, "expires_at": expires_at,
            }),
        }
    }
}
