use capstan_admin::SecretKey;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, text};
use crate::audit_words::latest_words;
use crate::receiver::{Receiver, SECRET_PATH};

const CHANNELS: &str = "/api/channels";

fn on_call() -> Value {
    json!({ "name": " On call ", "kind": "webhook", "url": format!(" https://example.com{SECRET_PATH} ") })
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_secret_is_shown_once_and_neither_it_nor_the_url_is_kept_in_the_clear(pool: PgPool) {
    let org = Org::start(pool.clone()).await;
    let added = org.admin.post(CHANNELS, on_call()).await.ok();
    let (path, secret) = (format!("{CHANNELS}/{}", text(&added["id"])), text(&added["secret"]));
    assert!(secret.starts_with("whsec_"));
    assert_eq!(latest_words(&org.admin).await, "added the channel On call at https://example.com");

    let listed = org.viewer.get(CHANNELS).await.ok()["items"][0].clone();
    assert_eq!(org.admin.put(&path, &listed).await.ok(), listed);
    let renewed = text(&org.admin.put(&path, json!({ "new_secret": true })).await.ok()["secret"]);
    assert_ne!(renewed, secret);
    assert_eq!(latest_words(&org.admin).await, "replaced the signing secret");
    org.admin.put(&path, json!({ "events": ["call.held", "call.held"] })).await.ok();
    assert!(latest_words(&org.admin).await.ends_with("to “Held calls”"));

    let stored = "SELECT concat(encode(sealed_url || sealed_secret, 'escape'), origin, (SELECT json_agg(audit) FROM audit))
                  FROM notice_channels";
    let seen = sqlx::query_scalar::<_, String>(stored).fetch_one(&pool).await.unwrap() + &listed.to_string();
    assert!(!seen.contains("whsec_") && !seen.contains(SECRET_PATH), "{seen}");

    org.admin.delete(&path).await.ok();
    assert_eq!(latest_words(&org.admin).await, "deleted the channel On call");
    org.admin.delete(&path).await.refused(404, "NOT_FOUND");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn bad_input_is_refused_field_by_field(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.post(CHANNELS, json!({})).await.invalid(&["name REQUIRED", "kind REQUIRED", "url REQUIRED"]);
    let bad = json!({ "name": " ", "kind": "slack", "url": "hooks", "events": ["rain"], "new_secret": true });
    let mistakes = ["name REQUIRED", "url INVALID", "events[0] INVALID", "new_secret INVALID"];
    org.admin.post(CHANNELS, bad).await.invalid(&mistakes);
    assert!(org.admin.column(CHANNELS, "id").await.is_empty());

    let path = format!("{CHANNELS}/{}", text(&org.admin.post(CHANNELS, on_call()).await.ok()["id"]));
    org.admin.post(CHANNELS, on_call()).await.refused(409, "ALREADY_EXISTS");
    org.admin
        .put(&path, json!({ "kind": "slack", "secret": "mine" }))
        .await
        .invalid(&["kind INVALID", "secret INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_test_is_tried_once_and_logged_without_the_receivers_reply(pool: PgPool) {
    let (org, receiver) = (Org::start(pool).await, Receiver::start().await);
    let test = receiver.join(&org, "webhook", json!([])).await + "/test";
    assert_eq!(org.admin.act(&test).await.ok()["status"], "delivered");
    receiver.answer(404, "");
    assert_eq!(org.admin.act(&test).await.ok()["status"], "failed");
    org.app.deliver_after(3600).await;
    assert_eq!(receiver.bodies().len(), 2);
    assert_eq!(
        org.admin.column("/api/deliveries", "outcome").await,
        ["It answered 404, so nothing there takes notices. Check the URL.", "It answered 200."]
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_with_another_secret_key_sends_nothing_and_says_why(pool: PgPool) {
    let (org, receiver) = (Org::start(pool).await, Receiver::start().await);
    receiver.join(&org, "slack", Value::Null).await;
    org.hold("deploy").await;
    org.app.node_with(SecretKey::generate()).await.deliver_after(0).await;
    assert!(text(&org.admin.column("/api/deliveries", "outcome").await[0]).contains("CAPSTAN_SECRET_KEY"));
    assert!(receiver.bodies().is_empty());
    org.app.deliver_after(5).await;
    assert_eq!(receiver.bodies().len(), 1);
}
