//! Numbers as people type them into a field.

use rust_decimal::Decimal;

use crate::Dollars;
use crate::input::MAX_COUNT;

const MULTIPLES: &[(&str, i64)] = &[("", 1), ("k", 1_000), ("m", 1_000_000), ("b", 1_000_000_000)];

const BYTES: &[(&str, i64)] = &[
    ("", 1),
    ("b", 1),
    ("bytes", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
];

/// Reads ` 1,000 `, `50k` or `1.5M`. The error is a sentence to show at the field.
pub fn parse_count(text: &str) -> Result<i64, String> {
    whole(text, MULTIPLES, "a number, such as 20, 1,000 or 50k")
}

/// Reads `$250`, `0.125` or `1.5k`. A point here is always a decimal point, as prices need three places.
pub fn parse_dollars(text: &str) -> Result<Dollars, String> {
    let text = text.trim().trim_start_matches("US").trim_matches('$');
    Dollars::from_decimal(scaled(text, MULTIPLES, "dollars, such as $250 or 0.50")?)
}

/// Reads `4096`, `500 MB` or `10 GiB`.
pub fn parse_bytes(text: &str) -> Result<i64, String> {
    whole(text, BYTES, "a size, such as 500 MB or 10 GiB")
}

fn whole(text: &str, units: &[(&str, i64)], expected: &str) -> Result<i64, String> {
    let number = scaled(text, units, expected)?;
    // Much of the world writes a thousand as 1.000.
    let digits = text.trim().trim_end_matches(|c: char| c.is_alphabetic() || c == ' ');
    if digits
        .split_once('.')
        .is_some_and(|(integer, fraction)| leads_thousands(integer) && fraction.len() == 3)
    {
        return Err(ambiguous(text.trim()));
    }
    if !number.is_integer() {
        return Err("Use a whole number.".into());
    }
    number.try_into().ok().filter(|count| *count <= MAX_COUNT).ok_or_else(|| "That is too large.".into())
}

/// A number times the unit that follows it.
fn scaled(text: &str, units: &[(&str, i64)], expected: &str) -> Result<Decimal, String> {
    let text = text.trim();
    if text.starts_with(['-', '−']) {
        return Err("Use 0 or more.".into());
    }
    let unreadable = || format!("Enter {expected}.");
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text.strip_prefix(digits).unwrap_or_default();
    let (_, factor) =
        units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).ok_or_else(unreadable)?;

    let digits = digits.trim_end();
    let is_separator = |c: char| matches!(c, ',' | '_' | '\'' | '’') || c.is_whitespace();
    let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if !digits.contains(|c: char| c.is_ascii_digit())
        || !digits.chars().all(|c| c.is_ascii_digit() || c == '.' || is_separator(c))
    {
        return Err(unreadable());
    }
    let groups: Vec<_> = integer.split(is_separator).collect();
    let grouped_well = match groups.as_slice() {
        [first, rest @ ..] if !rest.is_empty() => leads_thousands(first) && rest.iter().all(|g| g.len() == 3),
        _ => true,
    };
    if !grouped_well || !fraction.chars().all(|c| c.is_ascii_digit()) {
        return Err(ambiguous(text));
    }
    decimal(&format!("0{}.{fraction}0", groups.concat()))
        .and_then(|number| number.checked_mul(Decimal::from(*factor)))
        .ok_or_else(|| "That is too large.".into())
}

fn leads_thousands(group: &str) -> bool {
    (1..=3).contains(&group.len()) && !group.starts_with('0')
}

fn ambiguous(text: &str) -> String {
    format!("“{text}” can be read in two ways. Write thousands as 1500 or 1,500, and fractions as 1.5.")
}

/// A number in JSON's notation, without rounding.
pub fn decimal(text: &str) -> Option<Decimal> {
    if text.contains(['e', 'E']) { Decimal::from_scientific(text) } else { Decimal::from_str_exact(text) }
        .ok()
}
