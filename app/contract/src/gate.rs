use capstan_rules::{Gate, GateReading, LimitId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateInput {
    /// The value passing through the gate.
    #[serde(rename = "in")]
    pub input: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateChain {
    /// Run in this order, until one denies.
    pub gates: Vec<String>,
    #[serde(rename = "in")]
    pub input: Value,
}

/// Asks what a gate would say now, without counting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateTrial {
    /// A gate, saved or not. The id of a saved one will do.
    pub gate: Gate,
    #[serde(rename = "in")]
    pub input: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateActivity {
    pub id: LimitId,
    /// The keys with the highest counts in the current window, highest first.
    pub busiest: Vec<GateReading>,
}
