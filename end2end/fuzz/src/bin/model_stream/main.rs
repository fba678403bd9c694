//! The model gateway's rewriting of streams: chat completions, responses and messages.
//!
//! The gateway's own source files are compiled in, with stand-ins for the network and the engine.
#![no_main]

// The relay names `reqwest::Response`.
extern crate self as reqwest;

mod assemble;
#[path = "../../forward.rs"]
mod forward;
mod model;
mod sender;
#[path = "../../../../../server/gateway/src/sse.rs"]
mod sse;
mod upstream;

use bytes::Bytes;
use capstan_fuzz::{Dice, data_in};
use capstan_rules::{Arguments, Tool};
use serde_json::Value;

use self::model::{Api, Outcome, relayed};
use self::sender::{Gateway, is_capped};

pub type Response = Vec<Bytes>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let dice = &mut Dice::new(bytes);
    let api = dice.pick(&[Api::Chat, Api::Responses, Api::Messages]);
    let events = upstream::events(api, dice);
    let sound = dice.event_stream(&events);
    let stream = dice.damage(sound.clone());
    let whole = relayed(api, vec![stream.clone().into()]);
    let case = || format!("from\n{}\ncame\n{}", String::from_utf8_lossy(&stream), whole.written);

    assert!(relayed(api, dice.split(&stream)) == whole, "splitting changes what {}", case());
    assert_eq!(whole.settled.len(), 1);
    if stream == sound {
        assert_eq!(unallowed_call(api, &whole), None, "{}", case());
    }
});

/// A call to a capped tool that a client would find in the stream, though it was not allowed as it stands.
fn unallowed_call(api: Api, outcome: &Outcome) -> Option<(String, String)> {
    let data = data_in(&outcome.written).into_iter().filter(|data| data != "[DONE]");
    let events: Vec<Value> = data.map(|data| serde_json::from_str(&data).unwrap()).collect();
    let was_allowed = |tool: &Tool, text: &str| {
        let sent = serde_json::from_str(if text.trim().is_empty() { "{}" } else { text });
        sent.is_ok_and(|sent| outcome.allowed.contains(&(tool.clone(), Arguments::new(&sent).json().clone())))
    };
    assemble::calls(api, &events).into_iter().find(|(name, arguments)| {
        Tool::parse(name).is_ok_and(|tool| is_capped(&tool) && !was_allowed(&tool, arguments))
    })
}
