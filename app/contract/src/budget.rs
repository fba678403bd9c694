use capstan_rules::Source;
use serde::{Deserialize, Serialize};

/// Names one count under a budget, by the same three fields as its meter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BudgetReset {
    pub id: String,
    /// Whose document the budget is in: `org`, if absent.
    pub source: Option<Source>,
    /// The agent's id, the key's id or the person's email. A budget for the whole organization has none.
    pub subject: Option<String>,
}

/// What a model request really used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UsageRequest {
    /// The decision's id, which settles its reservation, or one of the sender's own.
    pub id: Option<String>,
    pub model: Option<String>,
    /// Includes the cached ones.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    /// The key under which `quota` gates with `scope: "key"` count it.
    pub subject: Option<String>,
    /// The provider's id for its response.
    pub response_id: Option<String>,
    pub tenant_id: Option<String>,
}
