use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, approval_path};

const RETENTION: &str = "/api/org/retention";

async fn after_days(org: &Org, days: i64) {
    org.app.clock.advance(TimeDelta::days(days));
    org.app.admin.engine().roll_up().await.unwrap();
    org.app.admin.engine().delete_expired().await.unwrap();
}

fn refund() -> Value {
    json!({ "tool": "stripe/refund", "arguments": { "order": 7 }, "hold": "Look." })
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_admin_sets_each_period_and_the_audit_says_so(pool: PgPool) {
    let org = Org::start(pool).await;
    let usual = org.owner.get(RETENTION).await.ok();
    assert_eq!(
        usual,
        json!({ "call_days": 90, "argument_days": 30, "rollup_days": null, "audit_days": null,
                "begins_at": null, "calls_from": null, "rollups_from": null })
    );
    assert_eq!(org.admin.put(RETENTION, &usual).await.ok(), usual);

    let bad =
        json!({ "call_days": 6, "argument_days": 0, "rollup_days": 1e30, "audit_days": "89", "calls": 1 });
    let errors =
        ["call_days", "argument_days", "rollup_days", "audit_days"].map(|field| format!("{field} INVALID"));
    let errors: Vec<_> = errors.iter().map(String::as_str).chain(["calls UNKNOWN_FIELD"]).collect();
    org.admin.put(RETENTION, bad).await.invalid(&errors);

    let saved = org.admin.put(RETENTION, json!({ "call_days": null, "audit_days": 365 })).await.ok();
    assert_eq!([&saved["call_days"], &saved["argument_days"]], [&Value::Null, &json!(30)]);
    let summaries = org.viewer.column("/api/audit", "words").await;
    assert_eq!(
        summaries[0],
        "raised the retention of call records from 90 days to for ever; \
         lowered the retention of the audit from for ever to 365 days"
    );
    assert!(!summaries[1].to_string().contains("retention"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_preview_counts_what_saving_then_deletes(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put(RETENTION, json!({ "call_days": null, "argument_days": null })).await.ok();
    org.hold("stripe/refund").await;
    org.agent.call("search").await.ok();
    org.agent.post("/v1/usage", json!({ "model": "chat", "input_tokens": 5 })).await.ok();
    let entries = org.admin.column("/api/audit", "id").await.len();
    after_days(&org, 100).await;
    org.agent.call("search").await.ok();

    let preview = async |body: &Value| org.admin.post("/api/org/retention/preview", body).await.ok();
    let shortest = json!({ "call_days": 7, "argument_days": 1, "rollup_days": 90, "audit_days": 90 });
    let expected = format!(
        "Within minutes this deletes 2 call records, 1 usage record, the arguments of 1 held call, \
         the totals of 1 day and {entries} audit entries. That cannot be undone."
    );
    assert_eq!(preview(&shortest).await["summary"], expected);
    assert_eq!(preview(&json!({ "call_days": 101 })).await["summary"], Value::Null);
    after_days(&org, 0).await;
    assert_eq!(org.admin.column("/api/calls", "id").await.len(), 3);

    org.admin.put(RETENTION, &shortest).await.ok();
    after_days(&org, 0).await;
    assert_eq!(preview(&shortest).await["summary"], Value::Null);
    assert_eq!(org.admin.column("/api/calls", "id").await.len(), 1);
    assert_eq!(org.admin.column("/api/audit", "action").await, ["org.retention_saved"]);
    let year = org.admin.get("/api/usage?from=2030-01-01").await.ok();
    assert_eq!([&year["from"], &year["total"]["calls"]], [&json!("2030-01-17T00:00:00Z"), &json!(1)]);
    org.admin.get("/api/usage?from=2030-01-01&to=2030-01-16").await.invalid(&["to NOT_KEPT"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_keeps_its_arguments_until_its_deadline_is_long_past(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put(RETENTION, json!({ "argument_days": 1 })).await.ok();
    org.admin.put("/api/org/settings", json!({ "approval_ttl_seconds": 7 * 24 * 3600 })).await.ok();
    let path = approval_path(org.agent.authorize(refund()).await.refused(403, "HELD"));
    let shown = async || {
        let (one, list) = (org.owner.get(&path).await.ok(), org.owner.get("/api/approvals").await.ok());
        let facts = |call: &Value| json!([call["status"], call["arguments"], call["arguments_deleted"]]);
        assert_eq!(facts(&one), facts(&list["items"][0]));
        facts(&one)
    };

    after_days(&org, 6).await;
    assert_eq!(shown().await, json!(["pending", { "order": 7 }, false]));
    org.owner.act(&format!("{path}/approve")).await.ok();
    after_days(&org, 0).await;
    assert_eq!(shown().await, json!(["approved", { "order": 7 }, false]));
    org.agent.authorize(refund()).await.ok();
    after_days(&org, 9).await;
    assert_eq!(shown().await, json!(["released", null, true]));

    after_days(&org, 90).await;
    org.owner.get(&path).await.refused(404, "NOT_FOUND");
    let mut again = refund();
    again["approval_id"] = path.rsplit('/').next().into();
    assert_eq!(org.agent.authorize(again).await.body["code"], "CALL_MISMATCH");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn reports_past_the_records_go_by_whole_days_and_a_replay_says_what_it_lacks(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put(RETENTION, json!({ "call_days": 7 })).await.ok();
    org.admin.put("/api/prices", json!({ "chat": { "input": 1, "output": 0 } })).await.ok();
    org.agent.authorize(json!({ "tool": "a", "session_id": "s" })).await.ok();
    org.agent.post("/v1/usage", json!({ "model": "chat", "input_tokens": 1_000_000 })).await.ok();
    after_days(&org, 20).await;

    let afternoon = "from=2030-01-07T13:01:00Z&to=2030-01-07T15:00:00Z";
    let table = org.admin.get(&format!("/api/usage?{afternoon}&group_by=tool")).await.ok();
    assert_eq!([&table["from"], &table["to"]], ["2030-01-07T00:00:00Z", "2030-01-08T00:00:00Z"]);
    let series = org.admin.get(&format!("/api/usage/series?{afternoon}")).await.ok();
    assert_eq!(series["step"], "day");
    assert_eq!([&table["total"]["calls"], &series["items"][0]["calls"]], [1, 1]);

    let draft =
        json!({ "kind": "call_cap", "draft": { "target": "a", "window": "conversation", "limit": 1 } });
    assert_eq!(
        org.admin.post("/api/replay", draft).await.ok()["notes"],
        json!([
            "The records of calls up to 20 January 2030 have been deleted. A count that began earlier starts from then."
        ])
    );

    org.admin.put("/api/prices", json!({ "chat": { "input": 3, "output": 0 } })).await.ok();
    org.admin.post("/api/prices/reprice", json!({ "model": "chat" })).await.ok();
    after_days(&org, 0).await;
    let dollars = capstan_rules::Dollars::from_nanos(3_000_000_000);
    assert_eq!(org.admin.get("/api/usage").await.ok()["total"]["dollars"], json!(dollars));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn after_an_upgrade_admins_are_warned_and_only_they_end_the_wait(pool: PgPool) {
    let org = Org::start(pool).await;
    org.agent.call("search").await.ok();
    sqlx::query("UPDATE retention SET begins_at = '2030-06-01T12:00:00Z'")
        .execute(&org.app.pool)
        .await
        .unwrap();
    org.admin.put(RETENTION, json!({ "call_days": 30 })).await.ok();
    after_days(&org, 100).await;
    assert_eq!(org.admin.column("/api/calls", "id").await.len(), 1);
    let warning = async || org.app.admin.retention_warning(&capstan_admin::Actor::operator()).await.unwrap();
    assert_eq!(
        warning().await.unwrap(),
        "From 1 June 2030 Capstan deletes call records older than 30 days and held calls’ arguments older than 30 days."
    );

    org.admin.put(RETENTION, json!({ "begin_now": true })).await.ok();
    after_days(&org, 0).await;
    assert_eq!((org.admin.column("/api/calls", "id").await.len(), warning().await), (0, None));
    assert_eq!(
        org.admin.column("/api/audit", "words").await[0],
        "changed deletion from “waiting” to “begun”"
    );
}
