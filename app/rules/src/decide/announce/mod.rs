//! Notices about limits: which are due, and which have been given already.

mod told;
mod words;

use chrono::TimeDelta;

pub(crate) use self::told::Told;
use super::{About, Check};
use crate::counter::Count;
use crate::ledger::{Key, Ledger};
use crate::notice::take_place;
use crate::{AgentId, Code, Meter, Notice, NoticeEvent, Source, Time, conversation};

const NEARING_PERCENT: i128 = 80;
/// A count must fall below this to be announced anew, so one that hovers at a line stays quiet.
const REARM_PERCENT: i128 = 70;
/// Of one event about one limit and agent, however many conversations, people or tenants meet it.
const MAX_AN_HOUR: i64 = 10;
const SHORTEST_QUIET: TimeDelta = TimeDelta::hours(1);
const GAUGE_QUIET: TimeDelta = TimeDelta::days(30);

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Nearing,
    /// Full, or nearly full and refusing.
    Reached,
    /// One request was refused for its size. The limit has yet to fill, and that will be news too.
    TooLarge,
}

/// A limit as a request leaves it.
struct Reading<'a> {
    check: &'a Check<'a>,
    /// Given for caps, whose meters do not name it.
    agent: Option<&'a AgentId>,
    used: i64,
    refused: bool,
}

/// For a request that is allowed, before it takes from its counters.
pub(super) fn taking(checks: &[Check], agent: Option<&AgentId>, ledger: &mut Ledger) {
    if !ledger.listeners.limits {
        return;
    }
    // A rate that fills and empties all day is news only when it refuses.
    for check in checks.iter().filter(|check| check.amount != 0 && !is_rate(check)) {
        let used = check.meter.used.saturating_add(check.amount);
        let reading = Reading { check, agent, used, refused: false };
        if check.amount > 0 {
            reading.announce(ledger);
        } else if is_at(check.meter.used, REARM_PERCENT, check) && !is_at(used, REARM_PERCENT, check) {
            ledger.put(reading.key(), Told::default(), ledger.now);
        }
    }
}

pub(super) fn refusing(checks: &[Check], agent: Option<&AgentId>, ledger: &mut Ledger) {
    if !ledger.listeners.limits {
        return;
    }
    let stops = |check: &&Check| {
        check.is_full()
            && check.meter.mode.enforces()
            && ![Code::CallCapAsk, Code::SessionRequired].contains(&check.code)
    };
    for check in checks.iter().filter(stops) {
        Reading { check, agent, used: check.meter.used, refused: true }.announce(ledger);
    }
}

/// For checks that were read after usage was counted.
pub(super) fn settled(checks: &[Check], was_reserved: bool, ledger: &mut Ledger) {
    for check in checks {
        let reading = Reading { check, agent: None, used: check.meter.used, refused: false };
        if was_reserved && check.meter.limit != Check::UNCAPPED && !is_rate(check) {
            reading.rearm(ledger);
        }
        if reading.used > 0 {
            reading.announce(ledger);
        }
    }
}

fn is_rate(check: &Check) -> bool {
    matches!(check.about, About::Rate(_)) || check.code == Code::TenantRateLimit
}

fn is_at(used: i64, percent: i128, check: &Check) -> bool {
    i128::from(used) * 100 >= i128::from(check.meter.limit) * percent
}

impl Reading<'_> {
    fn line(&self) -> Option<Line> {
        let (limit, is_near) = (self.check.meter.limit, is_at(self.used, NEARING_PERCENT, self.check));
        // A cap of 0 that asks is a way to have every call approved. It never fills.
        if limit == Check::UNCAPPED || (limit == 0 && self.check.code == Code::CallCapAsk) {
            return None;
        }
        match (self.refused, is_near) {
            (true, true) => Some(Line::Reached),
            (true, false) => Some(Line::TooLarge),
            (false, true) => Some(if self.used >= limit { Line::Reached } else { Line::Nearing }),
            (false, false) => None,
        }
    }

    fn announce(&self, ledger: &mut Ledger) {
        let Some(line) = self.line() else { return };
        let (key, now) = (self.key(), ledger.now);
        let mut told = ledger.get::<Told>(&key).copied().unwrap_or_default();
        let (was_reached, leapt) = (now < told.reached, line == Line::Reached && now >= told.nearing);
        let (event, until) = match line {
            Line::Nearing => (NoticeEvent::LimitNearing, &mut told.nearing),
            Line::Reached => (NoticeEvent::LimitReached, &mut told.reached),
            Line::TooLarge => (NoticeEvent::LimitReached, &mut told.too_large),
        };
        if was_reached || now < *until {
            return;
        }
        // One that is held back is not marked as told, so a request in a later hour still brings it.
        let about = format!("{} {}", self.agent().unwrap_or_default(), self.name());
        let Some(left) = take_place(ledger, event, about, MAX_AN_HOUR) else { return };
        *until = self.quiet_until(now);
        if line == Line::Reached {
            told.reached_with = self.used.min(self.check.meter.limit);
        }
        told.save(key, ledger);

        let mut text = self.sentence(now);
        if left == 0 {
            text += &format!(" That makes {MAX_AN_HOUR} like it this hour, so others are held back.");
        }
        let meter = Meter { used: self.used, ..self.check.meter.clone() };
        ledger.announce(Notice {
            event,
            stands_in_for: (leapt && !is_rate(self.check)).then_some(NoticeEvent::LimitNearing),
            text,
            path: self.path(),
            details: serde_json::json!({ "agent": self.agent(), "limit": meter, "refused": self.refused }),
        });
    }

    /// The agent that the count belongs to, if it is one agent's.
    fn agent(&self) -> Option<&str> {
        match self.check.about {
            About::Cap(_) => self.agent.map(AgentId::as_str),
            About::Budget(crate::Budget { per: crate::Per::Agent, .. }) | About::Rate("agent") => {
                self.check.meter.subject.as_deref()
            }
            _ => None,
        }
    }

    /// Tells the limit from all others in the organization.
    fn name(&self) -> String {
        let owner = self.agent().filter(|_| self.check.meter.source == Source::Agent);
        format!("{} {}", owner.unwrap_or_default(), self.check.meter.tally_item())
    }

    /// A limit that is resized, reset or made to enforce has its lines to cross again.
    fn key(&self) -> Key {
        let Meter { limit, mode, subject, .. } = &self.check.meter;
        let counter = self.check.count.as_ref().map(Count::identity).unwrap_or_default();
        Key::new(
            format!("told {} {limit} {} {counter}", self.name(), mode.as_str()),
            format!("{} {}", self.agent().unwrap_or_default(), subject.as_deref().unwrap_or_default()),
        )
    }

    /// A sliding window has no end, so its notice stands for one window's length.
    fn quiet_until(&self, now: Time) -> Time {
        match self.check.about {
            About::Cap(_) | About::Budget(_) => {
                self.check.meter.resets_at.unwrap_or(now + conversation::IDLE_LIMIT)
            }
            About::Rate(_) => now + SHORTEST_QUIET,
            About::Quota(Some(window)) => now + window.0.max(SHORTEST_QUIET),
            About::Quota(None) => now + GAUGE_QUIET,
        }
    }
}
