//! A call's arguments, compared as JSON values: in any key order, with numbers exact.

use std::sync::Arc;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Arguments {
    /// Kept as text, which takes a fraction of a parsed value's memory while a call waits.
    json: Arc<str>,
    digest: blake3::Hash,
}

impl Arguments {
    /// No arguments, `null` and `{}` are the same.
    pub fn new(value: &Value) -> Self {
        let none = Value::Object(Default::default());
        let value = if value.is_null() { &none } else { value };
        let mut hasher = blake3::Hasher::new();
        hash_value(value, &mut hasher);
        Self { json: value.to_string().into(), digest: hasher.finalize() }
    }

    /// Stands for arguments that were not kept. Two are the same if their numbers are.
    pub(crate) fn known_as(&self, number: i64) -> Self {
        let mut digest = [0; blake3::OUT_LEN];
        digest[..8].copy_from_slice(&number.to_le_bytes());
        Self { json: self.json.clone(), digest: digest.into() }
    }

    pub fn json(&self) -> &Arc<str> {
        &self.json
    }

    pub(crate) fn digest(&self) -> &[u8] {
        self.digest.as_bytes()
    }
}

impl Default for Arguments {
    fn default() -> Self {
        Self::new(&Value::Null)
    }
}

/// Hashes a tag and a length before the bytes, so that no two sequences of parts run together.
pub(crate) fn hash_part(hasher: &mut blake3::Hasher, tag: u8, bytes: &[u8]) {
    hasher.update(&[tag]).update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
}

fn hash_value(value: &Value, hasher: &mut blake3::Hasher) {
    match value {
        Value::Null => hash_part(hasher, b'n', b""),
        Value::Bool(truth) => hash_part(hasher, b'b', &[u8::from(*truth)]),
        Value::Number(number) => {
            let text = number.as_str();
            hash_part(hasher, b'#', normal_form(text).as_deref().unwrap_or(text).as_bytes());
        }
        Value::String(text) => hash_part(hasher, b's', text.as_bytes()),
        Value::Array(items) => {
            hash_part(hasher, b'[', b"");
            items.iter().for_each(|item| hash_value(item, hasher));
            hash_part(hasher, b']', b"");
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_unstable_by_key(|(name, _)| *name);
            hash_part(hasher, b'{', b"");
            for (name, value) in fields {
                hash_part(hasher, b'k', name.as_bytes());
                hash_value(value, hasher);
            }
            hash_part(hasher, b'}', b"");
        }
    }
}

/// Significant digits and an exponent, so that `100`, `100.0` and `1e2` agree at any length.
fn normal_form(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{integer}{fraction}");
    let without_zeros = digits.trim_end_matches('0');
    let exponent =
        i128::from(exponent.parse::<i64>().ok()?) + integer.len() as i128 - without_zeros.len() as i128;
    Some(match without_zeros.trim_start_matches('0') {
        "" => "0".into(),
        significant => format!("{sign}{significant}e{exponent}"),
    })
}
