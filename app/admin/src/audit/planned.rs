//! Entries that are not written yet, as a plan shows them.

use capstan_contract::PlannedDocument;
use ring::digest::{Context, SHA256};
use serde_json::json;

use super::Entry;
use super::words::{Words, describe};

impl Entry {
    pub fn planned(&self) -> PlannedDocument {
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        let Words { about, changes, .. } = describe(self.action, &self.subject, None, before, after);
        let remark = match (before, after) {
            (None, _) => " (new)",
            (_, None) => " (removed)",
            _ if changes.is_empty() => " (rearranged, with no change of effect)",
            _ => "",
        };
        PlannedDocument { about: about + remark, changes }
    }
}

/// A number that stands for exactly these changes. It is small enough for a JavaScript client.
pub(crate) fn fingerprint(entries: &[Entry], warnings: &[String]) -> i64 {
    let mut hash = Context::new(&SHA256);
    hash.update(json!(warnings).to_string().as_bytes());
    for entry in entries {
        hash.update(
            json!([entry.action.as_str(), entry.subject, entry.before, entry.after]).to_string().as_bytes(),
        );
    }
    hash.finish().as_ref().iter().take(6).fold(0, |number, byte| (number << 8) | i64::from(*byte))
}
