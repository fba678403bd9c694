//! Quotas, overrides, and the status routes.

use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, text};
use crate::user::{Reply, User, column};

const STATUS: &str = "/v1/status/quotas";

pub async fn with_quotas(pool: PgPool) -> Org {
    let org = Org::start(pool).await;
    let quotas = r#"{
        "enabled": true, "fail_open": true, "qps_window_seconds": 1.0, "monthly_window_seconds": 2592000,
        "dollars_per_1k_tokens": 0.5,
        "default": { "qps": 50, "tokens_per_month": 5000000, "dollars_per_month": 250.0, "storage_bytes": 10737418240 }
    }"#;
    org.admin.put("/api/quotas", quotas).await.ok();
    org.admin.put("/api/tenants/vip", json!({ "name": "VIP", "quota": { "qps": 500 } })).await.ok();
    org
}

pub async fn take(agent: &User, tenant: &str, kind: &str, amount: i64) -> Reply {
    agent.post("/v1/quotas/check", json!({ "tenant_id": tenant, "kind": kind, "amount": amount })).await
}

async fn dimensions(org: &Org, tenant: &str) -> Value {
    org.viewer.get(&format!("{STATUS}?tenant_id={tenant}")).await.ok()["dimensions"].take()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_override_replaces_one_field_and_status_names_each_unit(pool: PgPool) {
    let org = with_quotas(pool).await;
    let request =
        json!({ "model": "unlisted", "input_tokens": 1500, "max_output_tokens": 500, "tenant_id": "vip" });
    org.agent.authorize(request).await.ok();

    let expected = json!({
        "qps": { "unit": "requests", "used": 1, "limit": 500, "remaining": 499 },
        "tokens": { "unit": "tokens", "used": 2000, "limit": 5_000_000, "remaining": 4_998_000 },
        "cost": { "unit": "micro_dollars", "used": 1_000_000, "limit": 250_000_000, "remaining": 249_000_000 },
        "queries": { "unit": "queries", "used": 1, "limit": null, "remaining": null },
        "storage": { "unit": "bytes", "used": 0, "limit": 10_737_418_240_i64, "remaining": 10_737_418_240_i64 },
    });
    assert_eq!(dimensions(&org, "vip").await, expected);
    assert_eq!(dimensions(&org, "acme").await["qps"]["limit"], 50);
    let meters = org.viewer.get("/api/tenants/vip").await.ok()["meters"].take();
    assert_eq!(column(&meters, "overridden"), [true, false, false, false, false]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_check_past_a_quota_is_a_429_that_says_when_to_retry(pool: PgPool) {
    let org = with_quotas(pool).await;
    take(&org.agent, "acme", "qps", 50).await.ok();
    let throttled = take(&org.agent, "acme", "qps", 1).await;
    throttled.refused(429, "TENANT_RATE_LIMIT");
    org.app.clock.advance(TimeDelta::seconds(throttled.header("retry-after").parse().unwrap()));
    take(&org.agent, "acme", "qps", 1).await.ok();

    take(&org.agent, "acme", "cost_micro_dollars", 250_000_000).await.ok();
    let spent = take(&org.agent, "acme", "cost", 1).await;
    spent.refused(429, "TENANT_QUOTA_EXCEEDED");
    assert!(spent.header("retry-after").parse::<i64>().unwrap() > 60);
    assert_eq!(spent.header("x-should-retry"), "false");

    take(&org.agent, "acme", "storage_bytes", 4096).await.ok();
    take(&org.agent, "acme", "storage_bytes", -1024).await.ok();
    assert_eq!(dimensions(&org, "acme").await["storage"]["used"], 3072);
    take(&org.agent, "acme", "gpu_seconds", 1_000_000).await.ok();
    take(&org.agent, "acme", "tokens", -1).await.invalid(&["amount INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn status_is_for_the_tenant_in_the_query_else_the_header_else_the_key(pool: PgPool) {
    let org = with_quotas(pool).await;
    let bound = org.key("support", json!({ "tenant": "globex" })).await;
    let with_header = org.agent.with("x-tenant-id", "vip");
    for (user, query, tenant) in [
        (&with_header, "?tenant_id=acme", "acme"),
        (&with_header, "", "vip"),
        (&bound, "", "globex"),
        (&org.agent, "", "default"),
        (&org.admin, "", "default"),
    ] {
        assert_eq!(user.get(&format!("{STATUS}{query}")).await.ok()["tenant_id"], tenant);
    }
    bound.get(&format!("{STATUS}?tenant_id=acme")).await.refused(403, "TENANT_MISMATCH");
    take(&bound, "acme", "tokens", 1).await.refused(403, "TENANT_MISMATCH");
    take(&with_header, "acme", "tokens", 1).await.invalid(&["X-Tenant-Id CONFLICT"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_reset_clears_one_dimension_or_all_and_is_audited(pool: PgPool) {
    let org = with_quotas(pool).await;
    take(&org.agent, "acme", "tokens", 900).await.ok();
    take(&org.agent, "acme", "storage", 4096).await.ok();
    take(&org.agent, "acme", "qps", 3).await.ok();
    let reset = async |query| org.admin.act(&format!("{STATUS}/acme/reset{query}")).await;
    let used =
        |status: Value| ["qps", "tokens", "storage"].map(|name| status["dimensions"][name]["used"].clone());

    assert_eq!(used(reset("?dimension=qps").await.ok()), [0, 900, 4096]);
    assert_eq!(used(reset("").await.ok()), [0, 0, 0]);
    assert_eq!(org.admin.column("/api/audit", "before").await[0]["tokens"]["used"], 900);
    reset("?dimension=gpu").await.invalid(&["dimension INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn disabled_quotas_refuse_nothing_show_nothing_and_cannot_be_reset(pool: PgPool) {
    let org = with_quotas(pool).await;
    org.admin.put("/api/quotas", json!({ "enabled": false })).await.ok();
    take(&org.agent, "acme", "tokens", 6_000_000).await.ok();
    assert_eq!(dimensions(&org, "acme").await, json!({}));
    org.admin.act(&format!("{STATUS}/acme/reset")).await.refused(404, "QUOTAS_DISABLED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn status_answers_503_while_the_database_is_stuck(pool: PgPool) {
    let org = with_quotas(pool).await;
    let mut stuck = org.app.pool.begin().await.unwrap();
    sqlx::query("LOCK cells").execute(&mut *stuck).await.unwrap();
    org.agent.get(STATUS).await.refused(503, "STORE_UNAVAILABLE");
    stuck.rollback().await.unwrap();
    org.agent.get(STATUS).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn documents_go_back_as_they_came_and_a_stale_save_fails(pool: PgPool) {
    let org = with_quotas(pool).await;
    for (path, change) in [
        ("/api/quotas", json!({ "fail_open": false })),
        ("/api/tenants/vip", json!({ "name": "Very important" })),
        ("/api/prices", json!({ "chat": { "input": 1, "output": 2 } })),
    ] {
        let read = org.admin.get(path).await;
        let editor = org.admin.with("if-match", read.header("etag"));
        assert_eq!(editor.put(path, &read.body).await.ok(), read.body, "{path}");
        editor.put(path, &change).await.ok();
        editor.put(path, &read.body).await.refused(412, "STALE_VERSION");
    }
    let entry = org.admin.get("/api/audit").await.ok()["items"][1].take();
    assert_eq!(entry["before"], json!({ "name": "VIP", "quota": { "qps": 500 } }));
    assert_eq!(entry["after"], json!({ "name": "Very important", "quota": { "qps": 500 } }));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_list_gains_tenants_from_traffic_and_a_deleted_one_inherits_again(pool: PgPool) {
    let org = with_quotas(pool).await;
    take(&org.agent, "acme", "qps", 1).await.ok();
    assert_eq!(org.viewer.column("/api/tenants", "id").await, ["acme", "vip"]);
    assert_eq!(org.viewer.column("/api/tenants?overridden=true", "id").await, ["vip"]);

    org.admin.delete("/api/tenants/vip").await.ok();
    org.viewer.get("/api/tenants/vip").await.refused(404, "NOT_FOUND");
    assert_eq!(dimensions(&org, "vip").await["qps"]["limit"], 50);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_search_pages_through_ten_thousand_tenants(pool: PgPool) {
    let org = with_quotas(pool).await;
    let fill =
        "INSERT INTO tenants (id, name) SELECT 't' || n, 'Shop ' || n FROM generate_series(1, 10000) n";
    sqlx::query(fill).execute(&org.app.pool).await.unwrap();

    let search = "/api/tenants?search=SHOP%20999&limit=10";
    let first = org.viewer.get(search).await.ok();
    assert_eq!(column(&first["items"], "id")[..2], ["t999", "t9990"]);
    assert_eq!(
        org.viewer.column(&format!("{search}&cursor={}", text(&first["next"])), "id").await,
        ["t9999"]
    );
    assert!(org.viewer.column("/api/tenants?search=%25", "id").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn mistakes_in_quotas_and_tenants_are_named(pool: PgPool) {
    let org = with_quotas(pool).await;
    let reply = org.admin.put("/api/quotas", json!({ "enabled": "yes", "default": { "qsp": 5 } })).await;
    reply.invalid(&["enabled INVALID", "default.qsp UNKNOWN_FIELD"]);
    let reply = org.admin.put("/api/tenants/vip", json!({ "id": "other", "quota": { "qps": -1 } })).await;
    reply.invalid(&["id INVALID", "quota.qps INVALID"]);
    org.admin.put("/api/tenants/%20", json!({})).await.invalid(&["id INVALID"]);
    org.admin.get("/api/tenants?search=%00").await.invalid(&["search INVALID"]);
}
