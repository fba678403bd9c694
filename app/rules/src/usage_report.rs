//! What a model request used, as its agent says or as the gateway saw.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::input;
use crate::{CallId, Dollars, FieldError, ModelName, Novelty, Subject, TenantId, Usage};

#[derive(Clone, Debug)]
pub struct UsageReport {
    /// The decision's id, to settle its reservation, or one of the sender's own.
    pub id: Option<CallId>,
    /// The provider's id for the response.
    pub response_id: Option<CallId>,
    pub model: Option<ModelName>,
    pub tenant: Option<TenantId>,
    /// The key that a `quota` gate per key sums it under.
    pub subject: Option<Subject>,
    /// Only the tokens.
    pub tokens: Usage,
}

impl UsageReport {
    /// Reads the body of `POST /v1/usage`.
    pub fn read(body: &Value) -> Result<Self, Vec<FieldError>> {
        input::read(body, |fields| {
            let (id, response_id) = (fields.optional("id"), fields.optional("response_id"));
            let (model, tenant, subject) =
                (fields.optional("model"), fields.optional("tenant_id"), fields.optional("subject"));
            let [all_input, output, cache_read, cache_write] =
                ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"]
                    .map(|name| fields.optional(name).unwrap_or(0));
            if !fields.has("input_tokens") && !fields.has("output_tokens") {
                fields.reject(
                    "input_tokens",
                    "REQUIRED",
                    "Give input_tokens or output_tokens, even if they are 0.",
                );
            } else if cache_read + cache_write > all_input {
                fields.reject(
                    "input_tokens",
                    "INVALID",
                    "This includes the cached tokens, so it cannot be less than their sum.",
                );
            }
            let tokens = Usage {
                input: all_input - cache_read - cache_write,
                output,
                cache_read,
                cache_write,
                ..Usage::default()
            };
            Some(Self { id, response_id, model, tenant, subject, tokens })
        })
    }
}

/// How a request that went through the gateway ended.
#[derive(Clone, Debug)]
pub struct Settlement {
    /// The id of the decision that allowed it.
    pub reservation: Uuid,
    pub response_id: Option<CallId>,
    pub used: Used,
    /// For a request allowed in an outage, which may have left no reservation: its model and tenant.
    pub degraded: Option<(ModelName, Option<TenantId>)>,
}

/// Only the tokens of a [`Usage`] are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Used {
    /// The provider refused it, or never got it.
    Nothing,
    Reported(Usage),
    /// The reply ended before the provider said.
    Estimated(Usage),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    /// The same id or response was reported before, so this report added nothing.
    pub duplicate: bool,
    /// It replaced a reservation.
    pub settled: bool,
    pub tokens: i64,
    /// Null if the model has no price. Once it has one, repricing gives this usage its cost.
    pub dollars: Option<Dollars>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    Invalid(FieldError),
    TenantMismatch(String),
    /// Nothing was recorded, and the same report will be taken later.
    TooManyNew(Novelty),
}

impl From<Novelty> for Rejection {
    fn from(kind: Novelty) -> Self {
        Self::TooManyNew(kind)
    }
}
