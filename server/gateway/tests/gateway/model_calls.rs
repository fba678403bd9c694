//! Tool calls in whole replies, and calls that are held for a person.

use serde_json::{Value, json};
use sqlx::PgPool;

use crate::model_samples::*;
use crate::model_world::{CHAT, MESSAGES, Models, RESPONSES};
use crate::world::PUBLIC_URL;

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_refused_chat_call_becomes_a_sentence_and_its_siblings_stay(pool: PgPool) {
    let models = Models::start(pool).await;
    let calls =
        [function("a", "refund", r#"{"n":1}"#), function("b", "refund", "{}"), function("c", "look", "")];
    let custom = json!({ "id": "d", "type": "custom", "custom": { "name": "big_refund", "input": "all" } });
    let messages = [
        json!({ "content": "On it.", "tool_calls": calls }),
        json!({ "content": null, "tool_calls": [custom] }),
        json!({ "function_call": { "name": "refund", "arguments": "{}" } }),
    ];
    let reply = models.whole(CHAT, completion(&messages, "tool_calls")).await.ok();
    let [first, second, third] = [0, 1, 2].map(|index| &reply["choices"][index]);
    assert_eq!(first["message"]["tool_calls"], json!([calls[0], calls[2]]));
    assert!(text(&first["message"]["content"]).starts_with("On it.\n\nThe call to refund was not made."));
    assert_eq!(first["finish_reason"], "tool_calls");
    for (choice, tool) in [(second, "big_refund"), (third, "refund")] {
        assert_refuses(text(&choice["message"]["content"]), tool);
        assert_eq!(
            (choice["message"].as_object().unwrap().len(), &choice["finish_reason"]),
            (1, &json!("stop"))
        );
    }
    assert_eq!(models.used("refunds").await, 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_message_has_its_sentences_first_and_stops_for_tools_only_with_a_call_left(pool: PgPool) {
    let models = Models::start(pool).await;
    let hosted = json!({ "type": "server_tool_use", "name": "refund", "input": {} });
    let blocks = [hosted, tool_use("refund", json!({ "n": 1 })), tool_use("refund", json!({ "n": 2 }))];
    let reply = models.whole(MESSAGES, message(&blocks)).await.ok();
    assert_eq!([&reply["content"][0], &reply["content"][2]], [&blocks[0], &blocks[1]]);
    assert_refuses(text(&reply["content"][1]["text"]), "refund");
    assert_eq!(reply["stop_reason"], "tool_use");
    assert_eq!(models.whole(MESSAGES, message(&blocks)).await.ok()["stop_reason"], "end_turn");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_response_item_that_the_client_would_run_is_decided(pool: PgPool) {
    let models = Models::start(pool).await;
    let cap = json!({ "id": "none", "target": "*", "window": "hour", "limit": 0, "action": "block" });
    models.set_limits(json!({ "call_caps": [cap] })).await;
    let (items, tools): (Vec<Value>, Vec<_>) = [
        (call_item("a", "refund", "{}"), Some("refund")),
        (
            json!({ "type": "function_call", "namespace": "mcp__stripe__", "name": "refund" }),
            Some("stripe/refund"),
        ),
        (json!({ "type": "custom_tool_call", "call_id": "b", "name": "sql", "input": "DROP" }), Some("sql")),
        (json!({ "type": "shell_call", "call_id": "c", "action": { "commands": ["ls"] } }), Some("shell")),
        (json!({ "type": "apply_patch_call", "call_id": "d", "operation": {} }), Some("apply_patch")),
        (json!({ "type": "computer_call", "call_id": "e", "action": {} }), Some("computer")),
        (json!({ "type": "mcp_approval_request", "server_label": "crm", "name": "wipe" }), Some("crm/wipe")),
        (
            json!({ "type": "shell_call", "call_id": "f", "environment": { "type": "container_reference" } }),
            None,
        ),
        (json!({ "type": "web_search_call", "id": "g" }), None),
    ]
    .into_iter()
    .unzip();
    let reply = models.whole(RESPONSES, response(&items)).await.ok();
    for (index, tool) in tools.into_iter().enumerate() {
        match tool {
            Some(tool) => assert_refuses(text(&reply["output"][index]["content"][0]["text"]), tool),
            None => assert_eq!(reply["output"][index], items[index]),
        }
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_that_cannot_be_read_is_refused_if_a_cap_could_match_it(pool: PgPool) {
    let models = Models::start(pool).await;
    let long = json!({ "text": "x".repeat(1 << 20) }).to_string();
    let calls = [
        function("a", "refund", "{\"n\":"),
        function("b", "refund", &long),
        function("c", "", "{}"),
        function("d", "look", "{"),
    ];
    let reply = models.whole(CHAT, completion(&[json!({ "tool_calls": calls })], "length")).await.ok();
    let message = &reply["choices"][0]["message"];
    assert_eq!(message["tool_calls"], json!([calls[3]]));
    for cause in ["not valid JSON", "over 1 MiB", "name could not be read"] {
        assert!(text(&message["content"]).contains(cause), "{}", message["content"]);
    }
    assert_eq!(models.used("refunds").await, 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_that_cannot_be_decided_is_refused(pool: PgPool) {
    let models = Models::start(pool).await;
    let feed = models.will_stream();
    let client = models.open(MESSAGES).await;
    models.admin.delete(&format!("/api/keys/{}", models.key_id)).await.ok();
    feed.events(&message_events(&[tool_use("refund", json!({}))]));
    let (blocks, reason) = message_outcome(&client.events().await);
    assert!(blocks[0].contains("Capstan could not decide it.") && reason == "end_turn", "{blocks:?}");
    assert_eq!(models.used("tokens").await, 42);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_approved_call_is_released_once_and_only_with_its_own_arguments(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "ask").await;
    models.set_settings(json!({ "gateway_wait_seconds": 0 })).await;
    let propose = async |amount: i64| {
        let reply = models.whole(MESSAGES, message(&[tool_use("refund", json!({ "amount": amount }))])).await;
        reply.ok()["content"][0].clone()
    };
    let (held, approval) = (propose(5).await, models.held().await);
    let (sentence, id) = (text(&held["text"]), approval.rsplit('/').next().unwrap());
    assert!(sentence.contains(PUBLIC_URL) && sentence.contains(id), "{sentence}");
    models.admin.post(&format!("{approval}/approve"), json!({})).await.ok();

    assert_refuses(text(&propose(500).await["text"]), "refund");
    assert_eq!(propose(5).await["type"], "tool_use");
    let again = propose(5).await;
    assert!(text(&again["text"]).contains(PUBLIC_URL) && !text(&again["text"]).contains(id), "{again}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_call_keeps_its_stream_alive_and_goes_on_when_approved(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "ask").await;
    let calls = vec![says("One moment."), begins(0, "refund"), continues(0, "{}")];
    models.will_stream().events(&[calls, chat_end("tool_calls")].concat());
    let mut client = models.open(CHAT).await;
    let so_far = client.until(": keep-alive").await;
    assert!(so_far.contains("One moment.") && !so_far.contains("refund"), "{so_far}");
    models.admin.post(&format!("{}/approve", models.held().await), json!({})).await.ok();
    assert_eq!(chat_outcome(&client.events().await, 0).1, ["call0 refund {}"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_held_calls_of_a_reply_share_one_wait(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "ask").await;
    models.set_settings(json!({ "gateway_wait_seconds": 1 })).await;
    let calls: Vec<_> = (0..15).map(|n| tool_use("refund", json!({ "n": n }))).collect();
    let began = std::time::Instant::now();
    assert_eq!(models.whole(MESSAGES, message(&calls)).await.ok()["stop_reason"], "end_turn");
    assert!((1..15).contains(&began.elapsed().as_secs()));
    assert_eq!(models.admin.column("/api/approvals?status=pending", "id").await.len(), 15);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_client_that_leaves_while_a_call_is_held_is_charged_and_can_collect_it_later(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "ask").await;
    let events = message_events(&[tool_use("refund", json!({}))]);
    models.will_stream().events(&events);
    let (client, approval) = (models.open(MESSAGES).await, models.held().await);
    drop(client);
    assert_eq!(models.used("tokens").await, 42);
    models.admin.post(&format!("{approval}/approve"), json!({})).await.ok();
    assert_eq!(models.streamed(MESSAGES, &events).await, events);
}
