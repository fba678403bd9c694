use serde::{Deserialize, Serialize};

use crate::Key;

/// What deactivating a person would touch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Holdings {
    /// The active keys that name them. These are revoked.
    pub keys: Vec<Key>,
    /// These keep running.
    pub agents: Vec<OwnedAgent>,
    /// How many personal tokens of theirs still work.
    pub tokens: i64,
    /// How many active keys they made that name somebody else or nobody. These keep working.
    pub other_keys_made: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OwnedAgent {
    pub id: String,
    pub name: String,
    /// Whether an owner who is not deactivated would remain.
    pub has_other_owner: bool,
}
