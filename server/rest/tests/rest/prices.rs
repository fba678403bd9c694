use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::Org;
use crate::user::{Reply, column};

const IMPORT: &str = "/api/prices/import";

/// In the shape of LiteLLM's file.
const FILE: &str = r#"{
  "sample_spec": { "litellm_provider": "one of the providers", "input_cost_per_token": 0.0, "output_cost_per_token": 0.0 },
  "chat": { "litellm_provider": "north", "input_cost_per_token": 2.9999999999999997e-06, "output_cost_per_token": 1.5e-05,
            "cache_read_input_token_cost": 3e-07, "cache_creation_input_token_cost": 0.00000375,
            "input_cost_per_token_above_200k_tokens": 6e-06 },
  "chat-latest": { "alias_of": "chat" },
  "embed": { "litellm_provider": "north", "mode": "embedding", "input_cost_per_token": 1.2345678901234567e-13 },
  "free": { "litellm_provider": "south", "input_cost_per_token": 0.0, "output_cost_per_token": 0 },
  "half": { "litellm_provider": "south", "mode": "chat", "output_cost_per_token": 7.5e-06 },
  "long": { "litellm_provider": "south", "tiered_pricing": [
    { "input_cost_per_token": 5e-08, "output_cost_per_token": 4e-07, "range": [0, 256000.0] },
    { "input_cost_per_token": 2.5e-07, "output_cost_per_token": 2e-06, "range": [256000.0, 1000000.0] }] },
  "paint": { "litellm_provider": "south", "output_cost_per_image": 0.04 },
  "rerank": { "litellm_provider": "south", "input_cost_per_token": 0.0, "output_cost_per_token": 0.0, "input_cost_per_query": 0.002 },
  "typo": { "litellm_provider": "south", "input_cost_per_token": "0,000003", "output_cost_per_token": 1e-06 }
}"#;

async fn price_of(org: &Org, model: &str) -> Value {
    org.owner.get("/api/prices").await.ok()[model].take()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_save_changes_only_the_models_it_names_and_audits_only_those(pool: PgPool) {
    let org = Org::start(pool).await;
    let built_in = org.owner.get("/api/prices").await.ok();
    let (removed, its_price) = built_in.as_object().unwrap().iter().next().unwrap();

    let price = json!({ "input": 2.5, "output": 10, "cache_read": "0.25", "cache_write": 3 });
    let saved = org.admin.put("/api/prices", json!({ "some-model": price, removed: null })).await.ok();
    let price = json!({ "input": "2.5", "output": "10", "cache_read": "0.25", "cache_write": "3" });
    assert_eq!((&saved["some-model"], saved.get(removed)), (&price, None));
    assert_eq!(saved.as_object().unwrap().len(), built_in.as_object().unwrap().len());
    let entry = org.admin.get("/api/audit").await.ok()["items"][0].take();
    assert_eq!(
        (&entry["before"], &entry["after"]),
        (&json!({ removed: its_price }), &json!({ "some-model": price }))
    );

    let reply = org.admin.put("/api/prices", json!({ "m": { "input": -1, "ouput": 1 } })).await;
    reply.invalid(&["m.input INVALID", "m.output REQUIRED", "m.ouput UNKNOWN_FIELD"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_model_is_listed_as_unpriced_until_it_has_a_price(pool: PgPool) {
    let org = Org::start(pool).await;
    org.agent.post("/v1/usage", json!({ "id": "r1", "model": "new-model", "input_tokens": 10 })).await.ok();
    assert_eq!(org.viewer.column("/api/prices/unpriced", "model").await, ["new-model"]);
    org.admin.post("/api/prices/reprice", json!({ "model": "new-model" })).await.invalid(&["model INVALID"]);

    org.admin.put("/api/prices", json!({ "new-model": { "input": 1, "output": 2 } })).await.ok();
    assert!(org.viewer.column("/api/prices/unpriced", "model").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_preview_says_what_an_import_would_do_and_saves_nothing(pool: PgPool) {
    let org = Org::start(pool).await;
    let own = json!({ "chat": { "input": 1, "output": 1 }, "free": { "input": 0, "output": 0 } });
    let before = org.admin.put("/api/prices", own).await.ok();

    let preview = org.admin.post(IMPORT, FILE).await.ok();
    assert_eq!(column(&preview["added"], "model"), ["chat-latest", "embed", "long"]);
    assert_eq!(column(&preview["changed"], "model"), ["chat"]);
    assert_eq!(column(&preview["skipped"], "model"), ["half", "paint", "rerank", "typo"]);
    assert_eq!(
        (&preview["unchanged"], &preview["tiered"]),
        (&json!(1), &json!(["chat", "chat-latest", "long"]))
    );
    assert_eq!(
        preview["providers"],
        json!([{ "provider": "north", "models": 3 }, { "provider": "south", "models": 2 }])
    );
    assert_eq!(org.admin.get("/api/prices").await.ok(), before);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_import_takes_the_chosen_providers_exactly_and_without_float_noise(pool: PgPool) {
    let org = Org::start(pool).await;
    let previewed = org.admin.with("if-match", org.admin.post(IMPORT, FILE).await.header("etag"));
    previewed.post(&format!("{IMPORT}?providers=North&apply=true"), FILE).await.ok();

    let chat = json!({ "input": "3", "output": "15", "cache_read": "0.3", "cache_write": "3.75" });
    assert_eq!((price_of(&org, "chat").await, price_of(&org, "chat-latest").await), (chat.clone(), chat));
    assert_eq!(price_of(&org, "embed").await["input"], "0.000000123");
    assert_eq!(price_of(&org, "long").await, Value::Null);
    assert_eq!(org.admin.column("/api/audit", "action").await[0], "prices.imported");
    previewed.post(&format!("{IMPORT}?apply=true"), FILE).await.refused(412, "STALE_VERSION");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_file_reads_the_same_when_large_or_saved_by_windows(pool: PgPool) {
    let org = Org::start(pool).await;
    let expected = org.admin.post(IMPORT, FILE).await.ok();
    let marked = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let large = FILE.to_owned() + &" ".repeat(8 << 20);
    for file in [utf16, marked.into_bytes(), large.into_bytes()] {
        assert_eq!(Reply::to(org.admin.request(Method::POST, IMPORT).body(file)).await.ok(), expected);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn another_kind_of_file_or_a_misspelt_provider_is_refused(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.post(IMPORT, json!({ "chat": { "input": 3, "output": 15 } })).await.invalid(&[" INVALID"]);
    org.admin.post(IMPORT, &FILE[..200]).await.invalid(&[" INVALID_JSON"]);
    org.admin.post(&format!("{IMPORT}?providers=nroth"), FILE).await.invalid(&["providers INVALID"]);
}
