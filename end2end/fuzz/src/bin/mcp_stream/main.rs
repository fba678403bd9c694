//! The MCP gateway's reading of a client's messages, and of the upstream's stream of answers.
//!
//! The gateway's own source files are compiled in, with stand-ins for the network and the engine.
#![no_main]

// The watch names `capstan_admin::problem_of`.
extern crate self as capstan_admin;

#[path = "../../forward.rs"]
mod forward;
mod mcp;
#[path = "../../../../../server/gateway/src/sse.rs"]
mod sse;

use capstan_fuzz::{Dice, data_in};
use serde_json::{Value, json};

pub use std::convert::identity as problem_of;

const IDS: &[&str] = &["1", "2", "\"1\"", "null", "1.0", "[]"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let dice = &mut Dice::new(bytes);
    let body = one_or_batch(dice, request);
    let body = dice.damage(body.into());
    let Some(forwarded) = mcp::forwarded(&body) else { return };
    for (json, call) in &forwarded {
        assert_eq!(&call_as_read_loosely(json), call, "in {}", String::from_utf8_lossy(json));
    }

    let events = dice.several(6, |dice| one_or_batch(dice, answer));
    let stream = dice.event_stream(&events);
    let stream = dice.damage(stream);
    let written = mcp::relayed(&body, vec![stream.clone().into()]);
    let case =
        || format!("{}\n{}\n{written}", String::from_utf8_lossy(&body), String::from_utf8_lossy(&stream));
    assert!(mcp::relayed(&body, dice.split(&stream)) == written, "splitting matters to\n{}", case());

    let heard = data_in(&written).into_iter().filter_map(|data| data.parse::<Value>().ok());
    let heard = heard.flat_map(|data| data.as_array().cloned().unwrap_or(vec![data]));
    let answers: Vec<_> = heard.filter(|message| message["method"].is_null()).collect();
    let is_batch = body.trim_ascii_start().starts_with(b"[");
    for request in forwarded.iter().map(|(json, _)| serde_json::from_slice::<Value>(json).unwrap()) {
        // Whatever answers a lone request is its answer, as an error may have no id.
        let is_answered = answers.iter().any(|answer| !is_batch || answer["id"] == request["id"]);
        assert!(
            is_answered || request["id"].is_null() || request["method"].is_null(),
            "no answer in\n{}",
            case()
        );
    }
});

/// The tool and arguments that an upstream would run, if it ignored case and took the last of two members.
fn call_as_read_loosely(json: &[u8]) -> Option<(String, String)> {
    fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
        let mut members =
            object.as_object()?.iter().filter(|(key, _)| key.to_uppercase() == name.to_uppercase());
        let only = members.next()?.1;
        assert!(members.next().is_none(), "two members may be {name}");
        Some(only)
    }
    let message: Value = serde_json::from_slice(json).unwrap();
    member(&message, "method")?.as_str().filter(|method| method.trim().eq_ignore_ascii_case("tools/call"))?;
    let params = member(&message, "params").unwrap();
    let arguments = member(params, "arguments").filter(|arguments| !arguments.is_null());
    Some((member(params, "name")?.as_str()?.to_owned(), arguments.unwrap_or(&json!({})).to_string()))
}

fn one_or_batch(dice: &mut Dice, make: fn(&mut Dice) -> String) -> String {
    if dice.one_in(3) { format!("[{}]", dice.several(3, make).join(",")) } else { make(dice) }
}

fn request(dice: &mut Dice) -> String {
    let params = [
        r#""name":"pay""#,
        r#""Name":"refund""#,
        r#""argumentſ":{}"#,
        r#""n\u0061me":"refund""#,
        r#""arguments":{"n":1}"#,
    ];
    let params = format!(r#""params":{{{}}}"#, dice.several(3, |dice| dice.pick(&params)).join(","));
    let method =
        format!(r#""method":"{}""#, dice.pick(&["tools/call", "ping", r"tools\/call", "Tools/Call"]));
    let extra = dice.pick(&[
        r#""jsonrpc":"2.0""#,
        r#""METHOD":"tools/call""#,
        r#""method":"ping""#,
        r#""paramſ":{}"#,
    ]);
    format!(r#"{{"id":{},{method},{params},{extra}}}"#, dice.pick(IDS))
}

fn answer(dice: &mut Dice) -> String {
    let content = dice.pick(&[
        r#""result":{"text":"Zürich"}"#,
        r#""result":{"resultType":"input_required"}"#,
        r#""error":{"code":1}"#,
        r#""method":"ping""#,
        r#""result":null"#,
    ]);
    format!(r#"{{"id":{},{content}}}"#, dice.pick(IDS))
}
