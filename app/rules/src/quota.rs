//! Tenants' quotas as people set them: defaults, and overrides field by field.

use chrono::TimeDelta;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Number, Value};

use crate::input::{self, At, Input};
use crate::{Amount, Dollars, FieldError, Unit, typed, word_enum};

word_enum!(Dimension { Qps = "qps", Tokens = "tokens", Cost = "cost", Queries = "queries", Storage = "storage" });

impl Dimension {
    /// Its field in a [`Quota`].
    pub fn field(self) -> &'static str {
        match self {
            Self::Qps => "qps",
            Self::Tokens => "tokens_per_month",
            Self::Cost => "dollars_per_month",
            Self::Queries => "queries_per_month",
            Self::Storage => "storage_bytes",
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Qps => Unit::Requests,
            Self::Tokens => Unit::Tokens,
            Self::Cost => Unit::Dollars,
            Self::Queries => Unit::Queries,
            Self::Storage => Unit::Bytes,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Allowance {
    #[serde(rename = "unlimited")]
    Unlimited,
    #[serde(untagged)]
    Limit(Amount),
}

impl Allowance {
    pub fn limit(self) -> Option<i64> {
        if let Self::Limit(amount) = self { Some(amount.value()) } else { None }
    }
}

#[cfg(feature = "openapi")]
impl utoipa::PartialSchema for Allowance {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        let either = utoipa::openapi::OneOfBuilder::new().item(i64::schema()).item(String::schema());
        either.description(Some("A count, dollars as a decimal string, or \"unlimited\".")).into()
    }
}

#[cfg(feature = "openapi")]
impl utoipa::ToSchema for Allowance {}

/// A field that is absent is inherited by a tenant, and uncapped in the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Quota {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qps: Option<Allowance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_per_month: Option<Allowance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dollars_per_month: Option<Allowance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queries_per_month: Option<Allowance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_bytes: Option<Allowance>,
}

impl Quota {
    pub fn get(mut self, dimension: Dimension) -> Option<Allowance> {
        *self.field(dimension)
    }

    pub fn set(&mut self, dimension: Dimension, allowance: Option<Allowance>) {
        *self.field(dimension) = allowance;
    }

    fn field(&mut self, dimension: Dimension) -> &mut Option<Allowance> {
        match dimension {
            Dimension::Qps => &mut self.qps,
            Dimension::Tokens => &mut self.tokens_per_month,
            Dimension::Cost => &mut self.dollars_per_month,
            Dimension::Queries => &mut self.queries_per_month,
            Dimension::Storage => &mut self.storage_bytes,
        }
    }
}

impl Input for Quota {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.object(value, |fields| {
            let mut quota = Self::default();
            for &dimension in Dimension::ALL {
                let allowance = fields.optional_with(dimension.field(), |value, at| match value.as_str() {
                    Some("unlimited") => Some(Allowance::Unlimited),
                    _ => dimension.unit().read(value, at).map(Allowance::Limit),
                });
                quota.set(dimension, allowance);
            }
            Some(quota)
        })
    }
}

/// A window's length: seconds on the wire, to the millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = f64))]
pub struct Seconds(pub TimeDelta);

impl Seconds {
    pub const MAX: i64 = 366 * 24 * 3600;

    pub fn parse(text: &str) -> Result<Self, String> {
        let millis = typed::decimal(text.trim()).and_then(|seconds| seconds.checked_mul(1000.into()));
        let millis = millis.filter(Decimal::is_integer).and_then(|millis| i64::try_from(millis).ok());
        let length =
            millis.filter(|millis| (1..=Self::MAX * 1000).contains(millis)).map(TimeDelta::milliseconds);
        length.map(Self).ok_or_else(|| format!("Expected seconds, from 0.001 to {} (366 days).", Self::MAX))
    }

    /// "a second", "in 30 days"
    pub fn phrase(self) -> String {
        match self.0.num_milliseconds() {
            1000 => "a second".into(),
            60_000 => "a minute".into(),
            3_600_000 => "an hour".into(),
            86_400_000 => "a day".into(),
            millis if millis % 86_400_000 == 0 => format!("in {} days", self.0.num_days()),
            millis if millis % 3_600_000 == 0 => format!("in {} hours", self.0.num_hours()),
            millis if millis % 60_000 == 0 => format!("in {} minutes", self.0.num_minutes()),
            _ => format!("in {self} seconds"),
        }
    }
}

impl std::fmt::Display for Seconds {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        Decimal::new(self.0.num_milliseconds(), 3).normalize().fmt(f)
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_string().parse::<Number>().map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(Number::deserialize(deserializer)?.as_str()).map_err(de::Error::custom)
    }
}

impl Input for Seconds {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.check(Self::parse(value.as_number().map_or("", Number::as_str)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Quotas {
    /// While false nothing is refused, though usage is still counted.
    pub enabled: bool,
    /// Let requests through while the database cannot be reached.
    pub fail_open: bool,
    /// `qps` is the number of requests in a window of this length.
    pub qps_window_seconds: Seconds,
    pub monthly_window_seconds: Seconds,
    /// The price of a model that has none of its own, for budgets too.
    pub dollars_per_1k_tokens: Option<Dollars>,
    pub default: Quota,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            enabled: true,
            fail_open: true,
            qps_window_seconds: Seconds(TimeDelta::seconds(1)),
            monthly_window_seconds: Seconds(TimeDelta::days(30)),
            dollars_per_1k_tokens: None,
            default: Quota::default(),
        }
    }
}

impl Quotas {
    /// Applies a save: an absent field stays, and `null` returns it to its initial value.
    pub fn merged(&self, body: &Value) -> Result<Self, Vec<FieldError>> {
        let (mut quotas, initial) = (self.clone(), Self::default());
        input::read(body, |fields| {
            fields.merge_or("enabled", &mut quotas.enabled, initial.enabled);
            fields.merge_or("fail_open", &mut quotas.fail_open, initial.fail_open);
            fields.merge_or("qps_window_seconds", &mut quotas.qps_window_seconds, initial.qps_window_seconds);
            fields.merge_or(
                "monthly_window_seconds",
                &mut quotas.monthly_window_seconds,
                initial.monthly_window_seconds,
            );
            fields.merge("dollars_per_1k_tokens", &mut quotas.dollars_per_1k_tokens);
            fields.merge("default", &mut quotas.default);
            Some(quotas)
        })
    }
}
