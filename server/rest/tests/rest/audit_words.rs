use reqwest::Method;
use serde_json::json;
use sqlx::PgPool;

use crate::app::{Org, refunds, text};
use crate::user::User;

const LIMITS: &str = "/api/agents/support/limits";

pub async fn latest_words(reader: &User) -> String {
    text(&reader.column("/api/audit", "words").await[0])
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_edit_reads_as_a_sentence(pool: PgPool) {
    let org = Org::start(pool).await;
    let budget =
        |limit| json!({ "budgets": [{ "id": "b", "window": "month", "unit": "dollars", "limit": limit }] });
    let gate = |limit| json!({ "gates": [{ "id": "g", "type": "ratelimit", "keyExpr": "$in.in.id", "limit": limit, "windowSeconds": 60 }] });
    let edits = [
        (
            LIMITS,
            json!({ "call_caps": [refunds(20, "block")] }),
            "set the cap on stripe/refund to 20 an hour, then stop",
        ),
        (
            LIMITS,
            json!({ "call_caps": [refunds(10, "block")] }),
            "lowered stripe/refund from 20 to 10 an hour",
        ),
        (
            LIMITS,
            json!({ "call_caps": [refunds(10, "ask")] }),
            "changed the cap on stripe/refund from “10 an hour, then stop” to “10 an hour, then ask a person”",
        ),
        (
            LIMITS,
            json!({ "call_caps": [], "rate_limit_rpm": 1200 }),
            "removed the cap on stripe/refund (10 an hour, then ask a person); set the rate to 1,200 a minute",
        ),
        (LIMITS, budget("250"), "set the budget to $250 a month"),
        (LIMITS, budget("300.5"), "raised the budget from $250 to $300.50 a month"),
        (LIMITS, gate(30), "set the gate g to 30 runs a minute by the key $in.in.id, then deny"),
        (LIMITS, gate(5), "lowered the gate g from 30 to 5 runs a minute"),
        (
            "/api/org/limits",
            json!({ "timezone": "Asia/Tokyo" }),
            "changed the time zone from “UTC” to “Asia/Tokyo”",
        ),
        (
            "/api/org/settings",
            json!({ "approval_ttl_seconds": 3599 }),
            "lowered the time that held calls wait from 1 h to 3,599 s",
        ),
        (
            "/api/quotas",
            json!({ "default": { "tokens_per_month": 5_000_000 } }),
            "set the default for tokens to 5M",
        ),
        (
            "/api/tenants/acme",
            json!({ "quota": { "qps": 5 } }),
            "added the tenant acme: set the override for requests to 5",
        ),
        (
            "/api/tenants/acme",
            json!({ "quota": { "qps": "unlimited" } }),
            "raised the override for requests from 5 to unlimited",
        ),
        (
            "/api/prices",
            json!({ "house": { "input": 1, "output": 2 } }),
            "set the price of house to $1 in, $2 out for 1M tokens",
        ),
        ("/api/agents/support", json!({ "tenants": ["acme"] }), "changed the tenants from “any” to “acme”"),
        (
            "/api/people/viewer@example.com",
            json!({ "role": "member" }),
            "changed the role from “viewer” to “member”",
        ),
    ];
    for (path, body, words) in edits {
        org.admin.put(path, body).await.ok();
        assert_eq!(latest_words(&org.admin).await, words);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn other_actions_have_their_words_too(pool: PgPool) {
    let org = Org::start(pool).await;
    let budgets = json!({ "budgets": [{ "id": "b", "window": "day", "unit": "tokens", "limit": 5000 }] });
    org.admin.put("/api/org/limits", budgets).await.ok();
    org.admin.put("/api/prices", json!({ "house": { "input": 1000, "output": 0 } })).await.ok();
    org.agent
        .post("/v1/usage", json!({ "id": "r1", "model": "house", "input_tokens": 900, "tenant_id": "acme" }))
        .await
        .ok();
    let denial = format!("{}/deny", org.hold("stripe/refund").await);
    let actions = [
        (
            denial.as_str(),
            json!({ "note": "Too\u{202e} much" }),
            "denied a call to stripe/refund: “Too\\u{202e} much”",
        ),
        (
            "/api/budgets/reset",
            json!({ "id": "b", "subject": "support" }),
            "reset the count from 900 tokens for support",
        ),
        ("/v1/status/quotas/acme/reset?dimension=cost", json!({}), "reset spend from $0.90"),
        (
            "/api/prices/reprice",
            json!({ "model": "house" }),
            "repriced the usage of house at $1,000 in, $0 out for 1M tokens",
        ),
        ("/api/agents/support/pause", json!({}), "paused support"),
        ("/api/tokens", json!({ "name": "CI" }), "created a personal token “CI”"),
        (
            "/api/people",
            json!({ "email": "new@example.com", "role": "viewer" }),
            "added new@example.com as viewer",
        ),
    ];
    for (path, body, words) in actions {
        org.admin.post(path, body).await.ok();
        assert_eq!(latest_words(&org.admin).await, words);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn filters_narrow_the_list(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.put(LIMITS, json!({ "rate_limit_rpm": 5 })).await.ok();
    org.admin.put("/api/tenants/acme", json!({})).await.ok();
    org.owner.act("/api/agents/support/pause").await.ok();

    for (filters, actions) in [
        ("action=limits", &["tenant.saved", "agent.limits_saved"][..]),
        ("action=agent&actor=Owner@example.com", &["agent.paused", "agent.limits_saved"]),
        ("action=agent.paused&from=2030-01-07&to=2030-01-07", &["agent.paused"]),
        ("search=ACM", &["tenant.saved"]),
        ("from=2030-01-08", &[]),
        ("to=2030-01-07T14:10:00Z", &[]),
    ] {
        assert_eq!(org.viewer.column(&format!("/api/audit?{filters}"), "action").await, actions, "{filters}");
    }
    org.viewer.get("/api/audit?action=limit").await.invalid(&["action INVALID"]);
    org.viewer.get("/api/audit?from=yesterday&format=csv").await.invalid(&["from INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_export_has_every_page_in_words(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/tenants/=1+1", json!({})).await.ok();
    for rpm in 1..=102 {
        org.owner.put(LIMITS, json!({ "rate_limit_rpm": rpm })).await.ok();
    }
    let export = async |user: &User| {
        user.request(Method::GET, "/api/audit?action=limits&format=csv")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };

    let (all, own) = (export(&org.viewer).await, export(&org.owner).await);
    assert_eq!((all.lines().count(), own.lines().count()), (104, 103));
    let newest = "raised the rate from 101 to 102 a minute,the rate: 101 a minute,the rate: 102 a minute";
    assert!(own.lines().nth(1).unwrap().ends_with(newest), "{own}");
    assert!(all.contains(",'=1+1,"), "{all}");
}
