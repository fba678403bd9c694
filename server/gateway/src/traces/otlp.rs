//! The few fields of OTLP's messages that usage needs, in both of its encodings. The rest, prompts and
//! events among them, is skipped unread, so nothing there can make an export fail.

use prost::Message;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Export {
    #[prost(message, repeated, tag = 1)]
    #[serde(deserialize_with = "nullable")]
    pub resource_spans: Vec<ResourceSpans>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceSpans {
    #[prost(message, required, tag = 1)]
    #[serde(deserialize_with = "nullable")]
    pub resource: Resource,
    #[prost(message, repeated, tag = 2)]
    #[serde(deserialize_with = "nullable")]
    pub scope_spans: Vec<ScopeSpans>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Resource {
    #[prost(message, repeated, tag = 1)]
    #[serde(deserialize_with = "nullable")]
    pub attributes: Vec<Attribute>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct ScopeSpans {
    #[prost(message, repeated, tag = 2)]
    #[serde(deserialize_with = "nullable")]
    pub spans: Vec<Span>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Span {
    #[prost(bytes = "vec", tag = 1)]
    #[serde(deserialize_with = "hex")]
    pub trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = 2)]
    #[serde(deserialize_with = "hex")]
    pub span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = 4)]
    #[serde(deserialize_with = "hex")]
    pub parent_span_id: Vec<u8>,
    #[prost(message, repeated, tag = 9)]
    #[serde(deserialize_with = "nullable")]
    pub attributes: Vec<Attribute>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(message, required, tag = 2)]
    #[serde(deserialize_with = "nullable")]
    pub value: AnyValue,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct AnyValue {
    /// Bytes, since a prompt cut short may not be UTF-8. JSON writes a number bare or quoted, so it lands here too.
    #[prost(bytes = "vec", tag = 1)]
    #[serde(rename = "stringValue", alias = "intValue", alias = "doubleValue", deserialize_with = "scalar")]
    text: Vec<u8>,
    #[prost(int64, optional, tag = 3)]
    #[serde(skip)]
    whole: Option<i64>,
    #[prost(double, optional, tag = 4)]
    #[serde(skip)]
    real: Option<f64>,
}

impl AnyValue {
    /// `None` unless it is a number, or text that is not blank.
    pub fn text(&self) -> Option<String> {
        let number = self.whole.map(|whole| whole.to_string()).or(self.real.map(|real| real.to_string()));
        let text = self.text.trim_ascii();
        number.or_else(|| (!text.is_empty()).then(|| String::from_utf8_lossy(text).into()))
    }
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    #[prost(message, optional, tag = 1)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PartialSuccess {
    #[prost(int64, tag = 1)]
    pub rejected_spans: i64,
    #[prost(string, tag = 2)]
    pub error_message: String,
}

/// `google.rpc.Status`, the body of a failure. OTLP leaves its code unused.
#[derive(Message, Serialize)]
pub struct Status {
    #[prost(string, tag = 2)]
    pub message: String,
}

fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(json: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}

fn scalar<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<u8>, D::Error> {
    let raw = <&RawValue>::deserialize(json)?.get();
    Ok(match raw.bytes().next() {
        Some(b'"') => serde_json::from_str(raw).map(String::into_bytes).unwrap_or_default(),
        Some(b'-' | b'0'..=b'9') => raw.into(),
        _ => Vec::new(),
    })
}

/// Anything else reads as no id, which rejects that span alone.
fn hex<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<u8>, D::Error> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair.get(..2)?).ok()?, 16).ok();
    Ok(scalar(json)?.chunks(2).map(byte).collect::<Option<_>>().unwrap_or_default())
}
