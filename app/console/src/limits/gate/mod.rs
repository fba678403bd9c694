mod editor;
mod keys;
mod trial;

use capstan_rules::words::{grouped, span};
use capstan_rules::{Gate, GatePolicy, GateReading, GateRule, GateScope, Seconds, Unit};
pub use editor::GateEditor;
pub use keys::GateKeys;

use super::limit::Sentence;

/// Any other key is a literal.
const REFERENCE: &str = "$in";

fn unit_of(gate: &Gate) -> Unit {
    match gate.rule {
        GateRule::Ratelimit { .. } => Unit::Requests,
        GateRule::Quota { .. } => Unit::Tokens,
    }
}

pub fn sentence(gate: &Gate) -> Sentence {
    let window = Seconds(gate.window()).phrase();
    let (size, counted, then) = match gate.rule {
        GateRule::Ratelimit { limit, policy, max_wait_seconds } => {
            let runs = if limit == 1 { "run" } else { "runs" };
            let then = match policy {
                GatePolicy::Deny => "deny".to_owned(),
                GatePolicy::Wait => format!("wait up to {}", span(max_wait_seconds)),
            };
            (grouped(limit), format!("{runs} {window}"), then)
        }
        GateRule::Quota { budget_tokens, .. } => {
            (Unit::Tokens.exact(budget_tokens), format!("tokens {window}"), "deny".to_owned())
        }
    };
    let key = gate.key_expr.clone();
    let (whose, name) = match (gate.is_per_key(), key.starts_with(REFERENCE), &gate.rule) {
        (true, true, _) => (" for each ", Some(key)),
        (true, false, GateRule::Quota { .. }) => (" for the subject ", Some(key)),
        _ => ("", None),
    };
    Sentence { size, middle: format!(" {counted}{whose}"), name, end: format!(", then {then}") }
}

pub fn facts(gate: &Gate) -> Vec<Option<String>> {
    let by_subject = matches!(gate.rule, GateRule::Quota { scope: GateScope::Key, .. });
    vec![
        Some(format!("Runs at /v1/gates/{}", gate.id)),
        by_subject.then(|| "Sums usage reported with the key as its subject".to_owned()),
    ]
}

fn whose(reading: &GateReading) -> String {
    reading.key.clone().filter(|key| !key.is_empty()).unwrap_or_else(|| "everyone".into())
}
