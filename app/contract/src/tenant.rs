//! Tenants, and the quotas that they inherit or override.

use capstan_rules::{Quota, Quotas, TenantId, TenantMeter};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct QuotasView {
    #[serde(flatten)]
    pub quotas: Quotas,
    /// Read-only: the `ETag`, without its quotes.
    pub version: i64,
}

impl QuotasView {
    pub const READ_ONLY: [&str; 1] = ["version"];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tenant {
    pub id: TenantId,
    /// Empty until an admin gives it one.
    pub name: String,
    /// Only its overrides. Every other field is inherited.
    pub quota: Quota,
    /// Read-only: the `ETag`, without its quotes. It is 0 for a tenant known only from traffic.
    pub version: i64,
    /// Read-only.
    pub last_seen_at: Option<DateTime<Utc>>,
    /// Read-only: each dimension's limit and count.
    pub meters: Vec<TenantMeter>,
}

impl Tenant {
    pub const READ_ONLY: [&str; 3] = ["version", "last_seen_at", "meters"];
}

/// Absent fields stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TenantChange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Replaces all of its overrides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quota: Option<Quota>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct TenantQuery {
    /// Text to find in the id or the name.
    pub search: Option<String>,
    /// Only tenants with an override.
    pub overridden: bool,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

/// The moving part of a row in the list of tenants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TenantPulse {
    pub id: TenantId,
    pub meters: Vec<TenantMeter>,
}
