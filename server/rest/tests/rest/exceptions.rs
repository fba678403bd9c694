use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds, text};
use crate::live::Tab;
use crate::user::{User, column};

const GIVE: &str = "/api/agents/support/exceptions";
const ASK: &str = "/api/agents/support/exception-requests";
const LIMITS: &str = "/api/agents/support/limits";
const IN_TEN_MINUTES: &str = "2030-01-07T14:20:00Z";

async fn with_refunds(pool: PgPool) -> Org {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    org
}

pub fn more_refunds(value: i64) -> Value {
    json!({ "kind": "call_cap", "limit_id": "refunds", "value": value, "reason": "A recall" })
}

fn with(mut body: Value, field: &str, value: impl Into<Value>) -> Value {
    body[field] = value.into();
    body
}

fn path(exception: &Value, step: &str) -> String {
    format!("/api/exceptions/{}{step}", text(&exception["id"]))
}

async fn allowed(agent: &User) -> usize {
    let mut count = 0;
    while count < 20 && agent.call("stripe/refund").await.status == 200 {
        count += 1;
    }
    count
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_request_granted_on_one_node_holds_on_another_until_it_expires(pool: PgPool) {
    let org = with_refunds(pool).await;
    let other_node = org.app.another_node().await;
    let admin = other_node.browser("admin@example.com").await;
    let mut inbox = Tab::open(&admin, "").await;
    assert_eq!(inbox.next_of("inbox").await["waiting"], 0);

    let request = org.owner.post(ASK, more_refunds(50)).await.ok();
    assert_eq!(inbox.next_of("inbox").await["waiting"], 1);
    assert_eq!(Tab::open(&org.owner, "").await.next_of("inbox").await["waiting"], 0);
    assert_eq!(allowed(&org.agent).await, 2);
    org.owner.act(&path(&request, "/grant")).await.refused(403, "FORBIDDEN");
    admin.post(&path(&request, "/grant"), json!({ "value": 5, "expires_at": IN_TEN_MINUTES })).await.ok();
    assert_eq!(inbox.next_of("inbox").await["waiting"], 0);

    let own = |limit| json!({ "call_caps": [refunds(limit, "block")] });
    org.owner.put(LIMITS, own(6)).await.invalid(&["call_caps[0].limit ABOVE_ORG_LIMIT"]);
    let view = org.owner.put(LIMITS, own(5)).await.ok();
    assert_eq!((&view["org"]["call_caps"][0]["limit"], &view["superseded"]), (&json!(5), &json!([])));
    assert_eq!(org.admin.get("/api/org/limits").await.ok()["affected_agents"], json!([]));
    assert_eq!(allowed(&org.agent).await, 3);
    assert_eq!(allowed(&org.key("release", json!({})).await).await, 2);

    org.app.clock.advance(TimeDelta::minutes(10));
    while inbox.next_of("policy").await["expired"] != 1 {}
    let view = admin.get(LIMITS).await.ok();
    assert_eq!(column(&view["effective"], "limit"), [2, 5]);
    assert_eq!(column(&view["effective"], "used"), [5, 5]);
    assert_eq!(column(&view["superseded"], "ceiling"), [2]);
    assert_eq!(column(&admin.get("/api/org/limits").await.ok()["affected_agents"], "id"), ["support"]);
    assert_eq!(org.owner.column("/api/exceptions?status=expired", "id").await, [request["id"].clone()]);
    org.app.clock.advance(TimeDelta::hours(1));
    assert_eq!(allowed(&org.agent).await, 2);

    let words = org.owner.column("/api/audit?agent=support", "words").await;
    let limit = "calls to stripe/refund an hour, then stop, in place of 2";
    assert_eq!(words[1], format!("granted 5 {limit}, until 7 Jan 2030, 14:20 UTC: “A recall”"));
    assert_eq!(words[2], format!("asked for 50 {limit}, for good: “A recall”"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_grant_keeps_the_end_that_was_asked_for_unless_it_names_another(pool: PgPool) {
    let org = with_refunds(pool).await;
    for (grant, end) in [(json!({}), json!(IN_TEN_MINUTES)), (json!({ "expires_at": null }), Value::Null)] {
        let request = org.owner.post(ASK, with(more_refunds(4), "expires_at", IN_TEN_MINUTES)).await.ok();
        let granted = org.admin.post(&path(&request, "/grant"), grant).await.ok();
        assert_eq!((&granted["value"], &granted["expires_at"]), (&json!(4), &end));
    }
    assert_eq!(org.owner.column("/api/exceptions", "status").await, ["active", "ended"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_lower_value_binds_the_agent_and_only_an_admin_ends_it(pool: PgPool) {
    let org = with_refunds(pool).await;
    org.owner.post(GIVE, more_refunds(9)).await.refused(403, "FORBIDDEN");
    org.admin.post(GIVE, more_refunds(9)).await.ok();
    let lower = org.admin.post(GIVE, more_refunds(1)).await.ok();
    assert_eq!(allowed(&org.agent).await, 1);
    org.owner.act(&path(&lower, "/end")).await.refused(403, "FORBIDDEN");
    org.owner.act(&path(&lower, "/withdraw")).await.refused(409, "ALREADY_DECIDED");
    org.admin.act(&path(&lower, "/end")).await.ok();
    org.admin.act(&path(&lower, "/end")).await.refused(409, "NOT_ACTIVE");
    assert_eq!(allowed(&org.agent).await, 1);
    assert!(org.outsider.column("/api/exceptions", "id").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_owner_reads_why_a_request_was_declined_and_a_stale_one_cannot_be_granted(pool: PgPool) {
    let org = with_refunds(pool).await;
    let request = org.owner.post(ASK, more_refunds(50)).await.ok();
    org.admin.post(&path(&request, "/decline"), json!({ "note": "Ask finance" })).await.ok();
    let seen = org.owner.get(&path(&request, "")).await.ok();
    assert_eq!(
        [&seen["status"], &seen["note"], &seen["changed_by"]],
        ["declined", "Ask finance", "admin@example.com"]
    );

    let stale = org.owner.post(ASK, with(more_refunds(50), "expires_at", IN_TEN_MINUTES)).await.ok();
    org.app.clock.advance(TimeDelta::minutes(10));
    assert_eq!(Tab::open(&org.admin, "").await.next_of("inbox").await["waiting"], 0);
    org.admin.act(&path(&stale, "/grant")).await.refused(409, "ALREADY_DECIDED");
    assert_eq!(allowed(&org.agent).await, 2);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_two_admins_who_answer_at_once_only_one_decides(pool: PgPool) {
    let org = with_refunds(pool).await;
    let other_node = org.app.another_node().await;
    let second = other_node.person("second@example.com", "admin").await;
    let request = org.owner.post(ASK, more_refunds(5)).await.ok();
    let (grant, decline) = (path(&request, "/grant"), path(&request, "/decline"));
    let (granted, declined) = tokio::join!(org.admin.act(&grant), second.act(&decline));

    let (late, calls) = if granted.status == 200 { (declined, 5) } else { (granted, 2) };
    late.refused(409, "ALREADY_DECIDED");
    assert_eq!(allowed(&org.agent).await, calls);
    let actions = org.admin.column("/api/audit", "action").await;
    assert_eq!(actions.iter().filter(|action| text(action).starts_with("exception.")).count(), 2);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_agent_has_one_request_a_limit_and_ten_in_all(pool: PgPool) {
    let org = Org::start(pool).await;
    let caps: Vec<_> = (0..11).map(|n| with(refunds(2, "block"), "id", n.to_string())).collect();
    org.set_org_caps(&caps).await;
    let ask = |n: i32| org.owner.post(ASK, with(more_refunds(5), "limit_id", n.to_string()));
    let first = ask(0).await.ok();
    ask(0).await.refused(409, "ALREADY_EXISTS");
    for n in 1..10 {
        ask(n).await.ok();
    }
    ask(10).await.refused(409, "TOO_MANY_PENDING");
    org.owner.act(&path(&first, "/withdraw")).await.ok();
    ask(10).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_exception_follows_a_renaming_and_does_not_come_back_with_a_removed_limit(pool: PgPool) {
    let org = with_refunds(pool).await;
    let given = org.admin.post(GIVE, more_refunds(5)).await.ok();
    org.owner.post(ASK, more_refunds(9)).await.ok();
    let renamed = [with(refunds(3, "block"), "id", "payouts")];
    org.set_org_caps(&renamed).await;
    let seen = org.owner.get(&path(&given, "")).await.ok();
    assert_eq!((&seen["limit_id"], &seen["org_value"]), (&json!("payouts"), &json!(3)));
    assert_eq!(org.owner.get(LIMITS).await.ok()["effective"][0]["limit"], 5);

    org.set_org_caps(&[]).await;
    org.set_org_caps(&renamed).await;
    assert_eq!(allowed(&org.agent).await, 3);
    assert_eq!(org.owner.column("/api/exceptions", "status").await, ["ended", "ended"]);
    let words = org.owner.column("/api/audit?action=exception.ended", "words").await;
    assert!(words.len() == 2 && text(&words[0]).contains("The organization removed this limit"), "{words:?}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn dollars_are_exact_and_never_become_tokens(pool: PgPool) {
    let org = Org::start(pool).await;
    let daily = |unit| json!({ "budgets": [{ "id": "daily", "window": "day", "unit": unit, "limit": 80 }] });
    org.admin.put("/api/org/limits", daily("dollars")).await.ok();
    let body = json!({ "kind": "budget", "limit_id": "daily", "value": "120.50", "reason": "A backfill" });
    assert_eq!(org.admin.post(GIVE, body).await.ok()["words"], "$120.50 a day");
    assert_eq!(org.owner.get(LIMITS).await.ok()["effective"][0]["limit"], "120.5");
    for (unit, limit) in [("tokens", json!(80)), ("dollars", json!("80"))] {
        org.admin.put("/api/org/limits", daily(unit)).await.ok();
        assert_eq!(org.owner.get(LIMITS).await.ok()["effective"][0]["limit"], limit);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_exception_names_its_fields_and_saves_nothing(pool: PgPool) {
    let org = with_refunds(pool).await;
    let shared = json!({ "id": "all", "per": "org", "window": "day", "unit": "tokens", "limit": 9 });
    org.admin.put("/api/org/limits", json!({ "budgets": [shared], "rate_limit_rpm_per_key": 9 })).await.ok();
    let rate = |kind| json!({ "kind": kind, "value": 5, "reason": "A launch" });
    for (body, error) in [
        (with(more_refunds(5), "limit_id", "nothing"), "limit_id UNKNOWN_LIMIT"),
        (with(rate("budget"), "limit_id", "all"), "limit_id SHARED_COUNT"),
        (rate("budget"), "limit_id REQUIRED"),
        (rate("rate_limit_rpm_per_key"), "kind SHARED_COUNT"),
        (rate("rate_limit_rpm"), "limit_id UNKNOWN_LIMIT"),
        (more_refunds(-1), "value INVALID"),
        (with(more_refunds(5), "reason", " "), "reason REQUIRED"),
        (with(more_refunds(5), "expires_at", "2030-01-07T14:10:00Z"), "expires_at INVALID"),
    ] {
        org.admin.post(GIVE, body).await.invalid(&[error]);
    }
    org.admin.post("/api/agents/nobody/exceptions", more_refunds(5)).await.refused(404, "NOT_FOUND");
    assert!(org.admin.column("/api/exceptions", "id").await.is_empty());

    org.admin.put("/api/org/limits", json!({ "rate_limit_rpm": 1 })).await.ok();
    assert_eq!(org.admin.post(GIVE, rate("rate_limit_rpm")).await.ok()["words"], "5 requests a minute");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_lower_exception_outlasts_a_tightening_and_a_save_names_one_that_it_ends(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(5, "ask")]).await;
    org.admin.post(GIVE, more_refunds(1)).await.ok();
    let wider = with(refunds(5, "block"), "target", "stripe/*");
    for cap in [refunds(5, "block"), wider.clone()] {
        assert_eq!(org.set_org_caps(&[cap]).await["warnings"], json!([]));
        assert_eq!(org.owner.get(LIMITS).await.ok()["effective"][0]["limit"], 1);
    }
    assert_eq!(allowed(&org.agent).await, 1);

    org.admin.post(GIVE, more_refunds(9)).await.ok();
    let saved = org.set_org_caps(&[with(wider, "action", "ask")]).await;
    assert_eq!(saved["warnings"], json!(["The exception of support to refunds ends with that limit."]));
    assert_eq!(org.admin.put("/api/org/limits", saved).await.ok()["warnings"], json!([]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn lowering_or_enforcing_a_limit_warns_of_the_exceptions_above_it(pool: PgPool) {
    let org = with_refunds(pool).await;
    org.admin.post(GIVE, more_refunds(9)).await.ok();
    let warning = json!(["The exception of support to refunds still allows 9 calls, in place of 1."]);
    for (cap, warnings) in [
        (refunds(3, "block"), json!([])),
        (refunds(1, "block"), warning.clone()),
        (with(refunds(1, "block"), "mode", "observe"), json!([])),
        (refunds(1, "block"), warning),
    ] {
        let file = format!("limits: {{call_caps: [{cap}]}}");
        assert_eq!(crate::limits_file::send(&org.admin, "plan", file).await.ok()["warnings"], warnings);
        assert_eq!(org.set_org_caps(&[cap]).await["warnings"], warnings);
    }
}
