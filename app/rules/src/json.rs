//! Parses JSON that comes from outside, refusing what could not be stored and shown as it was sent.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::FieldError;
use crate::words::grouped;

/// Well under serde_json's own bound, so that arguments still parse inside a list of held calls.
const MAX_DEPTH: usize = 64;
/// A parsed value takes tens of bytes or more, however short its text.
const MAX_VALUES: i64 = 500_000;
/// serde_json reads an object with such a key as something else: a number, or other JSON.
const RESERVED: &str = "$serde_json::private::";

pub fn parse(bytes: &[u8]) -> Result<Value, FieldError> {
    parse_with(bytes, None)
}

/// For JSON that another parser will read too. Of two equal keys, some take the first and some the last.
/// Such bodies may be large, so their values are bounded in number too.
pub fn parse_unambiguous(bytes: &[u8]) -> Result<Value, FieldError> {
    parse_with(bytes, Some(Vec::new()))
}

/// The keys so far of each object or list that is open.
type Keys = Vec<BTreeSet<String>>;

fn parse_with(bytes: &[u8], keys: Option<Keys>) -> Result<Value, FieldError> {
    let not_json = |message: String| FieldError::new("", "INVALID_JSON", message);
    check(bytes, keys).map_err(not_json)?;
    serde_json::from_slice(bytes).map_err(|error| not_json(format!("The body is not JSON: {error}.")))
}

/// Works on the text, since the parser hides reserved keys. Bad syntax is left for the parser to name.
fn check(mut rest: &[u8], mut keys: Option<Keys>) -> Result<(), String> {
    let (mut depth, mut values) = (0_usize, 1);
    while let Some((byte, after)) = rest.split_first() {
        let mut length = 1;
        match byte {
            b'{' | b'[' if depth == MAX_DEPTH => {
                return Err(format!("Nest at most {MAX_DEPTH} levels deep."));
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => length += string_length(after),
            _ => {}
        }
        let (token, after) = rest.split_at_checked(length).unwrap_or((rest, &[]));
        let is_key = || *byte == b'"' && after.trim_ascii_start().starts_with(b":");
        if let Some(keys) = &mut keys {
            values += i64::from(matches!(byte, b',' | b'{' | b'['));
            if values > MAX_VALUES {
                return Err(format!("Send at most {} JSON values.", grouped(MAX_VALUES)));
            }
            keys.resize_with(depth, BTreeSet::new);
            if is_key()
                && let (Some(earlier), Ok(key)) = (keys.last_mut(), serde_json::from_slice(token))
                && !earlier.insert(key)
            {
                return Err("An object has the same key twice.".into());
            }
        }
        if matches!(token, [b'"', b'$' | b'\\', ..])
            && is_key()
            && serde_json::from_slice::<String>(token).is_ok_and(|key| key.starts_with(RESERVED))
        {
            return Err(format!("A key cannot begin with {RESERVED}"));
        }
        rest = after;
    }
    Ok(())
}

/// Up to and including the closing quote.
fn string_length(text: &[u8]) -> usize {
    let mut is_escaped = false;
    let is_end = |byte: &u8| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = !was_escaped && *byte == b'\\';
        !was_escaped && *byte == b'"'
    };
    text.iter().position(is_end).map_or(text.len(), |end| end + 1)
}
