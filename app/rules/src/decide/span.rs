//! Usage in traces. A span may repeat what the spans beneath it used, so it counts only what is beyond that.
//!
//! Spans are exported as they end, so a parent usually comes after its children, and often in a later export.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::report;
use crate::creation::{self, Novelty};
use crate::ledger::{Key, Ledger};
use crate::{Agent, CallId, Caller, Policy, Rejection, Unit, Usage, UsageReport};

/// As long as the id of any other report.
const KEPT_FOR: TimeDelta = TimeDelta::days(35);
/// How many ancestors a late child looks through. Each may cost a fetch.
const MAX_ANCESTORS: usize = 8;

#[derive(Clone, Debug)]
pub struct Span {
    /// Names the trace as well.
    pub id: CallId,
    pub parent: Option<CallId>,
    /// A span with none still links its children to its parent.
    pub usage: Option<UsageReport>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SpanState {
    /// Known only from the spans beneath it, which used this much.
    Awaited(Usage),
    /// `unclaimed` was counted for the span itself, and may yet prove to be a late child's.
    Arrived { parent: Option<CallId>, unclaimed: Usage },
}

/// Records a span's usage once, less what its descendants or its ancestors have brought already.
pub fn report_span(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    span: &Span,
    ledger: &mut Ledger,
) -> Result<(), Rejection> {
    let key = |id: &CallId| Key::new(format!("span {}", agent.id), id.as_str());
    let nothing = Usage::default();
    let below = match ledger.get(&key(&span.id)) {
        Some(SpanState::Arrived { .. }) => return Ok(()),
        Some(SpanState::Awaited(below)) => *below,
        None if span.usage.is_none() => return Ok(()),
        None => nothing,
    };
    creation::admit(ledger, caller, Novelty::UsageId)?;
    let stated = span.usage.as_ref().map_or(nothing, |usage| usage.tokens);
    let own = beyond(stated, below);
    let subtree = below.plus(own);

    let (mut states, mut rising, mut next) = (Vec::new(), subtree, span.parent.clone());
    for _ in 0..MAX_ANCESTORS {
        let Some(id) = next.take().filter(|_| rising != nothing) else { break };
        let state = match ledger.get(&key(&id)).cloned().unwrap_or(SpanState::Awaited(nothing)) {
            SpanState::Awaited(below) => SpanState::Awaited(below.plus(rising)),
            SpanState::Arrived { parent, unclaimed } => {
                let left = beyond(unclaimed, rising);
                (rising, next) = (beyond(rising, unclaimed), parent.clone());
                SpanState::Arrived { parent, unclaimed: left }
            }
        };
        states.push((key(&id), state));
    }

    let tokens = beyond(own, subtree.minus(rising));
    // A span that only repeats others is not even a query. One that says it used nothing is.
    if let Some(usage) = span.usage.as_ref().filter(|_| tokens != nothing || subtree == nothing) {
        report(policy, agent, caller, &UsageReport { tokens, ..usage.clone() }, ledger)?;
    }
    states.push((key(&span.id), SpanState::Arrived { parent: span.parent.clone(), unclaimed: own }));
    for (key, state) in states {
        ledger.put(key, state, ledger.now + KEPT_FOR);
    }
    Ok(())
}

/// The tokens of `usage` that `covered` leaves over. Totals decide how many, since a parent often gives
/// a coarser breakdown than its children.
fn beyond(usage: Usage, covered: Usage) -> Usage {
    let mut left = usage.of(Unit::Tokens).saturating_sub(covered.of(Unit::Tokens)).max(0);
    let more = usage.minus(covered);
    let [output, cache_write, cache_read, input] =
        [more.output, more.cache_write, more.cache_read, more.input].map(|more| {
            let share = more.clamp(0, left);
            left -= share;
            share
        });
    Usage { input, output, cache_read, cache_write, ..Usage::default() }
}
