use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, approval_path, refunds, text};
use crate::user::column;

const PENDING: &str = "/api/approvals?status=pending";

fn refund(order: i64) -> Value {
    json!({ "tool": "stripe/refund", "arguments": { "order": order }, "session_id": "c-1" })
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn approving_releases_the_waiting_caller_once(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(1, "ask")]).await;
    org.agent.authorize(refund(1)).await.ok();
    org.app.clock.advance(TimeDelta::seconds(1));
    let held = org.agent.authorize(refund(2)).await.refused(403, "CALL_CAP_ASK").clone();
    let (id, path) = (text(&held["approval"]["id"]), approval_path(&held));
    assert_eq!(held["decision"], "ask");
    assert_eq!(held["approval"]["url"], format!("http://capstan.example.com/approvals/{id}"));

    let shown = org.owner.get(&path).await.ok();
    assert_eq!(
        [&shown["agent_name"], &shown["tool"], &shown["status"]],
        ["Support assistant", "stripe/refund", "pending"]
    );
    assert_eq!((&shown["arguments"], &shown["can_decide"]), (&json!({ "order": 2 }), &json!(true)));
    assert_eq!(column(&shown["earlier"], "decision"), ["allow"]);

    let mut collect = refund(2);
    (collect["approval_id"], collect["wait_seconds"]) = (id.into(), 30.into());
    let approve = format!("{path}/approve");
    let (released, approved) = tokio::join!(org.agent.authorize(collect.clone()), org.owner.act(&approve));
    assert_eq!(approved.ok()["decided_by"], "owner@example.com");
    assert_eq!(released.ok()["decision"], "allow");

    org.agent.authorize(collect).await.refused(403, "APPROVAL_USED");
    assert!(org.owner.column(PENDING, "id").await.is_empty());
    assert_eq!(org.owner.column("/api/approvals?status=decided", "status").await, ["released"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_denials_note_reaches_the_agent_and_no_other_agent(pool: PgPool) {
    let org = Org::start(pool).await;
    let path = org.hold("stripe/refund").await;
    org.owner.post(&format!("{path}/deny"), json!({ "note": 7 })).await.invalid(&["note INVALID"]);
    org.owner.post(&format!("{path}/deny"), json!({ "note": "Offer a credit." })).await.ok();

    let again = org.agent.authorize(json!({ "tool": "stripe/refund", "hold": "Looks risky." })).await;
    assert!(text(&again.refused(403, "APPROVAL_DENIED")["message"]).contains("Offer a credit."));
    let status_path = path.replace("/api/", "/v1/");
    let state = org.agent.get(&status_path).await.ok();
    assert_eq!([&state["status"], &state["note"]], ["denied", "Offer a credit."]);
    org.key("release", json!({})).await.get(&status_path).await.refused(404, "NOT_FOUND");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_two_deciding_at_once_one_wins_and_the_other_is_told_who(pool: PgPool) {
    let org = Org::start(pool).await;
    let path = org.hold("stripe/refund").await;
    let (approve, deny) = (format!("{path}/approve"), format!("{path}/deny"));

    let (one, other) = tokio::join!(org.owner.act(&approve), org.admin.act(&deny));
    let (winner, loser) = if one.status == 200 { (one, other) } else { (other, one) };
    assert!(
        text(&loser.refused(409, "ALREADY_DECIDED")["detail"]).contains(&text(&winner.ok()["decided_by"]))
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn approving_past_a_stopping_limit_says_so_and_blocks_the_call(pool: PgPool) {
    let org = Org::start(pool).await;
    let path = org.hold("stripe/refund").await;
    org.set_org_caps(&[refunds(0, "block")]).await;

    let told = org.owner.act(&format!("{path}/approve")).await;
    assert!(text(&told.refused(409, "CALL_STOPPED")["detail"]).contains("refunds"));
    assert_eq!(org.owner.get(&path).await.ok()["status"], "blocked");
    assert_eq!(org.owner.column("/api/audit", "action").await[0], "approval.blocked");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_caps_approvers_replace_the_owners(pool: PgPool) {
    let org = Org::start(pool).await;
    let cases = [
        (json!("admins"), &org.admin),
        (json!(["outsider@example.com"]), &org.outsider),
        (json!(["viewer@example.com"]), &org.viewer),
    ];
    for (order, (approvers, approver)) in (1..).zip(cases) {
        let mut cap = refunds(0, "ask");
        cap["approvers"] = approvers;
        org.set_org_caps(&[cap]).await;
        let path = approval_path(org.agent.authorize(refund(order)).await.refused(403, "CALL_CAP_ASK"));

        assert_eq!(org.owner.get(&path).await.ok()["can_decide"], false);
        org.owner.act(&format!("{path}/approve")).await.refused(403, "FORBIDDEN");
        assert_eq!(approver.column(PENDING, "can_decide").await, [true]);
        approver.act(&format!("{path}/approve")).await.ok();
        org.agent.authorize(refund(order)).await.ok();
    }
    // Being asked about one call does not open the agent's other traffic to a member.
    let named = text(&org.outsider.column("/api/approvals", "id").await[0]);
    assert_eq!(org.outsider.get(&format!("/api/approvals/{named}")).await.ok()["earlier"], json!([]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_held_call_expires_after_the_time_an_admin_set(pool: PgPool) {
    let org = Org::start(pool).await;
    let set = |seconds| org.admin.put("/api/org/settings", json!({ "approval_ttl_seconds": seconds }));
    set(0).await.invalid(&["approval_ttl_seconds INVALID"]);
    set(120).await.ok();
    let path = org.hold("stripe/refund").await;

    org.app.clock.advance(TimeDelta::seconds(119));
    assert_eq!(org.owner.column(PENDING, "tool").await, ["stripe/refund"]);
    org.app.clock.advance(TimeDelta::seconds(1));
    assert!(org.owner.column(PENDING, "tool").await.is_empty());
    org.owner.act(&format!("{path}/approve")).await.refused(409, "APPROVAL_EXPIRED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_inbox_is_oldest_first_and_the_history_newest_first(pool: PgPool) {
    let org = Org::start(pool).await;
    for tool in ["first", "second", "third"] {
        org.hold(tool).await;
    }

    for (list, start, end) in
        [(PENDING, "first", "third"), ("/api/approvals?agent=support", "third", "first")]
    {
        let page = org.owner.get(&format!("{list}&limit=2")).await.ok();
        assert_eq!(column(&page["items"], "tool"), [start, "second"]);
        assert_eq!(org.owner.column(&format!("{list}&cursor={}", text(&page["next"])), "tool").await, [end]);
    }
    org.owner.get("/api/approvals?status=late").await.invalid(&["status INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn several_calls_are_answered_at_once_and_each_gets_its_result(pool: PgPool) {
    let org = Org::start(pool).await;
    let paths = [org.hold("one").await, org.hold("two").await, org.hold("three").await];
    let ids = paths.each_ref().map(|path| path.rsplit('/').next().unwrap());
    org.admin.act(&format!("{}/deny", paths[1])).await.ok();
    let codes = |results| {
        crate::user::column(&results, "problem")
            .iter()
            .map(|problem| problem["code"].clone())
            .collect::<serde_json::Value>()
    };

    let refused = org.outsider.post("/api/approvals/approve", json!({ "ids": [ids[0]] })).await.ok();
    assert_eq!(codes(refused), json!(["NOT_FOUND"]));
    let results =
        org.owner.post("/api/approvals/approve", json!({ "ids": [ids[1], "unknown", ids[0]] })).await.ok();
    assert_eq!(codes(results), json!(["ALREADY_DECIDED", "NOT_FOUND", null]));
    org.owner.post("/api/approvals/deny", json!({ "ids": [ids[2]], "note": "Later" })).await.ok();

    assert_eq!(org.owner.column("/api/approvals", "status").await, ["denied", "denied", "approved"]);
    assert_eq!(org.owner.get(&paths[2]).await.ok()["note"], "Later");
    org.owner
        .post("/api/approvals/deny", json!({ "ids": vec![ids[0]; 101] }))
        .await
        .refused(422, "INVALID_INPUT");
}
