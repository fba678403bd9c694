//! What models cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::{self, At, Input};
use crate::{Dollars, FieldError, ModelName, Unit, Usage};

/// When the built-in table was taken.
pub const PRICES_DATED: &str = "2027-01-04";
const MAX_MODELS: usize = 20_000;

/// Dollars for a million tokens. Cached tokens with no price of their own cost the same as input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Price {
    pub input: Dollars,
    pub output: Dollars,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<Dollars>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Dollars>,
}

impl Price {
    pub(crate) fn flat(per_thousand: Dollars) -> Self {
        let price = Dollars::from_nanos(per_thousand.nanos().saturating_mul(1000));
        Self { input: price, output: price, cache_read: None, cache_write: None }
    }

    /// For input, output, cache reads and cache writes.
    pub fn rates(&self) -> [Dollars; 4] {
        [
            self.input,
            self.output,
            self.cache_read.unwrap_or(self.input),
            self.cache_write.unwrap_or(self.input),
        ]
    }

    /// In nano-dollars, rounded up.
    pub(crate) fn cost(&self, usage: &Usage) -> i64 {
        let tokens = [usage.input, usage.output, usage.cache_read, usage.cache_write];
        let part = |(tokens, price): (i64, Dollars)| {
            u128::from(tokens.max(0).unsigned_abs()) * u128::from(price.nanos().unsigned_abs())
        };
        tokens
            .into_iter()
            .zip(self.rates())
            .map(part)
            .sum::<u128>()
            .div_ceil(1_000_000)
            .min(Usage::MAX_COST.unsigned_abs().into()) as i64
    }

    pub(crate) fn is_free(&self) -> bool {
        self.cost(&Usage { input: 1, output: 1, cache_read: 1, cache_write: 1, ..Usage::default() }) == 0
    }
}

impl Input for Price {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.object(value, |fields| {
            let (input, output) = (fields.required("input"), fields.required("output"));
            let (cache_read, cache_write) = (fields.optional("cache_read"), fields.optional("cache_write"));
            Some(Self { input: input?, output: output?, cache_read, cache_write })
        })
    }
}

/// By the model's exact name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = BTreeMap<String, Price>))]
pub struct Prices(pub BTreeMap<ModelName, Price>);

impl Prices {
    /// OpenAI's and Anthropic's list prices on [`PRICES_DATED`], by way of LiteLLM's price file.
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!("prices.json")).unwrap_or_default()
    }

    /// Applies a save: a model that is absent stays, and `null` removes one.
    pub fn merged(&self, body: &Value) -> Result<Self, Vec<FieldError>> {
        let mut prices = self.0.clone();
        input::read_value(|at| {
            for (name, price) in at.check(body.as_object().ok_or("Expected an object."))? {
                let at = at.field(name);
                match (at.check(ModelName::parse(name)), Option::<Price>::read(price, at)) {
                    (Some(model), Some(Some(price))) => drop(prices.insert(model, price)),
                    (Some(model), Some(None)) => drop(prices.remove(&model)),
                    _ => {}
                }
            }
            if prices.len() > MAX_MODELS {
                at.reject("TOO_MANY", format!("At most {MAX_MODELS} models can have a price."));
            }
            Some(Self(prices))
        })
    }
}

/// Changes after which counts are taken again from the tallies, each with its policy version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recounts {
    /// Usage of a model from before that version costs this price, whatever it was recorded at.
    repriced: BTreeMap<ModelName, (i64, Price)>,
    last_repricing: i64,
    /// The last change to the length of tenants' months.
    pub month_changed: i64,
}

impl Recounts {
    pub fn reprice(&mut self, model: ModelName, price: Price, version: i64) {
        self.repriced.insert(model, (version, price));
        self.last_repricing = version;
    }

    pub(crate) fn since(&self, unit: Unit) -> i64 {
        if unit == Unit::Dollars { self.last_repricing } else { 0 }
    }

    /// `usage`, from a request at version `era`, at the cost that it has now.
    pub fn apply(&self, model: &str, era: i64, usage: Usage) -> Usage {
        match self.repriced.get(model) {
            Some((version, price)) if era < *version => Usage { cost: price.cost(&usage), ..usage },
            _ => usage,
        }
    }
}
