use serde::{Deserialize, Serialize};

pub const MIN_APPROVAL_TTL_SECONDS: u32 = 10;
pub const MAX_APPROVAL_TTL_SECONDS: u32 = 7 * 24 * 3600;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OrgSettings {
    /// How long a held call waits for a person.
    pub approval_ttl_seconds: u32,
}
