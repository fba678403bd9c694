//! Gates: named steps of a workflow that pass their input on, or deny it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::{At, Fields, Input};
use crate::{LimitId, MAX_WAIT_SECONDS, Seconds, Subject, reported, word_enum};

pub const DEFAULT_MAX_WAIT_SECONDS: i64 = 30;

word_enum!(GateKind { Ratelimit = "ratelimit", Quota = "quota" });
word_enum!(GatePolicy {
    Deny = "deny",
    /// Suspend until the next window, if that is soon enough.
    Wait = "wait",
});
word_enum!(GateScope { Agent = "agent", Key = "key" });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub id: LimitId,
    /// A reference to the input, such as `$in.in.userId`, or else a literal.
    pub key_expr: String,
    pub window_seconds: i64,
    #[serde(flatten)]
    pub rule: GateRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum GateRule {
    #[serde(rename_all = "camelCase")]
    Ratelimit { limit: i64, policy: GatePolicy, max_wait_seconds: i64 },
    #[serde(rename_all = "camelCase")]
    Quota { budget_tokens: i64, scope: GateScope },
}

impl Gate {
    /// The runs or tokens that it allows in a window.
    pub fn size(&self) -> i64 {
        match self.rule {
            GateRule::Ratelimit { limit: size, .. } | GateRule::Quota { budget_tokens: size, .. } => size,
        }
    }

    pub fn window(&self) -> TimeDelta {
        TimeDelta::seconds(self.window_seconds.clamp(1, Seconds::MAX))
    }

    pub fn is_per_key(&self) -> bool {
        !matches!(self.rule, GateRule::Quota { scope: GateScope::Agent, .. })
    }

    /// The bucket for an input, and whether a reference found it. One that finds nothing is a literal.
    pub fn key_for(&self, input: &Value) -> (String, bool) {
        match resolve(&self.key_expr, input) {
            Some(Value::String(text)) => (bucket(text), true),
            Some(other) => (bucket(&other.to_string()), true),
            None => (bucket(&self.key_expr), false),
        }
    }
}

/// `$in` stands for a gate's ports, of which there is one: `in`. Then come fields and `[0]` or `.0` indexes.
fn resolve<'a>(expression: &str, input: &'a Value) -> Option<&'a Value> {
    let path = if expression == "$in" { "" } else { expression.strip_prefix("$in.in")? };
    let mut steps = path.split(['.', '[']);
    steps.next().filter(|rest_of_port| rest_of_port.is_empty())?;
    let found = steps.try_fold(input, |value, step| match value {
        Value::Array(items) => items.get(step.trim_end_matches(']').parse::<usize>().ok()?),
        _ => value.get(step),
    });
    found.filter(|value| !value.is_null())
}

/// Trimmed as a report's `subject` is. Any text that could not be one goes by its hash.
fn bucket(text: &str) -> String {
    let text = text.trim();
    if text.is_empty() || Subject::parse(text).is_ok() {
        text.to_owned()
    } else {
        format!("#{}", blake3::hash(text.as_bytes()))
    }
}

impl Input for Gate {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.object(value, |fields| {
            let (id, kind) = (fields.required("id"), fields.required("type"));
            let (rule, longest) = match kind {
                Some(GateKind::Ratelimit) => (read_ratelimit(fields), Seconds::MAX),
                Some(GateKind::Quota) => (read_quota(fields), reported::KEPT_FOR.num_seconds()),
                None => {
                    // With no type, no field of either is known to be wrong.
                    for name in ["limit", "policy", "maxWaitSeconds", "budgetTokens", "scope", "source"] {
                        fields.raw(name);
                    }
                    (None, Seconds::MAX)
                }
            };
            let window_seconds = positive(fields, "windowSeconds", longest);
            let key_expr: Option<String> = match rule {
                Some(GateRule::Quota { scope: GateScope::Agent, .. }) => {
                    Some(fields.optional("keyExpr").unwrap_or_default())
                }
                _ => fields.required("keyExpr"),
            };
            if key_expr.as_ref().is_some_and(|text| text.len() > 256) {
                fields.reject("keyExpr", "INVALID", "Use at most 256 bytes.");
            }
            Some(Self {
                id: id?,
                key_expr: key_expr?.trim().to_owned(),
                window_seconds: window_seconds?,
                rule: rule?,
            })
        })
    }
}

fn read_ratelimit(fields: &mut Fields) -> Option<GateRule> {
    let (limit, policy) =
        (positive(fields, "limit", i64::MAX), fields.optional("policy").unwrap_or(GatePolicy::Deny));
    let max_wait_seconds = fields.optional("maxWaitSeconds").unwrap_or(DEFAULT_MAX_WAIT_SECONDS);
    if max_wait_seconds > MAX_WAIT_SECONDS {
        fields.reject("maxWaitSeconds", "INVALID", format!("Wait at most {MAX_WAIT_SECONDS} seconds."));
    }
    Some(GateRule::Ratelimit { limit: limit?, policy, max_wait_seconds })
}

fn read_quota(fields: &mut Fields) -> Option<GateRule> {
    let (budget_tokens, scope) = (positive(fields, "budgetTokens", i64::MAX), fields.optional("scope"));
    fields.optional_with("source", |value, at| at.one_of(value, &[("spans", ())]));
    Some(GateRule::Quota { budget_tokens: budget_tokens?, scope: scope.unwrap_or(GateScope::Agent) })
}

fn positive(fields: &mut Fields, name: &'static str, most: i64) -> Option<i64> {
    fields.required_with(name, |value, at| match i64::read(value, at)? {
        0 => at.check(Err("Use 1 or more.")),
        number if number > most => at.check(Err(format!("Use at most {most}."))),
        number => Some(number),
    })
}
