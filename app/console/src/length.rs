//! Lengths of time as a field holds them.

use capstan_rules::Seconds;
use capstan_rules::words::counted;
use chrono::TimeDelta;

const UNITS: [(&str, i32); 4] = [("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)];

/// In the largest unit that loses nothing: `30 days`, `90 seconds`.
pub fn exact(length: TimeDelta) -> String {
    let whole = |(name, seconds): (&str, i32)| {
        let (millis, unit) = (length.num_milliseconds(), i64::from(seconds) * 1000);
        (millis % unit == 0).then(|| counted(millis / unit, name))
    };
    UNITS.into_iter().find_map(whole).unwrap_or_else(|| format!("{} seconds", Seconds(length)))
}

/// Reads `90`, `0.5s`, `5 min` or `30 days`.
pub fn parse(text: &str) -> Result<TimeDelta, String> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let unit = match unit {
        "" | "s" => "second",
        unit => unit.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(unit),
    };
    // As `exact` writes thousands. Any other comma could be a decimal one.
    let is_grouped =
        number.trim().split(',').skip(1).all(|group| group.len() == 3) && !number.starts_with('0');
    let number = if is_grouped { number.replace(',', "") } else { number.to_owned() };
    let seconds = UNITS.into_iter().find(|(name, _)| name.starts_with(unit)).map(|(_, seconds)| seconds);
    let length = seconds.and_then(|seconds| Seconds::parse(&number).ok()?.0.checked_mul(seconds));
    let length = length.filter(|length| length.num_seconds() <= Seconds::MAX);
    length.ok_or_else(|| "Enter a length of time up to a year, such as 90 s, 5 min or 30 days.".into())
}

pub fn parse_whole_seconds(text: &str) -> Result<i64, String> {
    let length = parse(text)?;
    (length.subsec_nanos() == 0).then(|| length.num_seconds()).ok_or_else(|| "Use whole seconds.".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_read_as_typed_and_written_back_without_loss() {
        let typed = [
            ("1001", 1_001_000),
            ("0.5s", 500),
            ("5 min", 300_000),
            ("1.5H", 5_400_000),
            (" 2 days ", 172_800_000),
        ];
        for (text, millis) in typed {
            let length = TimeDelta::milliseconds(millis);
            assert_eq!(parse(text), Ok(length));
            assert_eq!(parse(&exact(length)), Ok(length));
        }
        for text in ["", "0", "-1 h", "500 ms", "1 month", "1,5 h", "367 days"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
