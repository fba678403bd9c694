//! One action counts once. A call allowed at one checkpoint leaves a credit for the next.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::decide::Call;
use crate::ledger::{Key, Ledger};
use crate::{Approver, Stage, Time, Tool};

pub(crate) const LIFETIME: TimeDelta = TimeDelta::minutes(10);
/// For one set of arguments. Past it the oldest goes, and its run pays again.
pub(crate) const MAX_CREDITS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Credits(Vec<Credit>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Credit {
    /// The names that the action has gone by. Every cap that matches one has counted it.
    pub paid_as: Vec<Tool>,
    pub approved_by: Vec<Approver>,
    /// The policy version when it first paid. A cap added since then has not passed it.
    pub paid_at: i64,
    passed: Stage,
    until: Time,
}

impl Credits {
    pub fn are_spent(&self, now: Time) -> bool {
        self.0.iter().all(|credit| credit.until <= now)
    }
}

/// The tool is left out, since a proposal may lack the server's name.
fn key(call: &Call) -> Key {
    Key::new("credits", &call.context)
}

/// The oldest credit that an earlier checkpoint left for this call.
pub(crate) fn find(ledger: &Ledger, call: &Call) -> Option<Credit> {
    let usable = |credit: &&Credit| {
        ledger.now < credit.until
            && credit.passed < call.asked.stage
            && credit.paid_as.last().is_some_and(|name| name.may_run_as(&call.asked.tool))
    };
    ledger.get::<Credits>(&key(call))?.0.iter().find(usable).cloned()
}

/// Spends the credit that an allowed call used, and leaves one if a checkpoint is still to come.
pub(crate) fn pass(ledger: &mut Ledger, call: &Call, spent: Option<Credit>, approved_by: Vec<Approver>) {
    if spent.is_none() && call.asked.stage == Stage::Run {
        return;
    }
    let (key, now) = (key(call), ledger.now);
    let Credits(mut credits) = ledger.get(&key).cloned().unwrap_or_default();
    if let Some(index) = credits.iter().position(|credit| Some(credit) == spent.as_ref()) {
        credits.remove(index);
    }
    credits.retain(|credit| now < credit.until);
    if call.asked.stage != Stage::Run {
        let paid_at = spent.as_ref().map_or(call.policy.version, |spent| spent.paid_at);
        let mut paid_as = spent.unwrap_or_default().paid_as;
        if !paid_as.contains(&call.asked.tool) {
            paid_as.push(call.asked.tool.clone());
        }
        credits.push(Credit {
            paid_as,
            approved_by,
            paid_at,
            passed: call.asked.stage,
            until: now + LIFETIME,
        });
    }
    credits.drain(..credits.len().saturating_sub(MAX_CREDITS));
    ledger.put_briefly(key, Credits(credits), now + LIFETIME);
}
