//! What every edited document shares: a version, and read-only fields that a save ignores.

use capstan_contract::Problem;
use serde_json::Value;

use crate::Result;

/// `what` completes "Somebody has changed …".
pub(crate) fn check_version(if_match: Option<i64>, version: i64, what: &str) -> Result<()> {
    if if_match.is_some_and(|read| read != version) {
        let detail = format!("Somebody has changed {what} since you read them.");
        return Err(Problem::new(412, "STALE_VERSION", detail));
    }
    Ok(())
}

pub(crate) fn without(body: &Value, read_only: &[&str]) -> Value {
    let mut body = body.clone();
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, _| !read_only.contains(&name.as_str()));
    }
    body
}
