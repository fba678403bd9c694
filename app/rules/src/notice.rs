//! What people are told without having to look. A notice is an effect like any other, so it is committed
//! with its cause.

use serde::Serialize;
use serde_json::{Value, json};

use crate::counter::{Count, Shape};
use crate::ledger::{Key, Ledger};
use crate::window::Period;
use crate::words::span;
use crate::{Approval, Time, word_enum};

/// More would bury the link.
const REASONS_IN_WORDS: usize = 3;
/// For each agent, so that one in a loop cannot flood a channel.
const MAX_HELD_AN_HOUR: i64 = 30;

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

/// Takes one of this hour's `max` notices of an event about something, and gives how many are left.
pub(crate) fn take_place(ledger: &mut Ledger, event: NoticeEvent, about: String, max: i64) -> Option<i64> {
    let this_hour = Shape::Fixed(Period::Hour.around(ledger.now, chrono_tz::UTC));
    let sent = Count::read(ledger, Key::new(format!("notices {}", event.as_str()), about), this_hour);
    let room = max - sent.used();
    if room <= 0 {
        return None;
    }
    sent.take(ledger, 1);
    Some(room - 1)
}

pub(crate) fn announce_held(approval: &Approval, ledger: &mut Ledger) {
    let agent = approval.agent.as_str().to_owned();
    let Some(left) = take_place(ledger, NoticeEvent::CallHeld, agent, MAX_HELD_AN_HOUR) else { return };
    let mut notice = Notice::held(approval, ledger.now);
    if left == 0 {
        notice.text += &format!(
            " That makes {MAX_HELD_AN_HOUR} from this agent this hour, so any more wait in the inbox without a notice."
        );
    }
    ledger.announce(notice);
}

impl Notice {
    fn held(approval: &Approval, now: Time) -> Self {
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
