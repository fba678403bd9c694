//! Amounts as people type them.
#![no_main]

use capstan_rules::input::{self, Input, MAX_COUNT};
use capstan_rules::{Dollars, Unit};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for unit in [Unit::Calls, Unit::Tokens, Unit::Dollars, Unit::Bytes] {
        let Ok(value) = unit.parse_typed(text) else { continue };
        assert!(value >= 0 && (unit == Unit::Dollars || value <= MAX_COUNT));
        assert_eq!(unit.parse_typed(&unit.exact(value)), Ok(value), "an editor shows {}", unit.exact(value));
        assert_eq!(unit.parse_typed(&format!(" {text} ")), Ok(value));
        assert!(unit.parse_typed(&unit.show(value)).ok().is_none_or(|shown| shown <= value));

        // No digit is lost, made up or rounded away. Only a power of 1,024 changes them.
        let significant =
            |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned();
        if !text.contains(['i', 'I']) {
            assert_eq!(significant(&value.to_string()), significant(text));
        }
    }
    if let Ok(dollars) = input::read_value(|at| Dollars::read(&text.into(), at)) {
        assert_eq!(serde_json::from_str(&serde_json::to_string(&dollars).unwrap()).ok(), Some(dollars));
        assert!(Unit::Dollars.parse_typed(text).ok().is_none_or(|typed| typed == dollars.nanos()));
    }
});
