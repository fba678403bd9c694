use capstan_rules::typed::parse_count;
use capstan_rules::words::{grouped, span};

#[test]
fn counts_are_read_as_people_type_them() {
    for (text, count) in [
        (" 1,000 ", 1000),
        ("0", 0),
        ("50k", 50_000),
        ("5M", 5_000_000),
        ("1.5 m", 1_500_000),
        ("12\u{202F}000", 12_000),
        ("20.0", 20),
    ] {
        assert_eq!(parse_count(text), Ok(count), "{text}");
    }
}

#[test]
fn an_ambiguous_number_gets_a_message_that_says_so() {
    for text in ["1,5", "1,5k", "1.000", "10,00", "1.000,50", "0,500", "1 5"] {
        assert!(parse_count(text).unwrap_err().contains("two ways"), "{text}");
    }
}

#[test]
fn other_mistakes_are_named() {
    for (text, cause) in [
        ("", "Enter"),
        ("ten", "Enter"),
        ("5x", "Enter"),
        ("-1", "0 or more"),
        ("1.5", "whole"),
        (&"9".repeat(40), "too large"),
        ("99999999999b", "too large"),
    ] {
        assert!(parse_count(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn numbers_and_waits_read_as_words() {
    assert_eq!([0, 999, 1000, -1_234_567].map(grouped), ["0", "999", "1,000", "-1,234,567"]);
    assert_eq!([20, 61, 3600, 33_480, 200_000].map(span), ["20 s", "2 min", "1 h", "9 h 18 min", "3 days"]);
}
