//! Conversations that come back to the provider with a refusal in them.

use axum::Json;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::model_samples::*;
use crate::model_world::{MESSAGES, Models, RESPONSES};

/// What the provider gets of `body`.
async fn forwarded(models: &Models, path: &str, body: &str) -> String {
    models.will_answer(Json(response(&[])));
    models.agent.post(path, body).await.ok();
    models.last_body()
}

async fn forwarded_list(models: &Models, path: &str, key: &str, list: &Value) -> Value {
    let body = forwarded(models, path, &json!({ "model": "m", key: list }).to_string()).await;
    serde_json::from_str::<Value>(&body).unwrap()[key].take()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_sentence_streamed_after_a_call_goes_back_ahead_of_it(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "block").await;
    let look = tool_use("look", json!({}));
    let calls = [look.clone(), tool_use("refund", json!({})), tool_use("", json!({}))];
    let (blocks, _) = message_outcome(&models.streamed(MESSAGES, &message_events(&calls)).await);
    let [own, first, second] =
        ["On it.", &blocks[1], &blocks[2]].map(|text| json!({ "type": "text", "text": text }));
    let turns =
        |content| json!([{ "role": "user", "content": "Hi" }, { "role": "assistant", "content": content }]);
    let (sent, mended) = (turns(json!([own, look, first, second])), turns(json!([own, first, second, look])));
    for path in [MESSAGES, &format!("{MESSAGES}/count_tokens")] {
        assert_eq!(forwarded_list(&models, path, "messages", &sent).await, mended);
    }
    for in_order in [mended, turns(json!([first, look, own]))] {
        let body = format!(r#"{{ "model": "m", "messages": {in_order:#} }}"#);
        assert_eq!(forwarded(&models, MESSAGES, &body).await, body);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_sentence_goes_back_without_its_id_or_the_reasoning_of_its_call(pool: PgPool) {
    let models = Models::start(pool).await;
    models.cap_refunds(0, "block").await;
    let [lost, kept] = ["rs_1", "rs_2"].map(|id| json!({ "type": "reasoning", "id": id, "summary": [] }));
    let [sibling, later] = ["b", "c"].map(|id| call_item(id, "look", "{}"));
    let output = [lost, call_item("a", "refund", "{}"), sibling.clone(), kept.clone(), later.clone()];
    let sent = models.whole(RESPONSES, response(&output)).await.ok()["output"].clone();
    let mut mended = json!([sent[1], sibling, kept, later]);
    for place in [0, 1] {
        mended[place].as_object_mut().unwrap().remove("id").unwrap();
    }
    for route in ["", "/compact", "/input_tokens"] {
        assert_eq!(forwarded_list(&models, &format!("{RESPONSES}{route}"), "input", &sent).await, mended);
    }
    let references = json!([0, 1].map(|place| json!({ "type": "item_reference", "id": sent[place]["id"] })));
    assert_eq!(
        forwarded_list(&models, RESPONSES, "input", &references).await,
        json!([{ "role": "assistant", "content": "A tool call was not made." }])
    );
    let body =
        format!(r#"{{ "model": "m", "input": [ {{ "role": "user", "content": {} }} ] }}"#, sent[1]["id"]);
    assert_eq!(forwarded(&models, RESPONSES, &body).await, body);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_compaction_is_charged_and_the_calls_that_it_repeats_are_not_decided(pool: PgPool) {
    let models = Models::start(pool).await;
    let compacted = response(&[call_item("a", "refund", "{}"), call_item("b", "refund", "{}")]);
    assert_eq!(models.whole(&format!("{RESPONSES}/compact"), compacted.clone()).await.ok(), compacted);
    assert_eq!(models.used("tokens").await, 42);
    assert_eq!(models.used("refunds").await, 0);
}
