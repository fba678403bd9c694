//! A model request reserves its stated worst case, and is refused if that does not fit.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Asker, Check, Checks};
use crate::ledger::{Key, Ledger};
use crate::tally::{Traffic, UNPRICED};
use crate::{
    Agent, AgentId, Charge, Code, Decision, Dimension, ModelRequest, Policy, Price, Unit, Usage, budget,
    tenant,
};

/// Longer than any month, so a reservation can be settled for as long as a budget counts it.
const IDS_KEPT_FOR: TimeDelta = TimeDelta::days(35);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reservation {
    /// With the price of the time, in case the model has none when its report comes.
    Open(Box<(Charge, Usage, Option<Price>)>),
    Reported,
    /// Under a response's id: what its agent reported, which the gateway's own figure would replace.
    Claimed(Box<(Charge, Usage)>),
}

/// The kinds of id that usage is known by.
pub(super) const OF_AGENT: &str = "usage";
pub(super) const OF_GATEWAY: &str = "gateway";
pub(super) const OF_RESPONSE: &str = "response";

impl Reservation {
    pub(super) fn key(kind: &str, agent: &AgentId, id: impl Into<String>) -> Key {
        Key::new(format!("{kind} {agent}"), id)
    }

    pub(super) fn keep(self, key: Key, ledger: &mut Ledger) {
        ledger.put(key, self, ledger.now + IDS_KEPT_FOR);
    }
}

/// Every budget and monthly quota that a charge goes on.
pub(super) fn checks<'a>(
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
    let charge = Charge { request: Some(id), ..charge };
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
            if check.meter.mode.observes() {
                check.code = Code::ModelPriceUnknown;
                continue;
            }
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
    if let Some(refusal) = all.refuse(id, ledger) {
        return refusal;
    }

    ledger.tally(Traffic::Models.scope(&agent.id), request.model.to_string(), 1);
    ledger.reserve(&charge, estimate);
    let key = Reservation::key(if request.by_gateway { OF_GATEWAY } else { OF_AGENT }, &agent.id, id);
    Reservation::Open((charge, estimate, price).into()).keep(key, ledger);
    all.take(id, ledger)
}
