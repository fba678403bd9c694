//! Models' prices, and importing them from LiteLLM's file.

use capstan_rules::{ModelName, Price, Prices};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub const MAX_PRICE_FILE_BYTES: usize = 32 << 20;

/// The API sends `prices` alone, with `version` as its `ETag`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PriceList {
    pub prices: Prices,
    pub version: i64,
    /// Nobody has changed the table that the program comes with.
    pub is_built_in: bool,
}

/// A model that agents have used or asked for, and that has no price.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UnpricedModel {
    pub model: ModelName,
    pub requests: i64,
    pub last_seen_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Repricing {
    pub model: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct PriceImportQuery {
    /// Values of `litellm_provider`, with commas between. All, if absent.
    pub providers: Option<String>,
    /// Saves the prices. Without it the reply is only a preview.
    pub apply: bool,
}

/// What importing a file does. An import never removes a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PriceImport {
    pub applied: bool,
    /// The prices' version. Send a preview's as `If-Match` to apply exactly what it showed.
    pub version: i64,
    /// Every provider with a priced model in the file, chosen or not.
    pub providers: Vec<ProviderModels>,
    pub added: Vec<PriceChange>,
    pub changed: Vec<PriceChange>,
    pub unchanged: usize,
    pub skipped: Vec<SkippedModel>,
    /// Models taken at their base price. Their higher prices for long prompts are not carried over.
    pub tiered: Vec<ModelName>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ProviderModels {
    pub provider: String,
    pub models: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PriceChange {
    pub model: ModelName,
    pub before: Option<Price>,
    pub after: Price,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SkippedModel {
    pub model: String,
    /// A sentence, the same for all that were skipped for the same cause.
    pub reason: String,
}
