//! Tool calls in streams.

use proptest::collection::vec;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::model_samples::*;
use crate::model_world::{CHAT, MESSAGES, Models, RESPONSES, wire};

fn interleaved_chat() -> Vec<Value> {
    let calls = vec![
        says("Très bien 👍"),
        begins(0, "refund"),
        begins(1, "refund"),
        begins(2, "look"),
        continues(1, r#"{"n":"#),
        continues(0, r#"{"n":"#),
        continues(2, r#"{"q":"é"}"#),
        continues(1, "2}"),
        continues(0, "1}"),
    ];
    [calls, chat_end("tool_calls")].concat()
}

fn three_blocks() -> Vec<Value> {
    let text = json!({ "type": "text", "text": "Très bien 👍" });
    message_events(&[text, tool_use("refund", json!({ "n": 1 })), tool_use("look", json!({ "q": "é" }))])
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn interleaved_chat_calls_are_decided_in_order_and_numbered_without_gaps(pool: PgPool) {
    let models = Models::start(pool).await;
    let events = models.streamed(CHAT, &interleaved_chat()).await;
    let (content, calls, reason) = chat_outcome(&events, 0);
    assert!(content.starts_with("Très bien 👍\n\nThe call to refund was not made."), "{content}");
    assert_eq!(calls, [r#"call0 refund {"n":1}"#, r#"call2 look {"q":"é"}"#]);
    assert_eq!(reason, "tool_calls");
    assert!(events.split_last().unwrap().1.iter().all(|chunk| chunk["object"] == "chat.completion.chunk"));
    assert_eq!(models.used("refunds").await, 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_chat_call_that_was_kept_back_keeps_the_providers_own_fields(pool: PgPool) {
    let models = Models::start(pool).await;
    let (mut call, mut end) = (begins(0, "refund"), chunk(0, json!({}), Some("tool_calls")));
    call["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = json!({ "signature": "abc" });
    (end["choices"][0]["native_reason"], end["usage"]) = (json!("CALL"), chat_usage(30, 12));
    let events = models.streamed(CHAT, &[call.clone(), end.clone()]).await;
    assert_eq!(events[1..], [call, end]);
    assert_eq!(models.used("tokens").await, 42);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_choice_has_its_own_calls_and_finish_reason(pool: PgPool) {
    let models = Models::start(pool).await;
    let legacy = |choice, call| chunk(choice, json!({ "function_call": call }), None);
    let events = [
        legacy(0, json!({ "name": "refund" })),
        legacy(1, json!({ "name": "refund", "arguments": "{" })),
        legacy(0, json!({ "arguments": "{}" })),
        chunk(1, json!({ "function_call": { "arguments": "}" } }), Some("function_call")),
        chunk(0, json!({}), Some("function_call")),
    ];
    let events = models.streamed(CHAT, &events).await;
    assert_eq!(chat_outcome(&events, 1), (String::new(), vec!["refund {}".into()], "function_call".into()));
    let (content, calls, reason) = chat_outcome(&events, 0);
    assert_refuses(&content, "refund");
    assert_eq!((calls.len(), &*reason), (0, "stop"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn odd_ways_to_stream_a_chat_call_do_not_get_past_a_cap(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "block").await;
    let pieces = |calls: Value| chunk(0, json!({ "tool_calls": calls }), None);
    let rest_of_name = pieces(json!([{ "index": 0, "function": { "name": "und" } }]));
    let no_indexes = pieces(json!([function("a", "look", "{}"), function("b", "refund", "{}")]));
    for (events, allowed) in [
        (
            [vec![begins(0, "ref"), rest_of_name.clone(), continues(0, "{}")], chat_end("tool_calls")]
                .concat(),
            0,
        ),
        ([vec![no_indexes], chat_end("stop")].concat(), 1),
        (vec![begins(0, "refund"), continues(0, "{}"), json!("[DONE]")], 0),
    ] {
        let (content, calls, _) = chat_outcome(&models.streamed(CHAT, &events).await, 0);
        assert_refuses(&content, "refund");
        assert_eq!(calls.len(), allowed);
    }
    let renamed = models.streamed(CHAT, &[begins(0, "ref"), continues(0, "{}"), rest_of_name]).await;
    assert_eq!(chat_outcome(&renamed, 0).1, ["call0 ref {}"]);
    assert!(text(&renamed.last().unwrap()["error"]["message"]).contains("name changed"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_that_no_cap_matches_streams_at_once_and_is_recorded(pool: PgPool) {
    let models = Models::start(pool).await;
    let chat = [
        vec![begins(0, "look"), continues(0, r#"{"early"#), continues(0, r#"":1}"#)],
        chat_end("tool_calls"),
    ];
    for (path, events, first_part) in [
        (CHAT, chat.concat(), 2),
        (MESSAGES, message_events(&[tool_use("look", json!({ "early": 1 }))]), 4),
        (RESPONSES, response_events(&[call_item("a", "look", r#"{"early":1}"#)]), 3),
    ] {
        let feed = models.will_stream();
        feed.events(&events[..first_part]);
        let mut client = models.open(path).await;
        client.until("early").await;
        feed.events(&events[first_part..]);
        let got = client.events().await;
        if path == CHAT {
            assert_eq!(chat_outcome(&got, 0).1, [r#"call0 look {"early":1}"#]);
        } else {
            assert_eq!(got, events);
        }
    }
    let tools = models.admin.column("/api/calls?agent=support", "tool").await;
    assert_eq!(tools.iter().filter(|tool| *tool == "look").count(), 3, "{tools:?}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_pause_in_the_middle_of_a_streaming_call_ends_the_stream_in_an_error(pool: PgPool) {
    let (models, events) = (Models::start(pool).await, message_events(&[tool_use("look", json!({}))]));
    let feed = models.will_stream();
    feed.events(&events[..3]);
    let mut client = models.open(MESSAGES).await;
    client.until("partial_json").await;
    models.admin.act("/api/agents/support/pause").await.ok();
    feed.events(&events[3..]);
    let got = client.events().await;
    assert!(got.iter().all(|event| event["type"] != "content_block_stop"));
    assert_eq!(got.last().unwrap()["error"]["code"], "CALL_REFUSED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_refused_block_becomes_text_in_its_place(pool: PgPool) {
    let models = Models::start(pool).await;
    assert_eq!(models.streamed(MESSAGES, &three_blocks()).await, three_blocks());
    let (blocks, reason) = message_outcome(&models.streamed(MESSAGES, &three_blocks()).await);
    assert_eq!([&blocks[0], &blocks[2], &reason], ["Très bien 👍", r#"look {"q":"é"}"#, "tool_use"]);
    assert_refuses(&blocks[1], "refund");

    let mut never_stopped = message_events(&[tool_use("refund", json!({}))]);
    never_stopped.remove(4);
    let (blocks, reason) = message_outcome(&models.streamed(MESSAGES, &never_stopped).await);
    assert!(blocks[0].contains("ended before the call did") && reason == "end_turn", "{blocks:?}");

    let resumed = json!({ "type": "message_start", "message": message(&[tool_use("refund", json!({}))]) });
    let got = models.streamed(MESSAGES, &[resumed, json!({ "type": "message_stop" })]).await;
    assert_refuses(text(&got[0]["message"]["content"][0]["text"]), "refund");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_responses_call_is_decided_once_though_the_last_event_repeats_it(pool: PgPool) {
    let models = Models::start(pool).await;
    let items = [
        call_item("a", "refund", "{}"),
        call_item("b", "refund", r#"{"secret":1}"#),
        call_item("c", "look", "{}"),
    ];
    let events = models.streamed(RESPONSES, &response_events(&items)).await;
    let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
    let (indexes, output): (Vec<_>, Vec<_>) =
        done.map(|event| (&event["output_index"], &event["item"])).unzip();
    assert_eq!(json!(indexes), json!([0, 1, 2]));
    assert_eq!([output[0], output[2]], [&items[0], &items[2]]);
    assert_refuses(text(&output[1]["content"][0]["text"]), "refund");
    assert_eq!(events.last().unwrap()["response"]["output"], json!(output));
    assert!(events.iter().enumerate().all(|(number, event)| event["sequence_number"] == number));
    assert!(!json!(events).to_string().contains("secret"));
    assert_eq!(models.used("refunds").await, 1);

    // With the call's end missing, and with the call in the last event alone.
    let whole = response_events(&items[1..2]);
    for count in [3, 1] {
        let events = models.streamed(RESPONSES, &[&whole[..count], &whole[4..]].concat()).await;
        assert_refuses(
            text(&events.last().unwrap()["response"]["output"][0]["content"][0]["text"]),
            "refund",
        );
        assert!(!json!(events).to_string().contains("secret"));
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_decision_does_not_cover_other_arguments_under_the_same_id(pool: PgPool) {
    let models = Models::start(pool).await;
    for (limit, repeated, kind) in
        [(1, r#"{ "order": 1 }"#, "function_call"), (2, r#"{"order":2}"#, "message")]
    {
        models.cap_refunds(limit, "block").await;
        let mut events = response_events(&[call_item("a", "refund", r#"{"order":1}"#)]);
        events.last_mut().unwrap()["response"]["output"][0]["arguments"] = json!(repeated);
        let events = models.streamed(RESPONSES, &events).await;
        assert_eq!(events.last().unwrap()["response"]["output"][0]["type"], kind);
        assert_eq!(models.used("refunds").await, limit);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn streams_parse_the_same_however_their_bytes_are_split(pool: PgPool) {
    let (models, mut runner) = (Models::start(pool).await, TestRunner::deterministic());
    models.cap_refunds(0, "block").await;
    let response = response_events(&[call_item("a", "look", r#"{"q":"é👍"}"#)]);
    let mut replies = 0;
    for (path, events) in [(CHAT, interleaved_chat()), (MESSAGES, three_blocks()), (RESPONSES, response)] {
        let expected = models.streamed(path, &events).await;
        replies += 1;
        for (line_end, longest) in
            ["\n", "\r\n", "\r"].into_iter().flat_map(|end| [1_usize, 7, 300].map(|most| (end, most)))
        {
            let text = format!("\u{feff}: a comment\n\n{}", wire(&events)).replace('\n', line_end);
            let lengths = vec(1..=longest, 64).new_tree(&mut runner).unwrap().current();
            let (feed, mut rest) = (models.will_stream(), bytes::Bytes::from(text));
            for length in lengths.iter().cycle() {
                feed.bytes(rest.split_to(rest.len().min(*length)));
                if rest.is_empty() {
                    break;
                }
            }
            assert_eq!(models.open(path).await.events().await, expected, "{line_end:?} {lengths:?}");
            replies += 1;
        }
    }
    assert_eq!(models.used("tokens").await, replies * 42);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_chat_call_keeps_the_unknown_fields_of_its_function(pool: PgPool) {
    let models = Models::start(pool).await;
    for name in ["refund", "look"] {
        let piece =
            |function| chunk(0, json!({ "tool_calls": [{ "index": 0, "function": function }] }), None);
        let pieces = vec![
            piece(json!({ "name": name, "arguments": "{", "early": 1, "Name": "other" })),
            piece(json!({ "arguments": "}", "early": 1, "late": 2 })),
        ];
        let chunks = models.streamed(CHAT, &[pieces, chat_end("tool_calls")].concat()).await;
        let values = |key: &str| -> Vec<_> {
            let calls = chunks.iter().map(|chunk| &chunk["choices"][0]["delta"]["tool_calls"][0]);
            calls.filter_map(|call| call["function"].get(key)).collect()
        };
        assert_eq!(json!(["early", "late", "Name"].map(values)), json!([[1], [2], []]));
        assert_eq!(chat_outcome(&chunks, 0).1, [format!("{name} {{}}")]);
    }
}
