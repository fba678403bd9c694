use capstan_rules::{Dollars, Prices, Unit, input};
use proptest::prelude::*;
use serde_json::{Value, json};

fn read(json: &str) -> Option<i64> {
    let value: Value = json.parse().unwrap();
    input::read_value(|at| <Dollars as input::Input>::read(&value, at)).ok().map(Dollars::nanos)
}

#[test]
fn dollars_are_read_exactly_and_written_as_decimal_strings() {
    for (json, nanos) in [
        ("0.1", 100_000_000),
        ("\"250.0\"", 250_000_000_000),
        ("1e-9", 1),
        ("123456789.123456789", 123_456_789_123_456_789),
    ] {
        assert_eq!(read(json), Some(nanos), "{json}");
    }
    for json in ["-1", "0.0000000001", "1e30", "1e999999", "\"ten\"", "true", "1000000001"] {
        assert_eq!(read(json), None, "{json}");
    }
    assert_eq!(
        json!([0, 2_500_000, 250_000_000_000].map(Dollars::from_nanos)),
        json!(["0", "0.0025", "250"])
    );
}

#[test]
fn amounts_are_read_as_people_type_them() {
    for (unit, text, value) in [
        (Unit::Dollars, " $1,250.50 ", 1_250_500_000_000),
        (Unit::Dollars, "3.125", 3_125_000_000),
        (Unit::Dollars, "$2k", 2_000_000_000_000),
        (Unit::Bytes, "10 GiB", 10 << 30),
        (Unit::Bytes, "1.5gb", 1_500_000_000),
        (Unit::Tokens, "5M", 5_000_000),
    ] {
        assert_eq!(unit.parse_typed(text), Ok(value), "{text}");
    }
    for (unit, text) in [
        (Unit::Dollars, "2,50"),
        (Unit::Dollars, "€5"),
        (Unit::Dollars, "-$5"),
        (Unit::Bytes, "10 G"),
        (Unit::Bytes, "1.500 MB"),
    ] {
        assert!(unit.parse_typed(text).is_err(), "{text}");
    }
}

#[test]
fn meters_round_down() {
    assert_eq!(
        [0, 7, 123_456, 207_409_000_000, 1_250_000_000_000].map(|nanos| Unit::Dollars.show(nanos)),
        ["$0", "$0.000000007", "$0.00012", "$207.40", "$1,250"]
    );
    assert_eq!(
        [9_999, 49_999, 1_209_999].map(|tokens| Unit::Tokens.show(tokens)),
        ["9,999", "49.9k", "1.2M"]
    );
    assert_eq!([0, 4096, (10 << 30) - 1].map(|bytes| Unit::Bytes.show(bytes)), ["0 B", "4 KiB", "9.99 GiB"]);
}

#[test]
fn the_built_in_prices_are_a_valid_table() {
    let prices = Prices::built_in();
    assert_eq!(json!(prices)["gpt-4o"], json!({ "input": "2.5", "output": "10", "cache_read": "1.25" }));
    assert_eq!(Prices::default().merged(&json!(prices)), Ok(prices));
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn an_exact_amount_reads_back(unit in prop::sample::select(Unit::ALL), digits in 0..5000i64, scale in 0..4u32, base in prop::sample::select(&[1000i64, 1024][..])) {
        let value = digits * base.pow(scale);
        prop_assert_eq!(unit.parse_typed(&unit.exact(value)), Ok(value));
    }
}
