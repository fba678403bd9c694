//! What limits count: calls, tokens, bytes and money. Money is whole nano-dollars, never a float.

use std::fmt;

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::input::{At, Input};
use crate::words::grouped;
use crate::{typed, word_enum};

const PLACES: u32 = 9;
const MAX_DOLLARS: i64 = 1_000_000_000;

/// Read exactly from a JSON number or string, and written as a decimal string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String, example = "2.5"))]
pub struct Dollars(i64);

impl Dollars {
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub fn nanos(self) -> i64 {
        self.0
    }

    pub fn from_decimal(dollars: Decimal) -> Result<Self, String> {
        if dollars < Decimal::ZERO || dollars > MAX_DOLLARS.into() {
            return Err(format!("Expected dollars from 0 to {}.", grouped(MAX_DOLLARS)));
        }
        Self::exactly(dollars).ok_or_else(|| format!("Use at most {PLACES} decimal places."))
    }

    fn exactly(dollars: Decimal) -> Option<Self> {
        let nanos = dollars.checked_mul(10_i64.pow(PLACES).into()).filter(Decimal::is_integer)?;
        nanos.try_into().ok().map(Self)
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Decimal::new(self.0, PLACES).normalize().fmt(f)
    }
}

impl Serialize for Dollars {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let dollars = typed::decimal(&String::deserialize(deserializer)?).and_then(Self::exactly);
        dollars.ok_or_else(|| serde::de::Error::custom("expected dollars as a decimal string"))
    }
}

impl Input for Dollars {
    fn read(value: &Value, at: At) -> Option<Self> {
        let text = value.as_number().map(|number| number.as_str()).or(value.as_str());
        let number = text.and_then(|text| typed::decimal(text.trim()));
        at.check(
            number
                .ok_or_else(|| "Expected dollars, such as 250 or \"0.5\".".to_owned())
                .and_then(Self::from_decimal),
        )
    }
}

/// A number on the wire: an integer, or dollars as a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum Amount {
    Count(i64),
    Dollars(Dollars),
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Dollars(dollars) => dollars.fmt(f),
        }
    }
}

impl Amount {
    /// The count, or nano-dollars.
    pub fn value(self) -> i64 {
        match self {
            Self::Count(value) | Self::Dollars(Dollars(value)) => value,
        }
    }

    pub(crate) fn deserialize_value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
        Self::deserialize(deserializer).map(Self::value)
    }
}

word_enum!(Unit {
    Calls = "calls",
    Requests = "requests",
    Tokens = "tokens",
    Dollars = "dollars",
    Queries = "queries",
    Bytes = "bytes",
});

const THOUSANDS: &[(&str, i64)] = &[("B", 1_000_000_000), ("M", 1_000_000), ("k", 1_000)];
const BINARY: &[(&str, i64)] = &[(" TiB", 1 << 40), (" GiB", 1 << 30), (" MiB", 1 << 20), (" KiB", 1 << 10)];

impl Unit {
    pub fn amount(self, value: i64) -> Amount {
        if self == Self::Dollars { Amount::Dollars(Dollars(value)) } else { Amount::Count(value) }
    }

    pub fn read(self, value: &Value, at: At) -> Option<Amount> {
        match self {
            Self::Dollars => Dollars::read(value, at).map(Amount::Dollars),
            _ => i64::read(value, at).map(Amount::Count),
        }
    }

    /// Reads what a person typed: `1,000`, `5M`, `$250`, `10 GiB`.
    pub fn parse_typed(self, text: &str) -> Result<i64, String> {
        match self {
            Self::Dollars => typed::parse_dollars(text).map(Dollars::nanos),
            Self::Bytes => typed::parse_bytes(text),
            _ => typed::parse_count(text),
        }
    }

    /// Short, for a meter: `$207.40`, `1.2M`, `10 GiB`. It rounds down, so room left never looks used.
    pub fn show(self, value: i64) -> String {
        let shortened = |steps: &[(&str, i64)]| {
            let (suffix, step) = steps.iter().find(|(_, step)| value >= *step)?;
            let number = Decimal::from(value) / Decimal::from(*step);
            Some(format!(
                "{}{suffix}",
                number.trunc_with_scale(if value / step < 10 { 2 } else { 1 }).normalize()
            ))
        };
        match self {
            Self::Dollars => {
                // Cents, or the first two digits of anything less.
                let step =
                    if value >= 10_000_000 { 10_000_000 } else { 10_i64.pow(value.max(10).ilog10() - 1) };
                self.exact(value - value % step)
            }
            Self::Tokens if value >= 10_000 => shortened(THOUSANDS).unwrap_or_default(),
            Self::Bytes => shortened(BINARY).unwrap_or_else(|| self.exact(value)),
            _ => grouped(value),
        }
    }

    /// With nothing rounded, in a form that [`Unit::parse_typed`] reads back.
    pub fn exact(self, value: i64) -> String {
        let whole = |steps: &[(&str, i64)]| {
            let (suffix, step) = steps.iter().find(|(_, step)| value >= *step && value % step == 0)?;
            Some(format!("{}{suffix}", grouped(value / step)))
        };
        match self {
            Self::Dollars => {
                let (dollars, text) = (grouped(value / 10_i64.pow(PLACES)), Dollars(value).to_string());
                text.split_once('.')
                    .map_or(format!("${dollars}"), |(_, fraction)| format!("${dollars}.{fraction:0<2}"))
            }
            Self::Tokens if value >= 10_000 => whole(THOUSANDS).unwrap_or_else(|| grouped(value)),
            Self::Bytes => whole(BINARY).unwrap_or_else(|| format!("{} B", grouped(value))),
            _ => grouped(value),
        }
    }

    /// For a sentence: `$250`, `5M tokens`, `1 request`.
    pub fn phrase(self, value: i64) -> String {
        let noun = match (self, value) {
            (Self::Dollars | Self::Bytes, _) => return self.exact(value),
            (Self::Queries, 1) => "query",
            (_, 1) => self.as_str().trim_end_matches('s'),
            _ => self.as_str(),
        };
        format!("{} {noun}", self.exact(value))
    }
}
