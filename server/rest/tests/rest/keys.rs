use chrono::TimeDelta;
use serde_json::json;
use sqlx::PgPool;

use crate::app::Org;

const KEYS: &str = "/api/agents/support/keys";

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_revoked_key_stops_working_on_every_node_at_once(pool: PgPool) {
    let org = Org::start(pool).await;
    let other_node = org.app.another_node().await;
    let key = org.owner.act(KEYS).await.ok();
    let elsewhere = other_node.anonymous.bearing(&key["key"]);
    elsewhere.call("search").await.ok();

    org.owner.delete(&format!("/api/keys/{}", key["id"].as_str().unwrap())).await.ok();
    elsewhere.call("search").await.refused(401, "UNAUTHENTICATED");
    assert_eq!(org.owner.column(KEYS, "status").await, ["revoked", "active"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_key_can_expire(pool: PgPool) {
    let org = Org::start(pool).await;
    let key = org.key("support", json!({ "expires_at": "2030-01-07T15:10:00Z" })).await;
    key.call("search").await.ok();

    org.app.clock.advance(TimeDelta::hours(1));
    key.call("search").await.refused(401, "UNAUTHENTICATED");
    assert_eq!(org.owner.column(KEYS, "status").await, ["expired", "active"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_members_key_names_that_member_or_nobody(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.post(KEYS, json!({ "person": "Owner@example.com" })).await.ok();
    org.owner.post(KEYS, json!({ "person": "admin@example.com" })).await.refused(403, "FORBIDDEN");
    org.admin.post(KEYS, json!({ "person": "viewer@example.com" })).await.ok();

    assert_eq!(
        org.owner.column(KEYS, "person").await,
        [json!("viewer@example.com"), json!("owner@example.com"), json!(null)]
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_admin_can_require_that_keys_name_a_person(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/agents/support", json!({ "require_person": true })).await.ok();

    org.owner.act(KEYS).await.invalid(&["person REQUIRED"]);
    org.agent.call("search").await.refused(403, "PERSON_REQUIRED");
    org.key("support", json!({ "person": "owner@example.com" })).await.call("search").await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_key_bound_to_a_tenant_acts_for_it_alone(pool: PgPool) {
    let org = Org::start(pool).await;
    let key = org.key("support", json!({ "tenant": "acme" })).await;

    key.with("x-tenant-id", "globex").call("search").await.refused(403, "TENANT_MISMATCH");
    key.authorize(json!({ "tool": "search", "tenant_id": "globex" })).await.refused(403, "TENANT_MISMATCH");
    key.authorize(json!({ "tool": "bound", "hold": "Look." })).await.refused(403, "HELD");
    org.agent.with("x-tenant-id", "globex").authorize(json!({ "tool": "named", "hold": "Look." })).await;
    org.hold("unnamed").await;
    assert_eq!(
        org.owner.column("/api/approvals?status=pending", "tenant").await,
        ["acme", "globex", "default"]
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_key_is_not_created(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/agents/support", json!({ "tenants": ["acme"] })).await.ok();
    let form = json!({ "name": 7, "person": "stranger@example.com", "tenant": "globex", "expires_at": "2020-01-01T00:00:00Z" });

    let errors = ["name INVALID", "person UNKNOWN_PERSON", "tenant TENANT_MISMATCH", "expires_at INVALID"];
    org.admin.post(KEYS, form).await.invalid(&errors);
    assert_eq!(org.admin.column(KEYS, "name").await, ["Production"]);
}
