//! What `/v1` says of a tenant's quotas.

use std::collections::BTreeMap;

use capstan_rules::{Dimension, TenantId, Unit};
use serde::{Deserialize, Serialize};

/// The unit in which `/v1` writes an amount as an integer, and how many of the stored unit make one.
pub fn whole_unit(unit: Unit) -> (&'static str, i64) {
    match unit {
        Unit::Dollars => ("micro_dollars", 1000),
        other => (other.as_str(), 1),
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct QuotaStatus {
    pub tenant_id: TenantId,
    /// Empty while quotas are disabled.
    pub dimensions: BTreeMap<Dimension, DimensionStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DimensionStatus {
    /// `requests`, `tokens`, `micro_dollars`, `queries` or `bytes`.
    pub unit: String,
    pub used: i64,
    /// Null if uncapped.
    pub limit: Option<i64>,
    /// Null if uncapped.
    pub remaining: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct QuotaStatusQuery {
    pub tenant_id: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct QuotaResetQuery {
    /// `qps`, `tokens`, `cost`, `queries` or `storage`. All five, if absent.
    pub dimension: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct QuotaCheckRequest {
    /// `qps`, or a name that starts with `tokens`, `cost`, `queries` or `storage`. Any other is allowed.
    pub kind: String,
    /// Cost is in micro-dollars. Only storage can be negative.
    pub amount: Option<i64>,
    pub tenant_id: Option<String>,
}
