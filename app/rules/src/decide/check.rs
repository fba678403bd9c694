//! One limit, as one request meets it.

use uuid::Uuid;

use crate::conversation::{self, Conversation};
use crate::counter::{Count, Seed, Shape};
use crate::ledger::{Key, Ledger};
use crate::tally::{self, TallyQuery, Traffic};
use crate::window::Period;
use crate::words::span;
use crate::{
    Action, Agent, Budget, CallCap, CapWindow, Code, Decision, Exception, LimitKind, Meter, Per, Policy,
    Seconds, SessionId, Source, Time, Unit,
};

pub(crate) struct Check<'a> {
    pub meter: Meter,
    pub code: Code,
    pub about: About<'a>,
    pub amount: i64,
    /// What must fit. A request that states no amount still needs some room, and a free one needs none.
    pub room_needed: Option<i64>,
    /// Absent for a conversation, which is counted whether or not a cap looks.
    pub count: Option<Count>,
    /// When an exception to it expires, and its size from then on.
    pub reverts: Option<(Time, i64)>,
}

#[derive(Clone, Copy)]
pub(crate) enum About<'a> {
    Cap(&'a CallCap),
    /// Whose requests a minute.
    Rate(&'static str),
    Budget(&'a Budget),
    /// A tenant's, with its window.
    Quota(Option<Seconds>),
}

impl<'a> Check<'a> {
    /// The size of a limit that only counts.
    pub const UNCAPPED: i64 = i64::MAX;

    pub fn on(count: Count, meter: Meter, (code, about): (Code, About<'a>), amount: i64) -> Self {
        let window = count.window();
        let meter = Meter {
            used: count.used(),
            resets_at: window.map(|window| window.end),
            window_seconds: window.map(|window| (window.end - window.start).num_seconds().max(1)),
            ..meter
        };
        Self {
            meter,
            code,
            about,
            amount,
            room_needed: Some(amount.max(1)),
            count: Some(count),
            reverts: None,
        }
    }

    pub fn cap(
        policy: &Policy,
        agent: &Agent,
        (source, cap): (Source, &'a CallCap),
        session: Option<&SessionId>,
        ledger: &mut Ledger,
    ) -> Self {
        let meter = Meter::new(cap.id.clone(), LimitKind::CallCap, source, Unit::Calls, cap.limit);
        let meter = Meter { mode: cap.mode, ..meter };
        let exception = agent.cap_exception(cap, ledger.now);
        let code = if cap.action == Action::Ask { Code::CallCapAsk } else { Code::CallCapExceeded };
        let period = match cap.window {
            CapWindow::Hour => Period::Hour,
            CapWindow::Day => Period::Day,
            CapWindow::Conversation => {
                let known =
                    session.and_then(|id| Conversation::read(ledger, &conversation::key(&agent.id, id)));
                let used = known.map_or(0, |conversation| conversation.calls_to(&cap.target));
                let meter = Meter { used, subject: session.map(ToString::to_string), ..meter };
                return Self {
                    meter,
                    code,
                    about: About::Cap(cap),
                    amount: 1,
                    room_needed: Some(1),
                    count: None,
                    reverts: None,
                }
                .excepted(exception);
            }
        };
        let (name, window) = (cap.counter_name(), Shape::Fixed(period.around(ledger.now, policy.zone)));
        let seed = Seed {
            counting_since: policy.counting_since(Some(agent), &name),
            policy_version: policy.version,
            recorded: |ledger: &Ledger, since, _| {
                let query = TallyQuery { scope: Traffic::Calls.scope(&agent.id), since };
                ledger.tallied(query, |item| tally::counts_toward(item, &cap.target))
            },
        };
        let count = Count::seeded(ledger, Key::new(name, agent.id.as_str()), window, seed);
        Self::on(count, meter, (code, About::Cap(cap)), 1).excepted(exception)
    }

    /// With the exception's value for its size, if this is the organization's limit.
    pub fn excepted(mut self, exception: Option<&Exception>) -> Self {
        if let Some(exception) = exception.filter(|_| self.meter.source == Source::Org) {
            self.reverts = exception.expires_at.map(|at| (at, self.meter.limit));
            self.meter.limit = exception.value;
        }
        self
    }

    /// For an amount that is no estimate: 0 fits a full quota, and giving back always passes.
    pub fn for_exactly(self) -> Self {
        Self { room_needed: Some(self.amount).filter(|amount| *amount >= 0), ..self }
    }

    pub fn is_full(&self) -> bool {
        match self.meter.limit {
            0 => self.amount >= 0,
            Self::UNCAPPED => false,
            limit => self.room_needed.is_some_and(|room| self.meter.used.saturating_add(room) > limit),
        }
    }

    /// Whether it stands in the request's way, or would if it enforced.
    pub fn objects(&self) -> bool {
        matches!(self.code, Code::SessionRequired | Code::ModelPriceUnknown) || self.is_full()
    }

    /// `None` when no wait makes room.
    pub fn room_at(&self) -> Option<Time> {
        let under = |limit| self.count.as_ref().filter(|_| limit > 0)?.room_at(self.room_needed?, limit);
        let Some((expiry, usual)) = self.reverts else { return under(self.meter.limit) };
        let fits_then = usual > 0 && self.meter.used.saturating_add(self.room_needed.unwrap_or(0)) <= usual;
        let afterwards = if fits_then { Some(expiry) } else { under(usual).map(|at| at.max(expiry)) };
        under(self.meter.limit).filter(|at| *at < expiry).or(afterwards)
    }

    pub fn refusal(&self, id: Uuid, now: Time) -> Decision {
        let Meter { limit, unit, .. } = self.meter;
        if let (Code::SessionRequired, About::Cap(cap)) = (self.code, self.about) {
            let message = format!("Calls to {} must name their conversation. Send session_id.", cap.target);
            return Decision::refuse(id, self.code, message).by_limit(Some(self.meter.clone()));
        }
        let rule = match self.about {
            About::Cap(cap) => format!("This agent may make {}", cap.allowance_of(limit)),
            About::Rate(who) => format!("This {who} may make {} a minute", unit.phrase(limit)),
            About::Budget(budget) if budget.per == Per::Org => {
                format!("The organization may use {}", budget.allowance())
            }
            About::Budget(budget) => {
                format!("This {} may use {}", budget.per.as_str(), budget.allowance_of(limit))
            }
            About::Quota(Some(window)) => {
                format!("This tenant may use {} {}", unit.phrase(limit), window.phrase())
            }
            About::Quota(None) => format!("This tenant may store {}", unit.phrase(limit)),
        };
        let state = match self.meter.remaining() {
            0 if limit == 0 => String::new(),
            0 => ", and has used that up".into(),
            left => {
                format!(". This request needs {}, with {} left", unit.phrase(self.amount), unit.phrase(left))
            }
        };
        let wait = self.room_at().map(|at| ((at - now).num_milliseconds().max(1) + 999) / 1000);
        let advice =
            wait.map_or("Waiting will not help".into(), |seconds| format!("Try again in {}", span(seconds)));
        let decision = Decision::refuse(id, self.code, format!("{rule}{state}. {advice}."));
        Decision { retry_after_seconds: wait, ..decision }.by_limit(Some(self.meter.clone()))
    }
}
