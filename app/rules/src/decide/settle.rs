//! What was really used replaces what was reserved. It counts once for each id and each response.

use super::model_request::{OF_AGENT, OF_GATEWAY, OF_RESPONSE, checks};
use super::{Check, Reservation, announce};
use crate::creation::{self, Novelty};
use crate::ledger::{Key, Ledger};
use crate::reported::Stream;
use crate::tally::UNPRICED;
use crate::{
    Agent, CallId, Caller, Charge, Dollars, FieldError, Policy, Price, Receipt, Rejection, Settlement,
    Subject, Unit, Usage, UsageReport, Used,
};

/// Usage as it stands in the books.
#[derive(Clone, Copy, Default)]
struct Entry {
    usage: Usage,
    estimated: bool,
}

impl Entry {
    fn reserved(usage: Usage) -> Self {
        Self { usage, estimated: true }
    }

    fn one_query(tokens: Usage, price: Option<Price>, estimated: bool) -> Self {
        let cost = price.map_or(0, |price| price.cost(&tokens));
        Self { usage: Usage { cost, queries: 1, ..tokens }, estimated }
    }

    fn tokens(self) -> i64 {
        self.usage.of(Unit::Tokens)
    }
}

/// Records what an agent reports, even past a limit and while it is paused. One that settles a reservation
/// is never too new.
pub fn report(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    report: &UsageReport,
    ledger: &mut Ledger,
) -> Result<Receipt, Rejection> {
    let by_id = key_of(OF_AGENT, agent, report.id.as_ref());
    let by_response = key_of(OF_RESPONSE, agent, report.response_id.as_ref());
    let (reservation, is_repeat) =
        (known(by_id.as_ref(), ledger), known(by_response.as_ref(), ledger).is_some());
    let by_response = by_response.filter(|_| !is_repeat);

    let (charge, reserved, reserved_price) = match reservation {
        Some(Reservation::Open(open)) => {
            let (charge, reserved, price) = *open;
            if caller.tenant.is_some() && caller.tenant != charge.tenant {
                return Err(Rejection::TenantMismatch("That request was made for another tenant.".into()));
            }
            (charge, Some(Entry::reserved(reserved)), price)
        }
        Some(Reservation::Reported | Reservation::Claimed(_)) => {
            if by_response.is_some() {
                creation::admit(ledger, caller, Novelty::UsageId)?;
            }
            note(by_response, Reservation::Reported, ledger);
            return Ok(Receipt { duplicate: true, ..Receipt::default() });
        }
        None => {
            let tenant =
                agent.tenant_for(caller, report.tenant.as_ref()).map_err(Rejection::TenantMismatch)?;
            let no_model =
                || FieldError::new("model", "REQUIRED", "Name the model, or give the id of its decision.");
            let model = report.model.clone().ok_or_else(|| Rejection::Invalid(no_model()))?;
            creation::admit_tenant(ledger, agent, caller, report.tenant.as_ref())?;
            creation::admit_name(ledger, caller, model.as_str())?;
            let subject = report.subject.as_ref().map(Subject::as_str);
            if subject.is_some() && (Stream { agent: &agent.id, subject }).is_new(ledger) {
                creation::admit(ledger, caller, Novelty::GateKey)?;
            }
            for _ in by_id.iter().chain(&by_response) {
                creation::admit(ledger, caller, Novelty::UsageId)?;
            }
            (Charge::new(policy, caller, tenant, model, ledger.now), None, None)
        }
    };

    // A response that another route has reported still ends its reservation, at nothing.
    let price = policy.price_of(&charge.model).or(reserved_price);
    let actual = if is_repeat { Entry::default() } else { Entry::one_query(report.tokens, price, false) };
    replace(policy, agent, &charge, (reserved.unwrap_or_default(), actual), ledger);
    if price.is_none() && reserved.is_none() {
        ledger.tally(UNPRICED.into(), charge.model.to_string(), 1);
    }
    feed_gates(agent, report.subject.as_ref(), actual.tokens(), ledger);
    note(by_id, Reservation::Reported, ledger);
    note(by_response, Reservation::Claimed((charge, actual.usage).into()), ledger);
    Ok(Receipt {
        duplicate: is_repeat,
        settled: reserved.is_some(),
        tokens: actual.tokens(),
        dollars: price.map(|_| Dollars::from_nanos(actual.usage.cost)),
    })
}

/// Records what the gateway saw. That always counts in full: an agent learns a response's id before its
/// end, and some servers give the same id to many responses.
pub fn settle(policy: &Policy, agent: &Agent, caller: &Caller, settlement: &Settlement, ledger: &mut Ledger) {
    let by_id = Reservation::key(OF_GATEWAY, &agent.id, settlement.reservation);
    let response_id = settlement.response_id.as_ref().filter(|_| settlement.used != Used::Nothing);
    let by_response = key_of(OF_RESPONSE, agent, response_id);
    let (reservation, claim) = (known(Some(&by_id), ledger), known(by_response.as_ref(), ledger));
    let (charge, reserved, reserved_price) = match (reservation, settlement.degraded.clone()) {
        (Some(Reservation::Open(open)), _) => *open,
        (None, Some((model, tenant))) => {
            (Charge::new(policy, caller, tenant, model, ledger.now), Usage::default(), None)
        }
        _ => return,
    };

    let price = policy.price_of(&charge.model).or(reserved_price);
    let actual = match settlement.used {
        Used::Nothing => Entry::default(),
        Used::Reported(tokens) => Entry::one_query(tokens, price, false),
        Used::Estimated(tokens) => Entry::one_query(tokens, price, true),
    };
    let mut unseen_by_gates = actual.tokens();
    if let Some(Reservation::Claimed(claim)) = claim {
        let claimed = Entry { usage: claim.1, estimated: false };
        replace(policy, agent, &claim.0, (claimed, Entry::default()), ledger);
        unseen_by_gates -= claimed.tokens();
    }
    replace(policy, agent, &charge, (Entry::reserved(reserved), actual), ledger);
    feed_gates(agent, None, unseen_by_gates, ledger);
    Reservation::Reported.keep(by_id, ledger);
    note(by_response, Reservation::Reported, ledger);
}

fn key_of(kind: &str, agent: &Agent, id: Option<&CallId>) -> Option<Key> {
    id.map(|id| Reservation::key(kind, &agent.id, id.as_str()))
}

fn known(key: Option<&Key>, ledger: &Ledger) -> Option<Reservation> {
    ledger.get(key?).cloned()
}

fn note(key: Option<Key>, state: Reservation, ledger: &mut Ledger) {
    if let Some(key) = key {
        state.keep(key, ledger);
    }
}

fn feed_gates(agent: &Agent, subject: Option<&Subject>, tokens: i64, ledger: &mut Ledger) {
    if tokens > 0 {
        for subject in subject.map(|subject| Some(subject.as_str())).into_iter().chain([None]) {
            Stream { agent: &agent.id, subject }.add(tokens, ledger);
        }
    }
}

/// Takes one entry out of a charge's counts and books, and puts another in.
fn replace(policy: &Policy, agent: &Agent, charge: &Charge, (old, new): (Entry, Entry), ledger: &mut Ledger) {
    let [before, after] =
        [old, new].map(|entry| policy.recounts.apply(charge.model.as_str(), charge.era, entry.usage));
    correct_counts(policy, agent, charge, &after.minus(before), ledger);
    if ledger.listeners.limits {
        announce::settled(&checks(policy, agent, charge, &Usage::default(), ledger), old.estimated, ledger);
    }
    ledger.book(charge, Usage::default().minus(before), old.estimated);
    ledger.book(charge, after, new.estimated);
    if let Some(tenant) = &charge.tenant {
        ledger.saw_tenant(tenant);
    }
}

pub(crate) fn correct_counts(
    policy: &Policy,
    agent: &Agent,
    charge: &Charge,
    change: &Usage,
    ledger: &mut Ledger,
) {
    for Check { count, amount, .. } in checks(policy, agent, charge, change, ledger) {
        if let Some(count) = count {
            count.settle(ledger, (charge.at, charge.era), amount);
        }
    }
}
