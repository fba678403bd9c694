//! Numbers as people type them into a field.

use rust_decimal::Decimal;

use crate::input::MAX_COUNT;

const MULTIPLES: &[(&str, i64)] = &[("", 1), ("k", 1_000), ("m", 1_000_000), ("b", 1_000_000_000)];

/// Reads ` 1,000 `, `50k` or `1.5M`. The error is a sentence to show at the field.
pub fn parse_count(text: &str) -> Result<i64, String> {
    whole(scaled(text, MULTIPLES, "a number, such as 20, 1,000 or 50k")?)
}

fn whole(number: Decimal) -> Result<i64, String> {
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
    let leads_thousands = |group: &str| (1..=3).contains(&group.len()) && !group.starts_with('0');
    let grouped_well = match groups.as_slice() {
        [first, rest @ ..] if !rest.is_empty() => leads_thousands(first) && rest.iter().all(|g| g.len() == 3),
        _ => true,
    };
    // Much of the world writes a thousand as 1.000.
    let dotted_thousands = *factor == 1 && leads_thousands(integer) && fraction.len() == 3;
    if !grouped_well || dotted_thousands || !fraction.chars().all(|c| c.is_ascii_digit()) {
        return Err(format!(
            "“{text}” can be read in two ways. Write thousands as 1500 or 1,500, and fractions as 1.5."
        ));
    }
    decimal(&format!("0{}.{fraction}0", groups.concat()))
        .and_then(|number| number.checked_mul(Decimal::from(*factor)))
        .ok_or_else(|| "That is too large.".into())
}

/// A number in JSON's notation, without rounding.
pub(crate) fn decimal(text: &str) -> Option<Decimal> {
    if text.contains(['e', 'E']) { Decimal::from_scientific(text) } else { Decimal::from_str_exact(text) }
        .ok()
}
