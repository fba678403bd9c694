//! Reads LiteLLM's `model_prices_and_context_window.json`, which gives dollars per token.

use capstan_rules::input::{self, Input};
use capstan_rules::{FieldError, ModelName, Price};
use rust_decimal::Decimal;
use serde_json::{Map, Value, json};

/// Entries that describe the file itself.
const NOT_MODELS: [&str; 2] = ["sample_spec", "fallback_generalizations"];
const INPUT: &str = "input_cost_per_token";
const OUTPUT: &str = "output_cost_per_token";
const NO_PRICE: &str = "It has no price per token.";

pub(super) struct Listing {
    pub name: String,
    pub provider: String,
    /// Or why it cannot be imported.
    pub priced: Result<Priced, String>,
}

pub(super) struct Priced {
    pub model: ModelName,
    pub price: Price,
    pub is_tiered: bool,
}

pub(super) fn read(file: &[u8]) -> Result<Vec<Listing>, FieldError> {
    let refuse = |code, message: String| FieldError::new("", code, message);
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    if is_malformed {
        return Err(refuse("INVALID_JSON", "The file is not UTF-8 text. Save it as UTF-8.".into()));
    }
    capstan_rules::json::check_bounds(file)?;
    let file: Value = serde_json::from_str(&text)
        .map_err(|error| refuse("INVALID_JSON", format!("The file is not JSON: {error}.")))?;

    let is_listing =
        |entry: &Value| ["litellm_provider", INPUT, OUTPUT].iter().any(|field| entry.get(field).is_some());
    let entries = file.as_object().filter(|entries| entries.values().any(is_listing)).ok_or_else(|| {
        refuse(
            "INVALID",
            format!(
                "This is not LiteLLM's price file, which maps each model's name to its {INPUT} and {OUTPUT}."
            ),
        )
    })?;
    let models = entries.iter().filter(|(name, _)| !NOT_MODELS.contains(&name.as_str()));
    Ok(models.map(|(name, entry)| listing(name, entry, entries)).collect())
}

fn listing(name: &str, entry: &Value, entries: &Map<String, Value>) -> Listing {
    let original = entry["alias_of"].as_str().and_then(|original| entries.get(original));
    let entry = original.unwrap_or(entry);
    let provider = entry["litellm_provider"].as_str().map(str::trim).filter(|name| !name.is_empty());
    let provider = provider.unwrap_or("other").to_lowercase();
    Listing { name: name.to_owned(), provider, priced: priced(name, entry) }
}

fn priced(name: &str, entry: &Value) -> Result<Priced, String> {
    let model = ModelName::parse(name).map_err(|why| format!("Its name cannot be used. {why}"))?;
    let first_tier = entry["tiered_pricing"].get(0);
    let base = first_tier.filter(|_| entry[INPUT].is_null()).unwrap_or(entry);
    let (input, output) = match (cost(base, INPUT)?, cost(base, OUTPUT)?) {
        (Some(input), Some(output)) => (input, output),
        // An embedding has no output tokens.
        (Some(input), None) if entry["mode"] == "embedding" => (input, Decimal::ZERO),
        (None, None) => return Err(NO_PRICE.into()),
        _ => return Err("It has a price per token for only one of input and output.".into()),
    };
    let mut fields = entry.as_object().into_iter().flatten();
    let is_charge = |(field, value): (&String, &Value)| {
        field.contains("cost_per")
            && per_million(value).is_none_or(|cost| !cost.is_zero())
            && !value.is_null()
    };
    if input.is_zero() && output.is_zero() && fields.clone().any(is_charge) {
        return Err("It is charged by something other than tokens, such as images or queries.".into());
    }

    let text = |cost: Decimal| cost.normalize().to_string();
    let price = json!({
        "input": text(input),
        "output": text(output),
        "cache_read": cost(base, "cache_read_input_token_cost")?.map(text),
        "cache_write": cost(base, "cache_creation_input_token_cost")?.map(text),
    });
    let price = input::read_value(|at| Price::read(&price, at)).map_err(|errors| {
        format!("Its price cannot be used. {}", errors.first().map_or("", |error| &error.message))
    })?;
    let is_tiered = first_tier.is_some()
        || fields.any(|(field, _)| field.contains("_above_") && field.ends_with("_tokens"));
    Ok(Priced { model, price, is_tiered })
}

/// Dollars per million tokens, to the nano-dollar, which rounds away a float's noise.
fn cost(entry: &Value, field: &str) -> Result<Option<Decimal>, String> {
    let Some(value) = entry.get(field).filter(|value| !value.is_null()) else { return Ok(None) };
    let exact = per_million(value).filter(|cost| *cost >= Decimal::ZERO);
    let exact = exact
        .ok_or_else(|| format!("Its {field} is not a number of dollars, such as 0.0000025 or 2.5e-06."))?;
    let rounded = exact.round_dp(9);
    if rounded.is_zero() && !exact.is_zero() {
        return Err(format!("Its {field} is too small to count."));
    }
    Ok(Some(rounded))
}

/// Moves the point in the text, since a `Decimal` has too few places for the smallest costs per token.
fn per_million(per_token: &Value) -> Option<Decimal> {
    let text = per_token.as_str().or_else(|| Some(per_token.as_number()?.as_str()))?.trim();
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = i32::from(exponent.parse::<i8>().ok()?) + 6;
    Decimal::from_scientific(&format!("{digits}e{exponent}")).ok()
}
