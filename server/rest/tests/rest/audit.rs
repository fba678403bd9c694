use serde_json::json;
use sqlx::PgPool;

use crate::app::{Org, PASSWORD, text};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_change_leaves_an_entry(pool: PgPool) {
    let org = Org::start(pool).await;
    let admin = &org.admin;
    let earlier = admin.column("/api/audit", "id").await.len();

    admin.post("/api/people", json!({ "email": "new@example.com", "role": "viewer" })).await.ok();
    admin.put("/api/people/new@example.com", json!({ "role": "member" })).await.ok();
    let browser = org.app.browser("new@example.com").await;
    browser
        .put("/api/me/password", json!({ "current_password": PASSWORD, "new_password": "a longer password" }))
        .await
        .ok();
    let token = browser.act("/api/tokens").await.ok();
    browser.delete(&format!("/api/tokens/{}", text(&token["id"]))).await.ok();
    admin.post("/api/agents", json!({ "id": "billing" })).await.ok();
    admin.put("/api/agents/billing", json!({ "name": "Billing" })).await.ok();
    admin.put("/api/agents/billing/limits", json!({ "rate_limit_rpm": 5 })).await.ok();
    org.key("billing", json!({ "person": "new@example.com" })).await;
    admin.act("/api/agents/billing/pause").await.ok();
    admin.act("/api/agents/billing/resume").await.ok();
    admin.put("/api/org/limits", json!({ "rate_limit_rpm": 50 })).await.ok();
    admin.put("/api/org/settings", json!({ "approval_ttl_seconds": 60 })).await.ok();
    admin.act(&format!("{}/approve", org.hold("one").await)).await.ok();
    admin.act(&format!("{}/deny", org.hold("another").await)).await.ok();
    admin.delete(&format!("/api/keys/{}", org.key_id)).await.ok();
    admin.act("/api/people/new@example.com/deactivate").await.ok();
    admin.act("/api/people/new@example.com/reactivate").await.ok();

    let actions: Vec<_> =
        org.viewer.column("/api/audit", "action").await.iter().rev().skip(earlier).map(text).collect();
    let expected = "person.added person.changed person.link_made person.link_used person.password_changed \
        token.created token.revoked agent.created agent.changed agent.limits_saved key.created agent.paused \
        agent.resumed org.limits_saved org.settings_saved approval.approved approval.denied key.revoked \
        key.revoked person.deactivated person.reactivated";
    assert_eq!(actions.join(" "), expected);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_entry_says_who_and_when_with_before_and_after(pool: PgPool) {
    let org = Org::start(pool).await;
    for rpm in [300, 100, 100, -1] {
        org.owner.put("/api/agents/support/limits", json!({ "rate_limit_rpm": rpm })).await;
    }

    let entry = &org.owner.get("/api/audit").await.ok()["items"][0];
    assert_eq!(
        [&entry["actor"], &entry["at"], &entry["subject"]],
        ["owner@example.com", "2030-01-07T14:10:00Z", "support"]
    );
    assert_eq!([&entry["before"]["rate_limit_rpm"], &entry["after"]["rate_limit_rpm"]], [300, 100]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_change_whose_entry_cannot_be_written_does_not_happen(pool: PgPool) {
    let org = Org::start(pool).await;
    let approval = org.hold("stripe/refund").await;
    sqlx::query("ALTER TABLE audit ADD CHECK (false) NOT VALID").execute(&org.app.pool).await.unwrap();

    org.admin.put("/api/org/limits", json!({ "rate_limit_rpm": 0 })).await.refused(500, "INTERNAL");
    org.admin.act("/api/agents/support/pause").await.refused(500, "INTERNAL");
    org.admin.act(&format!("{approval}/approve")).await.refused(500, "INTERNAL");
    org.agent.call("search").await.ok();
    assert_eq!(org.admin.get(&approval).await.ok()["status"], "pending");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_calls_arguments_stay_out_of_the_audit(pool: PgPool) {
    let org = Org::start(pool).await;
    let call =
        json!({ "tool": "send_email", "arguments": { "to": "customer@example.com" }, "hold": "Look." });
    let path = crate::app::approval_path(org.agent.authorize(call).await.refused(403, "HELD"));
    org.owner.act(&format!("{path}/approve")).await.ok();

    let audit = org.viewer.get("/api/audit").await.ok().to_string();
    assert!(audit.contains("send_email") && !audit.contains("customer@example.com"));
}
