//! How fast one key may bring in names and ids that were not known. Each leaves rows that last for weeks.
//!
//! The allowances are a node's own and are never stored, so they cost a decision no write.

use chrono::TimeDelta;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ledger::{Key, Ledger};
use crate::words::grouped;
use crate::{Agent, Caller, Code, Decision, TenantId, Time};

const MINUTE: TimeDelta = TimeDelta::minutes(1);
const KNOWN_FOR: TimeDelta = TimeDelta::days(35);
const RENEWED_AFTER: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Novelty {
    Conversation,
    Tenant,
    GateKey,
    UsageId,
    /// Of a tool or a model.
    Name,
}

impl Novelty {
    /// Every allowance regains a place well within this.
    pub const RETRY_SECONDS: u8 = 1;

    /// A key may use a minute's allowance at once, and regains it evenly.
    pub fn a_minute(self) -> i32 {
        match self {
            Self::Conversation => 30_000,
            Self::Tenant => 10_000,
            Self::GateKey => 60_000,
            Self::UsageId => 120_000,
            Self::Name => 2_000,
        }
    }

    pub fn refusal(self) -> String {
        let things = match self {
            Self::Conversation => "conversations",
            Self::Tenant => "tenants",
            Self::GateKey => "gate keys and subjects",
            Self::UsageId => "usage ids",
            Self::Name => "tool and model names",
        };
        let most = grouped(self.a_minute().into());
        format!(
            "One key may bring in {most} new {things} a minute. Known ones still work. Try again shortly."
        )
    }

    pub(crate) fn decision(self, id: Uuid) -> Decision {
        let retry_after_seconds = Some(Self::RETRY_SECONDS.into());
        Decision { retry_after_seconds, ..Decision::refuse(id, Code::CreationRateLimit, self.refusal()) }
    }
}

/// For each key and kind, when its allowance will be whole again.
pub type Allowances = HashMap<(Uuid, Novelty), Time>;

/// Marks a name that nothing else would show to be known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Known {
    since: Time,
}

/// Uses one place, if there is one.
pub(crate) fn admit(ledger: &mut Ledger, caller: &Caller, kind: Novelty) -> Result<(), Novelty> {
    let Some(whole_at) = ledger.whole_at((caller.key_id, kind)) else { return Ok(()) };
    let whole_at = whole_at + MINUTE / kind.a_minute();
    if whole_at > ledger.now + MINUTE {
        return Err(kind);
    }
    ledger.draw((caller.key_id, kind), whole_at);
    Ok(())
}

pub(crate) fn admit_name(ledger: &mut Ledger, caller: &Caller, name: &str) -> Result<(), Novelty> {
    admit_marked(ledger, caller, Novelty::Name, || Key::new("known name", name))
}

/// Only a tenant of the caller's own choosing can be new.
pub(crate) fn admit_tenant(
    ledger: &mut Ledger,
    agent: &Agent,
    caller: &Caller,
    named: Option<&TenantId>,
) -> Result<(), Novelty> {
    let Some(tenant) = named.filter(|_| caller.tenant.is_none() && agent.tenants.is_none()) else {
        return Ok(());
    };
    admit_marked(ledger, caller, Novelty::Tenant, || Key::new("known tenant", tenant.as_str()))
}

fn admit_marked(
    ledger: &mut Ledger,
    caller: &Caller,
    kind: Novelty,
    key: impl FnOnce() -> Key,
) -> Result<(), Novelty> {
    if !ledger.has_allowances() {
        return Ok(());
    }
    let (key, now) = (key(), ledger.now);
    match ledger.get::<Known>(&key).map(|known| now - known.since) {
        Some(age) if age < RENEWED_AFTER => return Ok(()),
        Some(age) if age < KNOWN_FOR => {}
        _ => admit(ledger, caller, kind)?,
    }
    ledger.put(key, Known { since: now }, now + KNOWN_FOR);
    Ok(())
}
