use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub const APPROVAL_TTL_SECONDS: RangeInclusive<u32> = 10..=7 * 24 * 3600;
pub const GATEWAY_WAIT_SECONDS: RangeInclusive<u32> = 0..=300;
pub const DEFAULT_MAX_OUTPUT_TOKENS: RangeInclusive<u32> = 1..=1_000_000;
pub const UPSTREAM_TIMEOUT_SECONDS: RangeInclusive<u32> = 1..=3600;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OrgSettings {
    /// How long a held call waits for a person.
    pub approval_ttl_seconds: u32,
    /// How long the gateway keeps a request open while its call is held, before it refuses with the link.
    pub gateway_wait_seconds: u32,
    /// The output that the gateway reserves for a model request that sets no maximum.
    pub default_max_output_tokens: u32,
    /// The longest silence that the gateway accepts from an upstream.
    pub upstream_timeout_seconds: u32,
}
