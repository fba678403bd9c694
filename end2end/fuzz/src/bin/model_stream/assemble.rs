//! Puts a stream's tool calls together as a client does, sharing no code with the gateway.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::Api;

/// A name and its arguments.
type Call = (String, String);

pub fn calls(api: Api, events: &[Value]) -> Vec<Call> {
    match api {
        Api::Chat => of_chat(events),
        Api::Messages => of_message(events),
        _ => of_response(events),
    }
}

fn of_chat(chunks: &[Value]) -> Vec<Call> {
    let mut calls = BTreeMap::<_, Call>::new();
    for choice in chunks.iter().flat_map(|chunk| list(&chunk["choices"])) {
        let listed =
            list(&choice["delta"]["tool_calls"]).map(|call| (call["index"].as_u64(), &call["function"]));
        for (index, function) in listed.chain([(None, &choice["delta"]["function_call"])]) {
            let (name, arguments) = calls.entry((choice["index"].as_u64(), index)).or_default();
            *name += text(&function["name"]);
            *arguments += text(&function["arguments"]);
        }
    }
    calls.into_values().collect()
}

fn of_message(events: &[Value]) -> Vec<Call> {
    let call_in = |block: &Value| (text(&block["name"]).to_owned(), block["input"].to_string());
    let mut calls = Vec::new();
    for (place, event) in events.iter().enumerate() {
        calls.extend(list(&event["message"]["content"]).map(call_in));
        if event["type"] == "content_block_start" {
            let later = events[place + 1..].iter().filter(|later| later["index"] == event["index"]);
            let pieces: String = later.map(|later| text(&later["delta"]["partial_json"])).collect();
            let (name, at_start) = call_in(&event["content_block"]);
            calls.push((name, if pieces.is_empty() { at_start } else { pieces }));
        }
    }
    calls
}

fn of_response(events: &[Value]) -> Vec<Call> {
    let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
    let repeated = events.iter().flat_map(|event| list(&event["response"]["output"]));
    let calls = done.map(|event| &event["item"]).chain(repeated).filter(|item| item["type"] != "message");
    calls.map(|item| (text(&item["name"]).to_owned(), text(&item["arguments"]).to_owned())).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
