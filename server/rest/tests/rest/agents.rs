use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_agent_is_not_created(pool: PgPool) {
    let org = Org::start(pool).await;
    let form = json!({ "id": "Not Plain", "owners": ["owner@example.com", "stranger@example.com", 7], "tenants": "acme" });
    let errors = ["id INVALID", "owners[1] UNKNOWN_PERSON", "owners[2] INVALID", "tenants INVALID"];
    org.admin.post("/api/agents", form).await.invalid(&errors);
    org.admin
        .post("/api/agents", json!({ "id": "support", "name": "Usurper" }))
        .await
        .refused(409, "ALREADY_EXISTS");

    assert_eq!(org.admin.column("/api/agents", "name").await, ["release", "Support assistant"]);
    org.admin.get("/api/agents/missing").await.refused(404, "NOT_FOUND");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn only_an_admin_changes_settings_and_absent_ones_stay(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.put("/api/agents/support", json!({ "tenants": null })).await.refused(403, "FORBIDDEN");

    let agent =
        org.admin.put("/api/agents/support", json!({ "owners": ["outsider@example.com"] })).await.ok();
    assert_eq!(agent["name"], "Support assistant");
    org.owner.get("/api/agents/support").await.refused(403, "FORBIDDEN");
    org.outsider.get("/api/agents/support").await.ok();

    org.admin.act("/api/people/outsider@example.com/deactivate").await.ok();
    assert_eq!(org.admin.put("/api/agents/support", &agent).await.ok(), agent);
    org.admin.put("/api/agents/release", &agent).await.invalid(&["id INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_admin_sets_the_tenants_that_an_agent_acts_for(pool: PgPool) {
    let org = Org::start(pool).await;
    let statuses_with = async |tenants: Value| {
        org.admin.put("/api/agents/support", json!({ "tenants": tenants })).await.ok();
        let mut statuses = Vec::new();
        for tenant in [json!("acme"), json!("globex"), Value::Null] {
            statuses.push(org.agent.authorize(json!({ "tool": "search", "tenant_id": tenant })).await.status);
        }
        statuses
    };

    assert_eq!(statuses_with(json!(["acme"])).await, [200, 403, 403]);
    assert_eq!(statuses_with(json!([])).await, [403, 403, 200]);
    assert_eq!(statuses_with(Value::Null).await, [200, 200, 200]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_paused_agent_gets_no_allow_not_even_an_approved_one(pool: PgPool) {
    let org = Org::start(pool).await;
    let approval = org.hold("stripe/refund").await;
    org.owner.act(&format!("{approval}/approve")).await.ok();
    let collect = || org.agent.authorize(json!({ "tool": "stripe/refund", "hold": "Looks risky." }));

    org.owner.act("/api/agents/support/pause").await.ok();
    org.agent.call("search").await.refused(403, "AGENT_PAUSED");
    org.agent.authorize(json!({ "model": "some-model" })).await.refused(403, "AGENT_PAUSED");
    collect().await.refused(403, "AGENT_PAUSED");

    org.owner.act("/api/agents/support/resume").await.ok();
    collect().await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_admins_pause_is_lifted_only_by_an_admin(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.act("/api/agents/support/pause").await.ok();
    org.admin.act("/api/agents/support/pause").await.ok();

    let agent = org.owner.act("/api/agents/support/pause").await.ok();
    assert_eq!(agent["paused"], json!({ "by": "admin@example.com", "by_admin": true }));
    assert_eq!(agent["can_resume"], false);
    org.owner.act("/api/agents/support/resume").await.refused(403, "FORBIDDEN");
    org.agent.call("search").await.refused(403, "AGENT_PAUSED");

    org.admin.act("/api/agents/support/resume").await.ok();
    org.agent.call("search").await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_list_finds_and_ranks_agents_with_their_traffic(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    let release = org.key("release", json!({})).await;
    for _ in 0..3 {
        org.agent.call("stripe/refund").await;
    }
    for _ in 0..4 {
        release.call("github/merge").await.ok();
    }

    assert_eq!(org.admin.column("/api/agents?search=ASSIST", "id").await, ["support"]);
    assert_eq!(org.admin.column("/api/agents?search=outsider@", "id").await, ["release"]);
    assert_eq!(org.admin.column("/api/agents?sort=busiest", "id").await, ["release", "support"]);
    let fullest = org.admin.get("/api/agents?sort=fullest&limit=1").await.ok();
    let row = &fullest["items"][0];
    assert_eq!([&row["id"], &row["fullest"]["id"]], ["support", "refunds"]);
    assert_eq!([&row["traffic"]["ran"][23], &row["traffic"]["stopped"][23]], [2, 1]);
    let rest = format!("/api/agents?sort=fullest&cursor={}", fullest["next"].as_str().unwrap());
    assert_eq!(org.admin.column(&rest, "id").await, ["release"]);

    assert_eq!(org.owner.get("/api/agents/support/activity").await.ok()["tools"], json!(["stripe/refund"]));
}
