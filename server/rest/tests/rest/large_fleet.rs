use capstan_admin::Actor;
use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};

/// Too many agents to read whole for every page.
async fn large_fleet(pool: PgPool) -> Org {
    let org = Org::start(pool).await;
    for number in 0..60 {
        org.admin.post("/api/agents", json!({ "id": format!("agent-{number:02}") })).await.ok();
    }
    org
}

async fn first_by(org: &Org, order: &str) -> Value {
    org.admin.get(&format!("/api/agents?sort={order}&limit=1")).await.ok()["items"][0].take()
}

async fn near_full(org: &Org, actor: &Actor) -> Vec<(String, i64)> {
    let holders = org.app.admin.near_full(actor).await.unwrap();
    holders.into_iter().map(|holder| (holder.agent_id.unwrap().to_string(), holder.meter.used)).collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn its_order_follows_the_last_survey_and_its_counts_are_the_present_ones(pool: PgPool) {
    let org = large_fleet(pool).await;
    org.set_org_caps(&[refunds(10, "block")]).await;
    let release = org.key("release", json!({ "name": "Runner" })).await;
    org.agent.call("stripe/refund").await.ok();
    assert_eq!(first_by(&org, "fullest").await["id"], "support");

    org.agent.call("stripe/refund").await.ok();
    for _ in 0..3 {
        release.call("stripe/refund").await.ok();
    }
    let first = first_by(&org, "fullest").await;
    assert_eq!((&first["id"], &first["fullest"]["used"]), (&json!("support"), &json!(2)));
    assert_eq!(near_full(&org, &Actor::operator()).await, [("support".into(), 2)]);

    org.app.admin.refresh_survey().await.unwrap();
    assert_eq!(first_by(&org, "fullest").await["id"], "release");
    assert_eq!(first_by(&org, "busiest").await["id"], "release");
    assert_eq!(near_full(&org, &Actor::operator()).await, [("release".into(), 3), ("support".into(), 2)]);
    let owner = org.app.admin.actor_for(&Actor::operator(), "owner@example.com").await.unwrap();
    assert_eq!(near_full(&org, &owner).await, [("support".into(), 2)]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_reader_who_finds_the_survey_old_takes_another_and_sees_the_leading_conversation_and_key(
    pool: PgPool,
) {
    let org = large_fleet(pool).await;
    let cap = json!({ "id": "emails", "target": "send_email", "window": "conversation", "limit": 5, "action": "block" });
    org.admin.put("/api/org/limits", json!({ "call_caps": [cap], "rate_limit_rpm_per_key": 100 })).await.ok();
    org.app.admin.refresh_survey().await.unwrap();
    org.app.clock.advance(TimeDelta::seconds(31));
    let email = async |session| {
        org.agent.authorize(json!({ "tool": "send_email", "session_id": session })).await.ok()
    };
    for session in ["short", "long", "long"] {
        email(session).await;
    }
    assert_eq!(first_by(&org, "fullest").await["fullest"]["subject"], "long");

    email("long").await;
    let activity = org.app.admin.org_activity(&Actor::operator()).await.unwrap();
    let leaders: Vec<_> = activity.limits.iter().map(|limit| limit.fullest[0].meter.used).collect();
    assert_eq!(leaders, [3, 4]);
    assert_eq!(activity.tools, ["send_email"]);
}
