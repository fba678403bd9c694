//! A call that stops to ask its caller for input is still one call.
//!
//! Only whoever ran the call can say that it stopped, and each stop lets one request through. So however
//! a caller goes about it, every call that finishes has taken a slot.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::decide::Call;
use crate::ledger::{Key, Ledger};

/// A person may have to answer.
const LIFETIME: TimeDelta = TimeDelta::hours(1);
/// Where the official MCP clients give up. Past it, going on is a new call.
const MAX_ROUNDS: u8 = 10;
/// For one call and state. Past it the oldest goes, and pays again.
const MAX_OPEN: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Continuations(Vec<Open>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Open {
    round: u8,
    until: Time,
}

fn key(call: &Call, state: &str) -> Key {
    Key::new("continuations", format!("{} {}", call.fingerprint(), blake3::hash(state.as_bytes())))
}

fn still_open(ledger: &Ledger, key: &Key) -> Vec<Open> {
    let all = ledger.get::<Continuations>(key).into_iter().flat_map(|known| &known.0);
    all.filter(|open| ledger.now < open.until).cloned().collect()
}

/// Notes that the call, after `rounds_so_far` continuations, stopped and gave its caller `state`.
pub(crate) fn open(ledger: &mut Ledger, call: &Call, state: &str, rounds_so_far: u8) {
    if rounds_so_far >= MAX_ROUNDS {
        return;
    }
    let (key, until) = (key(call, state), ledger.now + LIFETIME);
    let mut open = still_open(ledger, &key);
    open.push(Open { round: rounds_so_far + 1, until });
    open.drain(..open.len().saturating_sub(MAX_OPEN));
    ledger.put_briefly(key, Continuations(open), until);
}

/// Which round the call is, if it continues one that stopped.
pub(crate) fn find(ledger: &Ledger, call: &Call) -> Option<u8> {
    still_open(ledger, &key(call, call.asked.continues.as_ref()?)).first().map(|open| open.round)
}

/// Uses up what [`find`] found.
pub(crate) fn spend(ledger: &mut Ledger, call: &Call) {
    let Some(state) = &call.asked.continues else { return };
    let key = key(call, state);
    let rest = still_open(ledger, &key).into_iter().skip(1).collect();
    ledger.put_briefly(key, Continuations(rest), ledger.now + LIFETIME);
}
