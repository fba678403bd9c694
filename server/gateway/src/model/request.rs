//! What must be known of a request to reserve for it.

use bytes::Bytes;
use capstan_contract::Problem;
use capstan_rules::input::MAX_COUNT;
use capstan_rules::{FieldError, ModelName, ModelRequest, json};

use super::api::Api;
use super::estimate;
use super::object::Object;

const METERED: [&str; 9] = [
    "model",
    "stream",
    "stream_options",
    "include_usage",
    "background",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
];

pub struct Metered {
    pub worst_case: ModelRequest,
    pub streams: bool,
    /// The gateway asked for a stream's usage, and the client did not.
    pub hides_usage: bool,
    /// What goes upstream.
    pub body: Bytes,
}

impl Metered {
    pub fn read(api: Api, body: &Bytes, default_max_output: i64) -> Result<Self, Problem> {
        let text = str::from_utf8(body).map_err(|_| invalid("", "The body is not UTF-8 text."))?;
        json::check_foreign(body).map_err(|why| invalid("", &why))?;
        let request = Object::parse(text)
            .map_err(|error| invalid("", &format!("The body is not a JSON object: {error}.")))?;
        unambiguous(&request)?;
        let model = ModelName::parse(&request.text("model"))
            .map_err(|why| invalid("model", &format!("Name the model. {why}")))?;
        if api == Api::Responses && flag(&request, "background")? {
            let why = "Capstan cannot meter a background response. Leave this out, and stream it instead.";
            return Err(invalid("background", why));
        }

        let (maximum, choices) = match api {
            Api::Embeddings => (Some(0), None),
            Api::Compact => (None, None),
            Api::Messages => (count(&request, "max_tokens")?, None),
            Api::Responses => (count(&request, "max_output_tokens")?, None),
            // Servers differ on which of the two wins.
            Api::Chat => (
                count(&request, "max_tokens")?.max(count(&request, "max_completion_tokens")?),
                count(&request, "n")?,
            ),
        };
        let output = maximum.unwrap_or(default_max_output).saturating_mul(choices.unwrap_or(1).max(1));
        let worst_case = ModelRequest {
            model,
            input_tokens: Some(estimate::input(text)),
            max_output_tokens: Some(output.min(MAX_COUNT)),
            by_gateway: true,
        };

        let streams = api.can_stream() && flag(&request, "stream")?;
        let edited = if streams && api == Api::Chat { asking_for_usage(&request)? } else { None };
        let hides_usage = edited.is_some();
        Ok(Self { worst_case, streams, hides_usage, body: edited.map_or_else(|| body.clone(), Bytes::from) })
    }
}

/// None if the client asks for it already.
fn asking_for_usage(request: &Object) -> Result<Option<String>, Problem> {
    let options: Object =
        request.or_empty("stream_options").map_err(|_| invalid("stream_options", "Expected an object."))?;
    unambiguous(&options)?;
    let ask = || request.edit().set("stream_options", &options.edit().set("include_usage", &true)).text();
    Ok((!flag(&options, "include_usage")?).then(ask))
}

/// Servers differ on which of two keys counts, and some ignore case. None may read what was not metered.
fn unambiguous(object: &Object) -> Result<(), Problem> {
    let mut seen = Vec::new();
    for (key, _) in object.fields() {
        let folded = || key.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
        let is_key = |name: &&str| {
            if key.is_ascii() { key.eq_ignore_ascii_case(name) } else { folded().eq(name.chars()) }
        };
        if let Some(name) = METERED.into_iter().find(is_key) {
            if name != key || seen.contains(&name) {
                return Err(invalid(name, "Give this once, in lower case."));
            }
            seen.push(name);
        }
    }
    Ok(())
}

fn flag(object: &Object, field: &str) -> Result<bool, Problem> {
    object.or_empty(field).map_err(|_| invalid(field, "Expected true or false."))
}

fn count(object: &Object, field: &str) -> Result<Option<i64>, Problem> {
    let read = |number: &serde_json::value::RawValue| {
        // Some clients write every number as a float.
        let digits = number.get().strip_suffix(".0").unwrap_or(number.get());
        let count = digits.parse().ok().filter(|count| *count >= 0);
        count.ok_or_else(|| invalid(field, "Expected a whole number, 0 or more."))
    };
    object.raw(field).map(read).transpose()
}

/// A 400, as the providers answer.
fn invalid(field: &str, why: &str) -> Problem {
    Problem { status: 400, ..FieldError::new(field, "INVALID", why).into() }
}
