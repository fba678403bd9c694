//! Running gates. A gate passes its input on or denies it, and is never an error.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::counter::{Count, Counter, Shape};
use crate::creation::{self, Novelty};
use crate::ledger::{Cell, CellValue, Key, Ledger};
use crate::reported::{self, Reported, Stream};
use crate::window::{self, Span};
use crate::{Agent, AgentId, Caller, Gate, GatePolicy, GateRule, LimitId, Time, word_enum};

word_enum!(Port { Allow = "allow", Deny = "deny" });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateReply {
    pub port: Port,
    /// The gate that denied, or else the last one.
    pub gate: LimitId,
    /// The input, or `{"denied": true, "reason": "…"}`.
    pub value: Value,
    /// The database could not be reached, so nothing was counted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub degraded: bool,
}

/// How a gate stands for one key, and what the next run would get.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateReading {
    /// Absent for a gate that counts the whole agent.
    pub key: Option<String>,
    /// Whether the key came from the input rather than from `keyExpr` as a literal.
    pub resolved: bool,
    pub used: i64,
    pub limit: i64,
    pub port: Port,
    pub reason: Option<String>,
}

/// The gate that ended a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    /// Its place in the chain.
    pub index: usize,
    reason: String,
    /// For a gate that waits: when its next window opens, and the most seconds that it may suspend a run.
    pub reopens: Option<(Time, i64)>,
}

impl Denial {
    pub fn value(&self) -> Value {
        json!({ "denied": true, "reason": self.reason })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownGate(pub LimitId);

/// Runs gates in order, up to the first that denies. If any is unknown, none runs.
pub fn run(
    agent: &Agent,
    caller: &Caller,
    chain: &[LimitId],
    input: &Value,
    ledger: &mut Ledger,
) -> Result<Option<Denial>, UnknownGate> {
    let find = |id: &LimitId| {
        agent.limits.gates.iter().find(|gate| gate.id == *id).ok_or_else(|| UnknownGate(id.clone()))
    };
    let gates = chain.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    if agent.paused || agent.lacks_person(caller) {
        let reason = if agent.paused { "agent paused" } else { "key names no person" };
        return Ok(Some(Denial { index: 0, reason: reason.into(), reopens: None }));
    }
    // A key can be the hash of a whole input, and a chain can ask for it many times.
    let mut keys = HashMap::default();
    Ok(gates.into_iter().enumerate().find_map(|(index, gate)| {
        let key: &str = keys.entry(&gate.key_expr).or_insert_with(|| gate.key_for(input).0);
        let reason = of_key(&agent.id, gate, key, ledger).reason;
        let mut reopens = None;
        if let GateRule::Ratelimit { policy, max_wait_seconds, .. } = gate.rule {
            let is_new = gate.is_per_key()
                && ledger.get::<Counter>(&Key::new(keys_series(&agent.id, gate), key)).is_none();
            if is_new && let Err(kind) = creation::admit(ledger, caller, Novelty::GateKey) {
                let reason = format!("too many new keys ({}/60s)", kind.a_minute());
                return Some(Denial { index, reason, reopens });
            }
            // Every run is a hit, denied or not.
            let hits = hits(&agent.id, gate, key, ledger);
            reopens = hits
                .window()
                .filter(|_| policy == GatePolicy::Wait)
                .map(|window| (window.end, max_wait_seconds));
            hits.take(ledger, 1);
        }
        Some(Denial { index, reason: reason?, reopens })
    }))
}

/// Counts nothing.
pub fn read(agent: &AgentId, gate: &Gate, input: &Value, ledger: &Ledger) -> GateReading {
    let (key, resolved) = gate.key_for(input);
    GateReading { resolved, ..of_key(agent, gate, &key, ledger) }
}

pub fn of_key(agent: &AgentId, gate: &Gate, key: &str, ledger: &Ledger) -> GateReading {
    let key = gate.is_per_key().then_some(key);
    let (used, what) = match gate.rule {
        GateRule::Ratelimit { .. } => {
            (hits(agent, gate, key.unwrap_or_default(), ledger).used(), "rate limit")
        }
        GateRule::Quota { .. } => {
            (Stream { agent, subject: key }.after(ledger.now - gate.window(), ledger), "token budget")
        }
    };
    let limit = gate.size();
    let reason = (used >= limit).then(|| format!("{what} exceeded ({limit}/{}s)", gate.window_seconds));
    let port = if reason.is_some() { Port::Deny } else { Port::Allow };
    GateReading { key: key.map(str::to_owned), resolved: true, used, limit, port, reason }
}

fn hits(agent: &AgentId, gate: &Gate, key: &str, ledger: &Ledger) -> Count {
    let start = window::floor(ledger.now, gate.window());
    Count::read(
        ledger,
        Key::new(keys_series(agent, gate), key),
        Shape::Fixed(Span { start, end: start + gate.window() }),
    )
}

/// The series whose subjects are the keys that a gate counts.
pub fn keys_series(agent: &AgentId, gate: &Gate) -> String {
    match gate.rule {
        GateRule::Ratelimit { .. } => format!("gate {agent} {} {}", gate.window_seconds, gate.id),
        GateRule::Quota { .. } => reported::subjects_series(agent),
    }
}

/// Whether a cell of [`keys_series`] can have anything in the gate's present window.
pub fn is_recent(gate: &Gate, cell: &Cell, now: Time) -> bool {
    let last =
        Counter::within(cell).map(|hits| hits.start).or(Reported::within(cell).map(|reported| reported.at));
    last.is_some_and(|millis| millis > (now - gate.window()).timestamp_millis())
}
