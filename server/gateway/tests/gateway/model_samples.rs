//! Replies as the providers write them, and streams put together as their clients do.

use serde_json::{Value, json};

pub fn chat_usage(input: i64, output: i64) -> Value {
    json!({ "prompt_tokens": input, "completion_tokens": output })
}

pub fn completion(messages: &[Value], reason: &str) -> Value {
    let choice = |(index, message)| json!({ "index": index, "message": message, "finish_reason": reason });
    let choices: Vec<_> = messages.iter().enumerate().map(choice).collect();
    json!({ "id": "c1", "choices": choices, "usage": chat_usage(30, 12) })
}

pub fn function(id: &str, name: &str, arguments: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

pub fn chunk(choice: usize, delta: Value, reason: Option<&str>) -> Value {
    let choices = json!([{ "index": choice, "delta": delta, "finish_reason": reason }]);
    json!({ "id": "c1", "object": "chat.completion.chunk", "model": "m", "choices": choices })
}

pub fn says(text: &str) -> Value {
    chunk(0, json!({ "content": text }), None)
}

pub fn begins(index: usize, name: &str) -> Value {
    let mut call = function(&format!("call{index}"), name, "");
    call["index"] = json!(index);
    chunk(0, json!({ "tool_calls": [call] }), None)
}

pub fn continues(index: usize, arguments: &str) -> Value {
    chunk(0, json!({ "tool_calls": [{ "index": index, "function": { "arguments": arguments } }] }), None)
}

/// The last three events, with 42 tokens used.
pub fn chat_end(reason: &str) -> Vec<Value> {
    let usage = json!({ "id": "c1", "choices": [], "usage": chat_usage(30, 12) });
    vec![chunk(0, json!({}), Some(reason)), usage, json!("[DONE]")]
}

/// One choice: its text, its calls as "id name arguments", and why it finished.
pub fn chat_outcome(chunks: &[Value], index: usize) -> (String, Vec<String>, String) {
    let (mut content, mut calls, mut reason) = (String::new(), Vec::<[String; 3]>::new(), String::new());
    let choices = chunks.iter().filter_map(|chunk| chunk["choices"].as_array()).flatten();
    for choice in choices.filter(|choice| choice["index"] == index) {
        assert_eq!(reason, "", "the choice goes on after its end");
        content += text(&choice["delta"]["content"]);
        let legacy = choice["delta"].get("function_call").map(|call| json!({ "index": 0, "function": call }));
        for piece in choice["delta"]["tool_calls"].as_array().into_iter().flatten().chain(&legacy) {
            let place = piece["index"].as_u64().unwrap() as usize;
            if place == calls.len() {
                calls.push(Default::default());
            }
            let parts = [&piece["id"], &piece["function"]["name"], &piece["function"]["arguments"]];
            calls[place].iter_mut().zip(parts).for_each(|(so_far, part)| *so_far += text(part));
        }
        reason += text(&choice["finish_reason"]);
    }
    (content, calls.iter().map(|call| call.join(" ").trim().to_owned()).collect(), reason)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn tool_use(name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": format!("use_{name}"), "name": name, "input": input })
}

pub fn message(content: &[Value]) -> Value {
    let usage = json!({ "input_tokens": 30, "output_tokens": 12 });
    json!({ "id": "m1", "type": "message", "content": content, "stop_reason": "tool_use", "usage": usage })
}

/// A message's stream, with each call's input in two pieces and 42 tokens used.
pub fn message_events(content: &[Value]) -> Vec<Value> {
    let start = json!({ "id": "m1", "content": [], "usage": { "input_tokens": 30, "output_tokens": 1 } });
    let mut events = vec![json!({ "type": "message_start", "message": start })];
    for (index, block) in content.iter().enumerate() {
        let (mut empty, input) = (block.clone(), block["input"].to_string());
        let deltas = if block["type"] == "text" {
            empty["text"] = json!("");
            vec![json!({ "type": "text_delta", "text": block["text"] })]
        } else {
            empty["input"] = json!({});
            [&input[..1], &input[1..]]
                .map(|part| json!({ "type": "input_json_delta", "partial_json": part }))
                .into()
        };
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        events.extend(
            deltas
                .iter()
                .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let (delta, usage) = (json!({ "stop_reason": "tool_use" }), json!({ "output_tokens": 12 }));
    events.push(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events
}

/// Each block as its text or as "name input", and why the message stopped.
pub fn message_outcome(events: &[Value]) -> (Vec<String>, String) {
    let (mut blocks, mut reason) = (Vec::new(), String::new());
    for event in events {
        let (delta, index) = (&event["delta"], event["index"].as_u64().map(|index| index as usize));
        if event["type"] == "content_block_start" {
            assert_eq!(index, Some(blocks.len()));
            blocks.push(
                event["content_block"]["name"].as_str().map(|name| format!("{name} ")).unwrap_or_default(),
            );
        } else if event["type"] == "content_block_delta" {
            blocks[index.unwrap()].extend([text(&delta["text"]), text(&delta["partial_json"])]);
        }
        reason += text(&delta["stop_reason"]);
    }
    (blocks, reason)
}

pub fn call_item(id: &str, name: &str, arguments: &str) -> Value {
    json!({ "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments })
}

pub fn response(output: &[Value]) -> Value {
    json!({ "id": "r1", "output": output, "usage": { "input_tokens": 30, "output_tokens": 12 } })
}

/// A response's stream, with 42 tokens used.
pub fn response_events(output: &[Value]) -> Vec<Value> {
    let mut events =
        vec![json!({ "type": "response.created", "response": { "id": "r1", "output": [], "usage": null } })];
    for (index, item) in output.iter().enumerate() {
        let mut empty = item.clone();
        empty["arguments"] = json!("");
        events.extend([
            json!({ "type": "response.output_item.added", "output_index": index, "item": empty }),
            json!({ "type": "response.function_call_arguments.delta", "output_index": index, "delta": item["arguments"] }),
            json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
        ]);
    }
    events.push(json!({ "type": "response.completed", "response": response(output) }));
    events.iter_mut().enumerate().for_each(|(number, event)| event["sequence_number"] = json!(number));
    events
}

#[track_caller]
pub fn assert_refuses(sentence: &str, tool: &str) {
    assert!(sentence.contains(&format!("The call to {tool} was not made. ")), "{sentence}");
}
