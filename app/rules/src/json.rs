//! Parses JSON that comes from outside, refusing what could not be stored and shown as it was sent.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::FieldError;
use crate::words::grouped;

/// Well under serde_json's own bound, so that arguments still parse inside a list of held calls.
const MAX_DEPTH: usize = 64;
const MAX_FOREIGN_DEPTH: usize = 256;
/// A parsed value takes tens of bytes or more, however short its text.
const MAX_VALUES: i64 = 500_000;
/// Each takes hundreds of bytes.
const MAX_OBJECTS: i64 = 50_000;
/// serde_json reads an object with such a key as something else: a number, or other JSON.
const RESERVED: &str = "$serde_json::private::";

pub fn parse(bytes: &[u8]) -> Result<Value, FieldError> {
    parse_with(bytes, None)
}

/// For JSON that another parser will read too. Of two equal keys, some take the first and some the last.
pub fn parse_unambiguous(bytes: &[u8]) -> Result<Value, FieldError> {
    parse_with(bytes, Some(Vec::new()))
}

/// The bounds of [`parse`], for text that something else will parse.
pub fn check_bounds(bytes: &[u8]) -> Result<(), FieldError> {
    check(bytes, None).map_err(not_json)
}

/// For another's JSON, which is passed on or only picked from, and so may nest far deeper than ours.
pub fn check_foreign(mut rest: &[u8]) -> Result<(), String> {
    let mut depth = 0_usize;
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'{' | b'[' if depth == MAX_FOREIGN_DEPTH => return Err(too_deep(MAX_FOREIGN_DEPTH)),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => rest = after.get(string_length(after)..).unwrap_or_default(),
            _ => {}
        }
    }
    Ok(())
}

fn too_deep(most: usize) -> String {
    format!("Nest at most {most} levels deep.")
}

/// Roughly the memory that this text takes once parsed, erring high.
pub fn weight(bytes: &[u8]) -> usize {
    let parts = bytes.iter().map(|byte| match byte {
        b',' => 80,
        b'[' => 160,
        b'{' => 700,
        _ => 0,
    });
    // Marks within strings count too, but no parsed mebibyte takes more than this.
    parts.sum::<usize>().min(64 << 20) + 2 * bytes.len()
}

fn not_json(message: String) -> FieldError {
    FieldError::new("", "INVALID_JSON", message)
}

/// The keys so far of each object or list that is open.
type Keys = Vec<BTreeSet<String>>;

fn parse_with(bytes: &[u8], keys: Option<Keys>) -> Result<Value, FieldError> {
    check(bytes, keys).map_err(not_json)?;
    serde_json::from_slice(bytes).map_err(|error| not_json(format!("The body is not JSON: {error}.")))
}

/// Works on the text, since the parser hides reserved keys. Bad syntax is left for the parser to name.
fn check(mut rest: &[u8], mut keys: Option<Keys>) -> Result<(), String> {
    let (mut depth, mut values, mut objects) = (0_usize, 1, 0);
    while let Some((byte, after)) = rest.split_first() {
        let mut length = 1;
        match byte {
            b'{' | b'[' if depth == MAX_DEPTH => return Err(too_deep(MAX_DEPTH)),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => length += string_length(after),
            _ => {}
        }
        let (token, after) = rest.split_at_checked(length).unwrap_or((rest, &[]));
        let is_key = || *byte == b'"' && after.trim_ascii_start().starts_with(b":");
        objects += i64::from(*byte == b'{');
        if objects > MAX_OBJECTS {
            return Err(format!("Send at most {} JSON objects.", grouped(MAX_OBJECTS)));
        }
        values += i64::from(matches!(byte, b',' | b'{' | b'['));
        if values > MAX_VALUES {
            return Err(format!("Send at most {} JSON values.", grouped(MAX_VALUES)));
        }
        if let Some(keys) = &mut keys {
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
