use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};
use crate::user::column;

const ORG: &str = "/api/org/limits";
const AGENT: &str = "/api/agents/support/limits";

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_documented_bodies_work_as_written(pool: PgPool) {
    let org = Org::start(pool).await;
    let caps = r#"{ "call_caps": [{ "id": "refunds", "target": "stripe/refund",
                                   "window": "hour", "limit": 20, "action": "block" }] }"#;
    let rates = r#"{ "rate_limit_rpm": 600, "rate_limit_rpm_per_key": 120, "rate_limit_rpm_per_user": 60 }"#;
    org.owner.put(AGENT, caps).await.ok();
    org.admin.put(ORG, caps).await.ok();
    org.admin.put(ORG, rates).await.ok();
    org.agent.call("stripe/refund").await.ok();

    let effective = &org.owner.get(AGENT).await.ok()["effective"];
    assert_eq!(column(effective, "id")[..3], ["refunds", "refunds", "rate_limit_rpm"]);
    assert_eq!(column(effective, "source")[..3], ["org", "agent", "org"]);
    assert_eq!(column(effective, "limit")[..3], [20, 20, 600]);
    assert_eq!(column(effective, "used")[..3], [1, 1, 1]);
    assert_eq!(effective[0]["resets_at"], "2030-01-07T15:00:00Z");

    let left = org.admin.put(ORG, r#"{ "call_caps": null, "rate_limit_rpm_per_key": null }"#).await.ok();
    assert_eq!(
        [&left["call_caps"], &left["rate_limit_rpm_per_key"], &left["rate_limit_rpm"]],
        [&json!([]), &Value::Null, &json!(600)]
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn what_was_read_can_be_saved_back(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.put(AGENT, json!({ "call_caps": [refunds(9, "block")] })).await.ok();
    org.set_org_caps(&[refunds(5, "block")]).await;

    for path in [ORG, AGENT] {
        let read = org.admin.get(path).await.ok();
        assert_eq!(org.admin.put(path, &read).await.ok(), read);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_save_over_somebody_elses_change_is_refused(pool: PgPool) {
    let org = Org::start(pool).await;
    for path in [ORG, AGENT] {
        let etag = org.admin.get(path).await.header("etag").to_owned();
        let editor = org.admin.with("if-match", &etag);
        let saved = editor.put(path, json!({ "rate_limit_rpm": 50 })).await;
        assert_ne!(saved.header("etag"), etag);

        editor.put(path, json!({ "rate_limit_rpm": 40 })).await.refused(412, "STALE_VERSION");
        org.admin.with("if-match", "nonsense").put(path, json!({})).await.refused(412, "STALE_VERSION");
        let read = org.admin.get(path).await;
        assert_eq!((read.header("etag"), &read.body["rate_limit_rpm"]), (saved.header("etag"), &json!(50)));
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn saves_of_different_fields_at_once_are_both_kept(pool: PgPool) {
    let org = Org::start(pool).await;
    let saves = ["rate_limit_rpm", "rate_limit_rpm_per_key", "rate_limit_rpm_per_user"];
    futures::future::join_all(saves.map(|field| org.admin.put(ORG, json!({ field: 7 })))).await;

    let limits = org.admin.get(ORG).await.ok();
    assert_eq!(saves.map(|field| &limits[field]), [7, 7, 7]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_agent_can_only_lower_even_when_an_admin_saves(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put(ORG, json!({ "call_caps": [refunds(20, "block")], "rate_limit_rpm": 600 })).await.ok();

    for editor in [&org.owner, &org.admin] {
        editor.put(AGENT, json!({ "call_caps": [refunds(21, "ask")], "rate_limit_rpm": 601 })).await.invalid(
            &[
                "call_caps[0].limit ABOVE_ORG_LIMIT",
                "call_caps[0].action ASK_WHERE_ORG_BLOCKS",
                "rate_limit_rpm ABOVE_ORG_LIMIT",
            ],
        );
    }
    assert_eq!(org.owner.get(AGENT).await.ok()["call_caps"], json!([]));
    org.owner.put(AGENT, json!({ "call_caps": [refunds(20, "block")], "rate_limit_rpm": 600 })).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_cap_that_can_never_be_reached_is_saved_with_a_warning(pool: PgPool) {
    let org = Org::start(pool).await;
    let mut daily = refunds(100, "block");
    daily["window"] = "day".into();
    org.set_org_caps(&[daily]).await;

    let saved = org.owner.put(AGENT, json!({ "call_caps": [refunds(500, "block")] })).await.ok();
    assert_eq!(column(&saved["warnings"], "code"), ["UNREACHABLE"]);
    assert_eq!(saved["superseded"], json!([]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn going_beneath_an_agents_limit_names_the_agent_and_blocks_no_later_save(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.put(AGENT, json!({ "call_caps": [refunds(10, "block")] })).await.ok();

    let saved = org.set_org_caps(&[refunds(5, "block")]).await;
    assert_eq!(column(&saved["affected_agents"], "id"), ["support"]);
    assert_eq!(org.outsider.get(ORG).await.ok()["affected_agents"], json!([]));

    let later =
        org.owner.put(AGENT, json!({ "call_caps": [refunds(10, "block")], "rate_limit_rpm": 30 })).await.ok();
    assert_eq!(column(&later["superseded"], "limit_id"), ["refunds"]);
    org.owner
        .put(AGENT, json!({ "call_caps": [refunds(9, "block")] }))
        .await
        .invalid(&["call_caps[0].limit ABOVE_ORG_LIMIT"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_mistake_is_named_at_once_and_nothing_is_saved(pool: PgPool) {
    let org = Org::start(pool).await;
    let before = org.admin.get(ORG).await.ok();
    let mut for_a_stranger = refunds(1, "ask");
    for_a_stranger["approvers"] = json!(["owner@example.com", "stranger@example.com"]);
    let body = json!({
        "call_caps": [for_a_stranger, { "id": "x", "target": "", "window": "week", "limit": -1, "colour": "red" }],
        "rate_limit_rpm": 600, "rate_limit_rpm_per_key": 1.5, "timezone": "Mars/Olympus", "rate_limit": 1,
    });

    org.admin.put(ORG, body).await.invalid(&[
        "call_caps[0].approvers[1] UNKNOWN_PERSON",
        "call_caps[1].target INVALID",
        "call_caps[1].window INVALID",
        "call_caps[1].limit INVALID",
        "call_caps[1].action REQUIRED",
        "call_caps[1].colour UNKNOWN_FIELD",
        "rate_limit_rpm_per_key INVALID",
        "timezone INVALID",
        "rate_limit UNKNOWN_FIELD",
    ]);
    assert_eq!(org.admin.get(ORG).await.ok(), before);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_org_limit_lists_its_fullest_agents_keys_or_people(pool: PgPool) {
    let org = Org::start(pool).await;
    let limits = json!({ "call_caps": [refunds(9, "block")], "rate_limit_rpm_per_key": 9, "rate_limit_rpm_per_user": 9 });
    org.admin.put(ORG, limits).await.ok();
    for name in ["Laptop", "Laptop", "Desktop"] {
        let key = org.key("release", json!({ "name": name, "person": "outsider@example.com" })).await;
        key.call(if name == "Laptop" { "search" } else { "stripe/refund" }).await.ok();
    }
    for _ in 0..2 {
        org.agent.call("stripe/refund").await.ok();
    }

    let activity = org.viewer.get("/api/org/activity").await.ok();
    assert_eq!(
        column(&activity["limits"], "id"),
        ["refunds", "rate_limit_rpm_per_key", "rate_limit_rpm_per_user"]
    );
    let names = |index: usize| column(&activity["limits"][index]["fullest"], "name");
    assert_eq!(names(0), ["Support assistant", "release"]);
    assert_eq!(names(1), ["Production", "Desktop", "Laptop", "Laptop"]);
    assert_eq!(names(2), ["outsider@example.com"]);
    assert_eq!(activity["limits"][2]["fullest"][0]["meter"]["used"], 3);
    assert_eq!(activity["tools"], json!(["stripe/refund", "search"]));
}
