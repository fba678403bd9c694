//! What a scalar means. Its field decides, not its look: `no` is an id in one place and false in another.

use capstan_rules::input::MAX_ERRORS;
use capstan_rules::{FieldError, typed};
use serde_json::{Map, Number, Value};

use super::tree::{Kind, Node};

/// The fields whose text a person chooses. In any other, text that reads as a number or a switch is one.
const TEXT_FIELDS: [&str; 4] = ["id", "name", "target", "keyExpr"];

pub fn of(node: &Node, path: &str, mistakes: &mut Vec<FieldError>) -> Value {
    let reject = |mistakes: &mut Vec<_>, line, path: &str, code, message: String| {
        if mistakes.len() < MAX_ERRORS {
            mistakes.push(FieldError { line: Some(line), ..FieldError::new(path, code, message) });
        }
    };
    match &node.kind {
        _ if node.is_null() => Value::Null,
        Kind::Scalar { text, .. }
            if path.rsplit('.').next().is_some_and(|key| TEXT_FIELDS.contains(&key)) =>
        {
            text.as_str().into()
        }
        Kind::Scalar { text, .. } => meaning(text.trim()).unwrap_or_else(|message| {
            reject(mistakes, node.line, path, "INVALID", message);
            text.as_str().into()
        }),
        Kind::List(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| of(item, &format!("{path}[{index}]"), mistakes))
            .collect(),
        Kind::Map(fields) => {
            let mut object = Map::new();
            for field in fields {
                // Each path copies its keys, and no key that means anything is longer.
                let key = field.key.get(..field.key.floor_char_boundary(300)).unwrap_or_default();
                let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
                if object.contains_key(key) {
                    reject(mistakes, field.line, &path, "DUPLICATE_KEY", "This is given twice.".into());
                } else {
                    object.insert(key.to_owned(), of(&field.value, &path, mistakes));
                }
            }
            object.into()
        }
    }
}

fn meaning(text: &str) -> Result<Value, String> {
    let is_one_of = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_one_of(["true", "yes", "on"]) || is_one_of(["false", "no", "off"]) {
        return Ok(is_one_of(["true", "yes", "on"]).into());
    }
    let digits = text.strip_prefix('+').unwrap_or(text);
    if let Ok(number) = digits.parse::<Number>() {
        return Ok(number.into());
    }
    if !digits.contains(|c: char| c.is_ascii_digit()) || !digits.chars().all(|c| "0123456789._,".contains(c))
    {
        return Ok(text.into());
    }
    if matches!(digits.as_bytes(), [b'0', b'0'..=b'9' | b'_', ..]) {
        return Err(format!("Some read {text} as octal. Write it without the leading zero."));
    }
    // What is left is `1_000`, `1,000.5`, `.5` or `5.`.
    let number = match typed::parse_count(digits) {
        Ok(count) => count.to_string(),
        Err(_) => typed::parse_dollars(digits)?.to_string(),
    };
    Ok(number.parse::<Number>().map_or_else(|_| text.into(), Value::from))
}
