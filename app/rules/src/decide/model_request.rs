//! Reserve, then settle. A model request takes its stated worst case; its report replaces that.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Asker, Check, Checks};
use crate::ledger::{Key, Ledger};
use crate::reported::Stream;
use crate::tally::{Traffic, UNPRICED};
use crate::{
    Agent, AgentId, CallId, Caller, Charge, Code, Decision, Dimension, Dollars, FieldError, ModelRequest,
    Policy, Price, Receipt, Rejection, Unit, Usage, UsageReport, budget, tenant,
};

/// Longer than any month, so a reservation can be settled for as long as a budget counts it.
const IDS_KEPT_FOR: TimeDelta = TimeDelta::days(35);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reservation {
    /// With the price of the time, in case the model has none when its report comes.
    Open(Box<(Charge, Usage, Option<Price>)>),
    Reported,
}

fn key(kind: &str, agent: &AgentId, id: impl Into<String>) -> Key {
    Key::new(format!("{kind} {agent}"), id)
}

/// Every budget and monthly quota that a charge goes on.
fn checks<'a>(
    policy: &'a Policy,
    agent: &'a Agent,
    charge: &Charge,
    usage: &Usage,
    ledger: &mut Ledger,
) -> Vec<Check<'a>> {
    let mut checks = budget::checks(policy, agent, &charge.accounts(), usage, ledger);
    if let Some(id) = &charge.tenant {
        let monthly = [Dimension::Tokens, Dimension::Cost, Dimension::Queries];
        checks.extend(
            monthly.map(|dimension| tenant::check(policy, id, dimension, usage.of(dimension.unit()), ledger)),
        );
    }
    checks
}

pub(super) fn decide(asker: &Asker, request: &ModelRequest, ledger: &mut Ledger) -> Decision {
    let Asker { id, policy, agent, .. } = *asker;
    let charge = Charge::new(policy, asker.caller, asker.tenant.cloned(), request.model.clone(), ledger.now);
    let (input, output) = (request.input_tokens.unwrap_or(0), request.max_output_tokens.unwrap_or(0));
    let (estimate, price) =
        (Usage { input, output, queries: 1, ..Usage::default() }, policy.price_of(&request.model));
    let estimate = Usage { cost: price.map_or(0, |price| price.cost(&estimate)), ..estimate };

    let mut spending = checks(policy, agent, &charge, &estimate, ledger);
    if price.is_none() {
        ledger.tally(UNPRICED.into(), request.model.to_string(), 1);
    }
    for check in spending
        .iter_mut()
        .filter(|check| check.meter.unit == Unit::Dollars && check.meter.limit != Check::UNCAPPED)
    {
        let Some(price) = price else {
            let message = format!(
                "A dollar limit applies, and {} has no price. An admin can give it one.",
                request.model
            );
            return Decision::refuse(id, Code::ModelPriceUnknown, message)
                .by_limit(Some(check.meter.clone()));
        };
        check.room_needed = check.room_needed.filter(|_| !price.is_free());
    }
    let mut all = Checks::for_any_request(asker, ledger);
    all.add(spending);
    if let Some(refusal) = all.refusal(id, ledger.now) {
        return refusal;
    }

    ledger.tally(Traffic::Models.scope(&agent.id), request.model.to_string(), 1);
    ledger.book(&charge, estimate, true);
    ledger.put(
        key("usage", &agent.id, id),
        Reservation::Open((charge, estimate, price).into()),
        ledger.now + IDS_KEPT_FOR,
    );
    all.take(id, ledger)
}

/// Records usage, even past a limit and while paused. It counts once for each id and each response.
pub fn report(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    report: &UsageReport,
    ledger: &mut Ledger,
) -> Result<Receipt, Rejection> {
    let key_of = |kind, id: &Option<CallId>| id.as_ref().map(|id| key(kind, &agent.id, id.as_str()));
    let (by_id, by_response) = (key_of("usage", &report.id), key_of("response", &report.response_id));
    let known = |key: &Option<Key>| ledger.get::<Reservation>(key.as_ref()?).cloned();
    let (reservation, is_repeat) = (known(&by_id), known(&by_response).is_some());

    let (charge, reserved, reserved_price) = match reservation {
        Some(Reservation::Open(open)) => {
            let (charge, reserved, price) = *open;
            if caller.tenant.is_some() && caller.tenant != charge.tenant {
                return Err(Rejection::TenantMismatch("That request was made for another tenant.".into()));
            }
            (charge, Some(reserved), price)
        }
        Some(Reservation::Reported) => {
            note_reported(by_response, ledger);
            return Ok(Receipt { duplicate: true, ..Receipt::default() });
        }
        None => {
            let tenant =
                agent.tenant_for(caller, report.tenant.as_ref()).map_err(Rejection::TenantMismatch)?;
            let no_model =
                || FieldError::new("model", "REQUIRED", "Name the model, or give the id of its decision.");
            let model = report.model.clone().ok_or_else(|| Rejection::Invalid(no_model()))?;
            (Charge::new(policy, caller, tenant, model, ledger.now), None, None)
        }
    };

    // A response that another route has reported still ends its reservation, at nothing.
    let (tokens, price) = (
        if is_repeat { Usage::default() } else { report.tokens },
        policy.price_of(&charge.model).or(reserved_price),
    );
    let actual =
        Usage { cost: price.map_or(0, |price| price.cost(&tokens)), queries: (!is_repeat).into(), ..tokens };
    let receipt = Receipt {
        duplicate: is_repeat,
        settled: reserved.is_some(),
        tokens: actual.of(Unit::Tokens),
        dollars: price.map(|_| Dollars::from_nanos(actual.cost)),
    };
    settle(policy, agent, &charge, reserved.unwrap_or_default(), actual, ledger);

    if price.is_none() && reserved.is_none() {
        ledger.tally(UNPRICED.into(), charge.model.to_string(), 1);
    }
    if receipt.tokens > 0 {
        let subject = report.subject.as_ref().map(|subject| Some(subject.as_str()));
        for subject in subject.into_iter().chain([None]) {
            Stream { agent: &agent.id, subject }.add(receipt.tokens, ledger);
        }
    }
    note_reported(by_id.into_iter().chain(by_response), ledger);
    Ok(receipt)
}

fn note_reported(keys: impl IntoIterator<Item = Key>, ledger: &mut Ledger) {
    for key in keys {
        ledger.put(key, Reservation::Reported, ledger.now + IDS_KEPT_FOR);
    }
}

fn settle(
    policy: &Policy,
    agent: &Agent,
    charge: &Charge,
    reserved: Usage,
    actual: Usage,
    ledger: &mut Ledger,
) {
    let [reserved, actual] =
        [reserved, actual].map(|usage| policy.recounts.apply(charge.model.as_str(), charge.era, usage));
    for Check { count, amount, .. } in checks(policy, agent, charge, &actual.minus(reserved), ledger) {
        if let Some(count) = count {
            count.settle(ledger, (charge.at, charge.era), amount);
        }
    }
    ledger.book(charge, Usage::default().minus(reserved), true);
    ledger.book(charge, actual, false);
    if let Some(tenant) = &charge.tenant {
        ledger.saw_tenant(tenant);
    }
}
