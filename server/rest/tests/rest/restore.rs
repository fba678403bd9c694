use serde_json::json;
use sqlx::PgPool;

use crate::app::{Org, refunds};
use crate::audit_words::latest_words;

const LIMITS: &str = "/api/agents/support/limits";

/// The route that restores one side of the newest entry.
async fn latest(org: &Org, side: &str) -> String {
    format!("/api/audit/{}/restore?to={side}", org.admin.column("/api/audit", "id").await[0])
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_owner_previews_a_restore_and_makes_it(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.put(LIMITS, json!({ "call_caps": [refunds(20, "block")] })).await.ok();
    org.owner.put(LIMITS, json!({ "call_caps": [refunds(0, "block")] })).await.ok();
    let restore = latest(&org, "before").await;
    let stale = org.owner.get(&restore).await.header("etag").to_owned();
    org.admin.put(LIMITS, json!({ "rate_limit_rpm": 7 })).await.ok();
    org.owner.with("if-match", &stale).act(&restore).await.refused(412, "STALE_VERSION");

    let preview = org.owner.get(&restore).await;
    assert_eq!(
        preview.body["changes"][0],
        json!({ "what": "the rate", "before": "7 a minute", "after": null })
    );
    assert_eq!(org.agent.call("stripe/refund").await.body["decision"], "block");
    org.owner.with("if-match", preview.header("etag")).act(&restore).await.ok();

    org.agent.call("stripe/refund").await.ok();
    assert_eq!(org.owner.column("/api/audit", "action").await[0], "agent.limits_restored");
    let words = "restored an earlier version: removed the rate (7 a minute); raised stripe/refund from 0 to 20 an hour";
    assert_eq!(latest_words(&org.owner).await, words);
    assert_eq!(org.owner.column("/api/audit", "restorable").await[0], json!(["before", "after"]));
    assert_eq!(org.viewer.column("/api/audit", "restorable").await[0], json!([]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_version_above_todays_ceiling_is_refused(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.put(LIMITS, json!({ "rate_limit_rpm": 100 })).await.ok();
    let restore = latest(&org, "after").await;
    org.owner.put(LIMITS, json!({ "rate_limit_rpm": 10 })).await.ok();
    org.admin.put("/api/org/limits", json!({ "rate_limit_rpm": 50 })).await.ok();

    assert_eq!(
        org.admin.act(&restore).await.refused(422, "INVALID_INPUT")["errors"][0]["field"],
        "rate_limit_rpm"
    );
    assert_eq!(org.owner.get(LIMITS).await.ok()["rate_limit_rpm"], 10);
    org.owner.act(&latest(&org, "before").await).await.refused(404, "NOT_FOUND");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_organizations_limits_and_quotas_are_restored(pool: PgPool) {
    let org = Org::start(pool).await;
    for (path, field, value, action) in [
        ("/api/org/limits", "call_caps", json!([refunds(3, "ask")]), "org.limits_restored"),
        ("/api/quotas", "default", json!({ "dollars_per_month": "2.5" }), "org.quotas_restored"),
    ] {
        let first = org.admin.get(path).await.ok()[field].take();
        org.admin.put(path, json!({ field: value })).await.ok();
        let (undo, redo) = (latest(&org, "before").await, latest(&org, "after").await);
        org.admin.act(&undo).await.ok();
        assert_eq!(org.admin.get(path).await.ok()[field], first);
        org.admin.act(&redo).await.ok();
        assert_eq!(org.admin.get(path).await.ok()[field], value);
        assert_eq!(org.admin.column("/api/audit", "action").await[0], action);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_removed_tenant_comes_back_with_its_overrides(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.act(&latest(&org, "after").await).await.refused(409, "NOT_RESTORABLE");
    org.admin.put("/api/tenants/acme", json!({ "quota": { "qps": 5 } })).await.ok();
    org.admin.delete("/api/tenants/acme").await.ok();

    org.admin.act(&latest(&org, "after").await).await.refused(409, "NOT_RESTORABLE");
    org.admin.act(&latest(&org, "before").await).await.ok();
    assert_eq!(org.admin.get("/api/tenants/acme").await.ok()["quota"], json!({ "qps": 5 }));
}
