//! Requests a minute: for each agent, each key and each person.

use chrono::TimeDelta;

use crate::counter::{Count, Shape};
use crate::decide::{About, Check};
use crate::ledger::{Key, Ledger};
use crate::{Agent, Caller, Code, LimitId, LimitKind, Meter, Policy, Source, Unit};

pub(crate) const PER_AGENT: &str = "rate_limit_rpm";
const PER_KEY: &str = "rate_limit_rpm_per_key";
const PER_PERSON: &str = "rate_limit_rpm_per_user";

pub(crate) fn agent_checks(
    policy: &Policy,
    agent: &Agent,
    ledger: &Ledger,
) -> impl Iterator<Item = Check<'static>> {
    [(Source::Org, policy.org.rate_limit_rpm), (Source::Agent, agent.limits.rate_limit_rpm)]
        .into_iter()
        .filter_map(|(source, rpm)| {
            let check = check(ledger, LimitKind::AgentRate, source, agent.id.to_string(), rpm?);
            Some(check.excepted(agent.rate_exception(ledger.now)))
        })
}

pub(crate) fn key_check(policy: &Policy, caller: &Caller, ledger: &Ledger) -> Option<Check<'static>> {
    let rpm = policy.org.rate_limit_rpm_per_key?;
    Some(check(ledger, LimitKind::KeyRate, Source::Org, caller.key_id.to_string(), rpm))
}

pub(crate) fn person_check(policy: &Policy, caller: &Caller, ledger: &Ledger) -> Option<Check<'static>> {
    let (rpm, person) = (policy.org.rate_limit_rpm_per_user?, caller.person.as_ref()?);
    Some(check(ledger, LimitKind::PersonRate, Source::Org, person.to_string(), rpm))
}

fn check(ledger: &Ledger, kind: LimitKind, source: Source, subject: String, rpm: i64) -> Check<'static> {
    let (id, code, who) = match kind {
        LimitKind::KeyRate => (PER_KEY, Code::KeyRateLimit, "key"),
        LimitKind::PersonRate => (PER_PERSON, Code::UserRateLimit, "person"),
        _ => (PER_AGENT, Code::AgentRateLimit, "agent"),
    };
    let count = Count::read(ledger, Key::new(id, &subject), Shape::Sliding(TimeDelta::minutes(1)));
    let meter = Meter::new(LimitId::of_field(id), kind, source, Unit::Requests, rpm);
    Check::on(count, Meter { subject: Some(subject), ..meter }, (code, About::Rate(who)), 1)
}
