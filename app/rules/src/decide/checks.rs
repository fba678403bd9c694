//! Every limit that matches applies. An allowed request takes from all of them, a refused one from none.
//! A limit that observes is taken from like the rest, and has no say.

use uuid::Uuid;

use super::{About, Asker, Check, announce};
use crate::ledger::Ledger;
use crate::{
    Agent, AgentId, CapWindow, Code, Decision, Dimension, HoldReason, LimitId, LimitMet, Meter, Mode, Policy,
    SessionId, Time, Tool, Unit, rate, tenant,
};

#[derive(Default)]
pub(crate) struct Checks<'a> {
    checks: Vec<Check<'a>>,
    uncounted: Vec<Meter>,
    /// Whose caps are among the checks.
    agent: Option<&'a AgentId>,
}

impl<'a> Checks<'a> {
    pub fn for_any_request(asker: &Asker, ledger: &mut Ledger) -> Self {
        let qps = asker.tenant.map(|id| tenant::check(asker.policy, id, Dimension::Qps, 1, ledger));
        let checks = rate::agent_checks(asker.policy, asker.agent, ledger)
            .chain(rate::key_check(asker.policy, asker.caller, ledger))
            .chain(rate::person_check(asker.policy, asker.caller, ledger))
            .chain(qps);
        Self { checks: checks.collect(), ..Self::default() }
    }

    pub fn add(&mut self, checks: impl IntoIterator<Item = Check<'a>>) {
        self.checks.extend(checks);
    }

    /// Adds the caps that match `tool`. Those that counted the same action under `paid_as`, at the policy
    /// version `paid_at`, take nothing more.
    pub fn add_caps(
        &mut self,
        policy: &'a Policy,
        agent: &'a Agent,
        (tool, paid_as, paid_at): (&Tool, &[Tool], i64),
        session: Option<&SessionId>,
        ledger: &mut Ledger,
    ) {
        self.agent = Some(&agent.id);
        for (source, cap) in policy.caps(agent).filter(|(_, cap)| cap.target.matches(tool)) {
            let check = Check::cap(policy, agent, (source, cap), session, ledger);
            if paid_as.iter().any(|name| cap.target.matches(name)) {
                if cap.mode.observes() {
                    // It has had its one look at the action.
                    continue;
                }
                // A cap added or enforced since then has the action in its count, which must fit. One that
                // was paid stops it only by going to 0.
                let is_new = policy.enforcing_since(agent, &cap.counter_name()) > paid_at;
                self.checks.push(Check { amount: 0, room_needed: is_new.then_some(0), ..check });
                continue;
            }
            let cannot_count = cap.window == CapWindow::Conversation && session.is_none();
            if cannot_count && cap.require_session {
                self.checks.push(Check { code: Code::SessionRequired, ..check });
            } else if cannot_count && check.meter.limit > 0 {
                // A limit of 0 needs no count, so it holds with or without a conversation.
                self.uncounted.push(check.meter);
            } else {
                self.checks.push(check);
            }
        }
    }

    fn objecting(&self, mode: Mode) -> impl DoubleEndedIterator<Item = &Check<'a>> {
        self.checks.iter().filter(move |check| check.meter.mode == mode && check.objects())
    }

    /// The refusal of the stopping limit that frees last.
    pub fn refusal(&self, id: Uuid, now: Time) -> Option<Decision> {
        let stopping = self.objecting(Mode::Enforce).filter(|check| check.code != Code::CallCapAsk);
        let last = stopping.rev().max_by_key(|check| check.room_at().unwrap_or(Time::MAX_UTC));
        last.map(|check| check.refusal(id, now))
    }

    /// [`Self::refusal`], for a request that then ends.
    pub fn refuse(&self, id: Uuid, ledger: &mut Ledger) -> Option<Decision> {
        self.refusal(id, ledger.now).inspect(|_| announce::refusing(&self.checks, self.agent, ledger))
    }

    /// The asking caps that are used up.
    pub fn asks(&self) -> impl Iterator<Item = HoldReason> {
        self.objecting(Mode::Enforce).filter(|check| check.code == Code::CallCapAsk).filter_map(|check| {
            let About::Cap(cap) = check.about else { return None };
            Some(HoldReason {
                text: cap.sentence_of(check.meter.limit),
                limit: Some(check.meter.clone()),
                approvers: cap.approvers.clone(),
            })
        })
    }

    pub fn uncounted(&self) -> &[Meter] {
        &self.uncounted
    }

    /// Takes from every counter, and allows the request.
    pub fn take(self, id: Uuid, ledger: &mut Ledger) -> Decision {
        announce::taking(&self.checks, self.agent, ledger);
        let observed =
            self.objecting(Mode::Observe).map(|check| LimitMet::of(&check.meter, check.code)).collect();
        let mut uncounted: Vec<LimitId> = self.uncounted.into_iter().map(|meter| meter.id).collect();
        uncounted.dedup();
        let meters = self.checks.into_iter().map(|Check { meter, amount, count, .. }| {
            if let Some(count) = count {
                count.take(ledger, amount);
            }
            Meter { used: meter.used.saturating_add(amount).max(0), ..meter }
        });
        let capped = meters.filter(|meter| meter.limit != Check::UNCAPPED && meter.mode.enforces());
        // Room in different units does not compare, so counts of requests come first.
        let limit = capped.min_by_key(|meter| match meter.unit {
            Unit::Calls | Unit::Requests | Unit::Queries => (0, meter.remaining()),
            _ => (1, -meter.permille()),
        });
        let mut decision = Decision { limit, uncounted, observed, ..Decision::allow(id) };
        if !decision.uncounted.is_empty() {
            decision.message += " It names no conversation, so caps per conversation could not count it.";
        }
        decision
    }
}
