//! A gate's `keyExpr`. The input is an expression, and on the next line the JSON that it is applied to.
#![no_main]

use capstan_fuzz::Dice;
use capstan_rules::{Gate, Subject, json};
use serde_json::{Value, json};

fn key_for(expression: &str, input: &Value) -> (String, bool) {
    let gate = json!({
        "id": "g", "keyExpr": expression, "windowSeconds": 60, "type": "quota", "budgetTokens": 1, "scope": "key",
    });
    let (key, is_found) = serde_json::from_str::<Gate>(&gate.to_string()).unwrap().key_for(input);
    assert!(key.is_empty() || Subject::parse(&key).is_ok_and(|stored| stored.as_str() == key), "{key:?}");
    (key, is_found)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (expression, rest) = text.split_once('\n').unwrap_or((text, ""));
    let input = json::parse(rest.as_bytes()).unwrap_or_else(|_| rest.into());
    let (key, is_found) = key_for(expression, &input);
    if is_found {
        assert!(expression.starts_with("$in"));
    } else {
        assert_eq!(key, key_for(expression, &Value::Null).0, "a literal does not depend on the input");
    }

    // Wherever the input is put, the path to that place finds it.
    let (mut dice, mut path, mut holder) = (Dice::new(text.as_bytes()), String::new(), input.clone());
    for name in expression.split(['.', '[']).take(8) {
        let index = dice.below(3);
        let (step, outer) = match dice.below(3) {
            0 => (format!(".{name}"), json!({ name: holder })),
            form => {
                let items = std::iter::repeat_n(json!("other"), index).chain([holder]).collect();
                (if form == 1 { format!("[{index}]") } else { format!(".{index}") }, items)
            }
        };
        (path, holder) = (step + &path, outer);
    }
    if !input.is_null() {
        assert_eq!(key_for(&format!("$in.in{path}"), &holder), (key_for("$in", &input).0, true));
    }
});
