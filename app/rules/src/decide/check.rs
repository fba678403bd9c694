//! Every limit that matches applies. An allowed request takes from all of them, a refused one from none.

use uuid::Uuid;

use super::Asker;
use crate::conversation::{self, Conversation};
use crate::counter::{Count, Seed};
use crate::ledger::{Key, Ledger};
use crate::policy::counter_name;
use crate::tally::{self, TallyQuery, Traffic};
use crate::window::Period;
use crate::words::{counted, span};
use crate::{
    Action, Agent, CallCap, CapWindow, Code, Decision, HoldReason, LimitId, LimitKind, Meter, Policy,
    SessionId, Source, Time, Tool, rate,
};

/// One limit, as one request meets it.
pub(crate) struct Check<'a> {
    pub meter: Meter,
    code: Code,
    amount: i64,
    /// Absent for a conversation, which is counted whether or not a cap looks.
    count: Option<Count>,
    cap: Option<&'a CallCap>,
}

impl<'a> Check<'a> {
    pub fn on(count: Count, meter: Meter, code: Code, amount: i64) -> Self {
        let meter = Meter {
            used: count.used(),
            resets_at: Some(count.window_end()),
            window_seconds: Some(count.length().num_seconds()),
            ..meter
        };
        Self { meter, code, amount, count: Some(count), cap: None }
    }

    pub fn cap(
        policy: &Policy,
        agent: &Agent,
        (source, cap): (Source, &'a CallCap),
        session: Option<&SessionId>,
        ledger: &mut Ledger,
    ) -> Self {
        let meter = Meter::new(cap.id.clone(), LimitKind::CallCap, source, cap.limit);
        let code = if cap.action == Action::Ask { Code::CallCapAsk } else { Code::CallCapExceeded };
        let period = match cap.window {
            CapWindow::Hour => Period::Hour,
            CapWindow::Day => Period::Day,
            CapWindow::Conversation => {
                let known =
                    session.and_then(|id| Conversation::read(ledger, &conversation::key(&agent.id, id)));
                let used = known.map_or(0, |conversation| conversation.calls_to(&cap.target));
                let meter = Meter { used, subject: session.map(ToString::to_string), ..meter };
                return Self { meter, code, amount: 1, count: None, cap: Some(cap) };
            }
        };
        let (name, window) = (counter_name(cap), period.around(ledger.now, policy.zone));
        let seed = Seed {
            counting_since: policy.counting_since(agent, &name),
            policy_version: policy.version,
            recorded: |ledger: &Ledger| {
                let query = TallyQuery { scope: Traffic::Calls.scope(&agent.id), since: window.start };
                ledger.tallied(query, |item| tally::counts_toward(item, &cap.target))
            },
        };
        let count = Count::fixed(ledger, Key::new(name, agent.id.as_str()), window, seed);
        Self { cap: Some(cap), ..Self::on(count, meter, code, 1) }
    }

    fn is_full(&self) -> bool {
        self.meter.used.saturating_add(self.amount) > self.meter.limit
    }

    /// `None` when no wait makes room.
    fn room_at(&self) -> Option<Time> {
        self.count.as_ref()?.room_at(self.amount, self.meter.limit)
    }

    fn refusal(&self, id: Uuid, now: Time) -> Decision {
        let rule = match (self.code, self.cap) {
            (Code::SessionRequired, Some(cap)) => {
                let message =
                    format!("Calls to {} must name their conversation. Send session_id.", cap.target);
                return Decision::refuse(id, self.code, message).by_limit(Some(self.meter.clone()));
            }
            (_, Some(cap)) => format!("This agent may make {}", cap.allowance()),
            (code, None) => {
                let who = match code {
                    Code::KeyRateLimit => "key",
                    Code::UserRateLimit => "person",
                    _ => "agent",
                };
                format!("This {who} may make {} a minute", counted(self.meter.limit, "request"))
            }
        };
        let wait = self.room_at().map(|at| ((at - now).num_milliseconds().max(1) + 999) / 1000);
        let advice = match wait {
            Some(seconds) => format!(", and has used them. Try again in {}.", span(seconds)),
            None if self.meter.used > 0 && self.count.is_none() => ", and has used them in this one.".into(),
            None => ". Trying again will not help.".into(),
        };
        let decision = Decision::refuse(id, self.code, format!("{rule}{advice}"));
        Decision { retry_after_seconds: wait, ..decision }.by_limit(Some(self.meter.clone()))
    }
}

#[derive(Default)]
pub(crate) struct Checks<'a> {
    checks: Vec<Check<'a>>,
    uncounted: Vec<Meter>,
}

impl<'a> Checks<'a> {
    pub fn for_any_request(asker: &Asker, ledger: &Ledger) -> Self {
        let checks = rate::agent_checks(asker.policy, asker.agent, ledger)
            .chain(rate::key_check(asker.policy, asker.caller, ledger))
            .chain(rate::person_check(asker.policy, asker.caller, ledger));
        Self { checks: checks.collect(), uncounted: Vec::new() }
    }

    /// Adds the caps that match `tool`, but for those that counted the same action under `paid_as`.
    pub fn add_caps(
        &mut self,
        policy: &'a Policy,
        agent: &'a Agent,
        (tool, paid_as): (&Tool, &[Tool]),
        session: Option<&SessionId>,
        ledger: &mut Ledger,
    ) {
        let unpaid =
            |cap: &CallCap| cap.target.matches(tool) && !paid_as.iter().any(|name| cap.target.matches(name));
        for (source, cap) in policy.caps(agent).filter(|(_, cap)| unpaid(cap)) {
            let check = Check::cap(policy, agent, (source, cap), session, ledger);
            let cannot_count = cap.window == CapWindow::Conversation && session.is_none();
            if cannot_count && cap.require_session {
                self.checks.push(Check { code: Code::SessionRequired, ..check });
            } else if cannot_count && cap.limit > 0 {
                // A limit of 0 needs no count, so it holds with or without a conversation.
                self.uncounted.push(check.meter);
            } else {
                self.checks.push(check);
            }
        }
    }

    /// The refusal of the stopping limit that frees last.
    pub fn refusal(&self, id: Uuid, now: Time) -> Option<Decision> {
        let stops = |check: &&Check| {
            check.code == Code::SessionRequired || (check.is_full() && check.code != Code::CallCapAsk)
        };
        let last = self
            .checks
            .iter()
            .rev()
            .filter(stops)
            .max_by_key(|check| check.room_at().unwrap_or(Time::MAX_UTC));
        last.map(|check| check.refusal(id, now))
    }

    /// The asking caps that are used up.
    pub fn asks(&self) -> impl Iterator<Item = HoldReason> {
        self.checks.iter().filter(|check| check.code == Code::CallCapAsk && check.is_full()).filter_map(
            |check| {
                let cap = check.cap?;
                Some(HoldReason {
                    text: cap.sentence(),
                    limit: Some(check.meter.clone()),
                    approvers: cap.approvers.clone(),
                })
            },
        )
    }

    pub fn uncounted(&self) -> &[Meter] {
        &self.uncounted
    }

    /// Takes from every counter, and allows the request.
    pub fn take(self, id: Uuid, ledger: &mut Ledger) -> Decision {
        let mut uncounted: Vec<LimitId> = self.uncounted.into_iter().map(|meter| meter.id).collect();
        uncounted.dedup();
        let meters = self.checks.into_iter().map(|Check { meter, amount, count, .. }| {
            if let Some(count) = count {
                count.take(ledger, amount);
            }
            Meter { used: meter.used.saturating_add(amount), ..meter }
        });
        let limit = meters.min_by_key(Meter::remaining);
        let mut decision = Decision { limit, uncounted, ..Decision::allow(id) };
        if !decision.uncounted.is_empty() {
            decision.message += " It names no conversation, so caps per conversation could not count it.";
        }
        decision
    }
}
