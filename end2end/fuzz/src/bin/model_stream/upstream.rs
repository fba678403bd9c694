//! Events of each API, in any order and any number.

use capstan_fuzz::Dice;
use serde_json::{Value, json};

use crate::model::Api;

/// Mostly the tool whose arguments matter.
const NAMES: &[&str] =
    &["pay", "pay", "pay", "pay", "pay", "pay", "refund", "search", "", "ref", "und", " Refund"];
const ARGUMENTS: &[&str] =
    &[ALLOWED, ALLOWED, ALLOWED, r#"{"n":2}"#, "", r#"{"n":"#, "1}", "2}", r#"{"n":2,"n":1}"#];
const ALLOWED: &str = r#"{"n":1}"#;

pub fn events(api: Api, dice: &mut Dice) -> Vec<String> {
    // Each response item is repeated whole in several events, and has the same content in all.
    let items = [0, 1, 2].map(|index| response_item(dice, index));
    let mut events = dice.several(10, |dice| match api {
        Api::Chat => chat_chunk(dice),
        Api::Messages => message_event(dice),
        _ => response_event(dice, &items),
    });
    events.push(match api {
        Api::Chat => json!({ "choices": [], "usage": { "prompt_tokens": 30, "completion_tokens": 12 } }),
        Api::Messages => json!({ "type": "message_stop" }),
        _ => json!({ "type": "response.completed", "response": { "output": dice.several(3, |dice| dice.pick(&items)) } }),
    });
    events.iter().map(Value::to_string).chain(["[DONE]".to_owned()]).collect()
}

fn chat_chunk(dice: &mut Dice) -> Value {
    let function = |dice: &mut Dice| json!({ "name": dice.pick(NAMES), "arguments": dice.pick(ARGUMENTS) });
    let piece = |dice: &mut Dice| {
        let (index, id) = (dice.pick(&[Some(0), Some(1), Some(7), None]), dice.pick(&["", "a", "b"]));
        json!({ "index": index, "id": id, "function": function(dice) })
    };
    let choice = |dice: &mut Dice| {
        let delta = match dice.below(6) {
            0 => json!({ "content": "Zürich" }),
            1 => json!({ "function_call": function(dice) }),
            _ => json!({ "tool_calls": dice.several(2, piece) }),
        };
        let reason = dice.one_in(5).then_some("tool_calls");
        json!({ "index": dice.below(2), "delta": delta, "finish_reason": reason })
    };
    json!({ "id": "c1", "choices": dice.several(2, choice) })
}

fn message_event(dice: &mut Dice) -> Value {
    let block = |dice: &mut Dice| match dice.below(4) {
        0 => json!({ "type": "text", "text": "Zürich" }),
        n => json!({ "type": "tool_use", "id": "u", "name": dice.pick(NAMES), "input": { "n": n } }),
    };
    let index = dice.below(3);
    match dice.below(8) {
        0 | 1 => json!({ "type": "content_block_start", "index": index, "content_block": block(dice) }),
        2 | 3 => {
            let delta = json!({ "type": "input_json_delta", "partial_json": dice.pick(ARGUMENTS) });
            json!({ "type": "content_block_delta", "index": index, "delta": delta })
        }
        4 | 5 => json!({ "type": "content_block_stop", "index": index }),
        6 => json!({ "type": "message_start", "message": { "content": dice.several(2, block) } }),
        _ => {
            json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 9 } })
        }
    }
}

fn response_item(dice: &mut Dice, index: usize) -> Value {
    // Some servers give every call the same id.
    let id = format!("call{}", dice.pick(&[index, 0]));
    let kind = dice.pick(&["function_call", "mcp_approval_request", "message"]);
    json!({ "type": kind, "call_id": id, "name": dice.pick(NAMES), "arguments": dice.pick(ARGUMENTS) })
}

fn response_event(dice: &mut Dice, items: &[Value; 3]) -> Value {
    let index = dice.below(items.len());
    let mut item = items[index].clone();
    match dice.below(6) {
        0 | 1 => {
            item["arguments"] = json!("");
            json!({ "type": "response.output_item.added", "output_index": index, "item": item })
        }
        2 => {
            json!({ "type": "response.function_call_arguments.delta", "output_index": index, "delta": item["arguments"] })
        }
        3 | 4 => json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
        _ => json!({ "type": "response.in_progress", "response": { "output": [item] } }),
    }
}
