//! What a file of limits changes.

use capstan_rules::FieldError;
use capstan_rules::words::counted;
use serde::{Deserialize, Serialize};

use crate::Change;

pub const MAX_LIMITS_FILE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Plan {
    /// Stands for exactly these changes. Send it as `If-Match` to apply them or nothing.
    pub id: i64,
    pub applied: bool,
    pub documents: Vec<PlannedDocument>,
    /// Agents' limits that the file leaves superseded or out of reach, and exceptions that it ends.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PlannedDocument {
    /// Such as "Limits of support" or "Tenant vip (new)".
    pub about: String,
    pub changes: Vec<Change>,
}

impl Plan {
    /// "3 changes"
    pub fn size(&self) -> String {
        counted(self.documents.iter().map(|document| document.changes.len().max(1) as i64).sum(), "change")
    }
}

/// "12: quotas.default.qps: Expected a whole number."
pub fn by_line(error: &FieldError) -> String {
    format!("{}: {error}", error.line.unwrap_or(1))
}
