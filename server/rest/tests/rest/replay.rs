use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds, text};
use crate::user::User;

async fn replay(user: &User, agent: Option<&str>, kind: &str, draft: Value) -> Value {
    user.post("/api/replay", json!({ "agent": agent, "kind": kind, "draft": draft })).await.ok()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_draft_cap_counts_each_action_once_and_changes_nothing(pool: PgPool) {
    let org = Org::start(pool).await;
    for (session, actions) in [("a", 4), ("b", 3), ("c", 1)] {
        for (n, stage) in (0..actions).flat_map(|n| [(n, "proposed"), (n, "run")]) {
            let call =
                json!({ "tool": "stripe/refund", "session_id": session, "stage": stage, "arguments": [n] });
            org.agent.authorize(call).await.ok();
        }
        org.app.clock.advance(TimeDelta::hours(20));
    }
    org.agent.call("stripe/refund").await.ok();
    org.agent.call("stripe/refunds").await.ok();
    let cap = |limit: Value| json!({ "target": "stripe/refund", "window": "conversation", "limit": limit });

    let found = replay(&org.owner, Some("support"), "call_cap", cap(json!(2))).await;
    assert_eq!(found["summary"], "Would have stopped 3 calls in 2 conversations, of 9 in the last 7 days.");
    assert_eq!(found["notes"], json!(["It could not have counted 1 call that named no conversation."]));
    let column = |list: &str, field: &str| {
        found[list].as_array().unwrap().iter().map(|it| it[field].clone()).collect::<Vec<_>>()
    };
    assert_eq!(column("calls", "session_id"), ["b", "a", "a"]);
    assert_eq!(column("days", "stopped").iter().filter_map(Value::as_i64).sum::<i64>(), 3);

    let found = replay(&org.viewer, None, "call_cap", cap(Value::Null)).await;
    assert_eq!(found["summary"], "The peak in the last 7 days was 4 calls per conversation.");
    assert_eq!([&found["peak"], &found["suggested"]], [4, 5]);
    assert_eq!(org.admin.column("/api/calls", "id").await.len(), 18);

    org.app.clock.advance(TimeDelta::days(6));
    let found = replay(&org.admin, None, "call_cap", cap(json!(2))).await;
    assert_eq!([&found["ran"], &found["stopped"]], [1, 0]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn raising_a_cap_brings_back_what_it_stopped_or_held(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    for _ in 0..6 {
        org.agent.call("stripe/refund").await;
    }
    let found = replay(&org.admin, None, "call_cap", refunds(5, "block")).await;
    assert_eq!([&found["ran"], &found["stopped"]], [5, 1]);
    assert!(text(&found["notes"][0]).contains("what the saved limit refused"));

    org.set_org_caps(&[refunds(2, "ask")]).await;
    for _ in 0..3 {
        org.agent.call("stripe/refund").await;
    }
    let found = replay(&org.admin, None, "call_cap", refunds(5, "ask")).await;
    assert_eq!(found["summary"], "Would have held 2 calls, of 7 in the last 7 days.");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_budgets_peak_holds_reservations_and_usage_that_was_only_reported(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/prices", json!({ "m": { "input": 1000, "output": 1000 } })).await.ok();
    let id = org.agent.authorize(json!({ "model": "m", "input_tokens": 9000 })).await.ok()["id"].clone();
    org.agent.post("/v1/usage", json!({ "id": id, "input_tokens": 1000 })).await.ok();
    let budget = json!({ "window": "month", "unit": "dollars" });
    assert_eq!(replay(&org.owner, Some("support"), "budget", budget.clone()).await["peak"], "9");

    org.agent.post("/v1/usage", json!({ "id": "r", "model": "m", "input_tokens": 11_001 })).await.ok();
    let found = replay(&org.owner, Some("support"), "budget", budget).await;
    assert_eq!(found["summary"], "The peak in the last 7 days was $12 a month.");
    assert_eq!([&found["peak"], &found["suggested"]], ["12.001", "16"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_member_replays_only_their_agents_and_mistakes_name_their_fields(pool: PgPool) {
    let org = Org::start(pool).await;
    org.agent.call("search").await.ok();
    for (user, stopped) in [(&org.owner, 1), (&org.outsider, 0)] {
        assert_eq!(
            replay(user, None, "rate_limit_rpm_per_key", json!({ "limit": 0 })).await["stopped"],
            stopped
        );
    }
    let shared = json!({ "kind": "budget", "draft": { "per": "org", "window": "day", "unit": "tokens" } });
    org.owner.post("/api/replay", shared).await.refused(403, "FORBIDDEN");

    let ask = async |body: Value| org.admin.post("/api/replay", body).await;
    ask(json!({ "agent": "nobody", "kind": "rate_limit_rpm", "draft": {} })).await.refused(404, "NOT_FOUND");
    for (body, field) in [
        (json!({ "kind": "call_cap", "draft": { "target": "a", "window": "week" } }), "draft.window"),
        (json!({ "kind": "rate_limit_rpm", "draft": { "limit": -1 } }), "draft.limit"),
        (json!({ "kind": "tenant_quota", "draft": {} }), "kind"),
        (json!({ "kind": "budget", "draft": 5 }), "draft"),
    ] {
        let reply = ask(body).await;
        assert_eq!((reply.status, &reply.body["errors"][0]["field"]), (422, &json!(field)));
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_agent_keeps_its_exception_and_an_observing_draft_is_replayed_as_enforcing(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(9, "ask")]).await;
    for _ in 0..6 {
        org.agent.call("stripe/refund").await.ok();
    }
    let mut draft = refunds(1, "ask");
    draft["mode"] = json!("observe");
    assert_eq!(replay(&org.admin, None, "call_cap", draft.clone()).await["stopped"], 5);

    org.admin.post("/api/agents/support/exceptions", crate::exceptions::more_refunds(4)).await.ok();
    let found = replay(&org.admin, None, "call_cap", draft.clone()).await;
    assert_eq!(found["stopped"], 2);
    let note = "For 1 agent, an exception in force now takes this limit's place for all 7 days.";
    assert_eq!(found["notes"], json!([note]));
    assert_eq!(
        replay(&org.outsider, None, "call_cap", draft).await["notes"],
        json!(["Only your agents are included."])
    );
    assert_eq!(replay(&org.admin, None, "call_cap", refunds(9, "block")).await["stopped"], 2);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_peak_leaves_out_refused_retries(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    for _ in 0..9 {
        org.agent.call("stripe/refund").await;
    }
    let draft = json!({ "id": "refunds", "target": "stripe/refund", "window": "hour" });
    let found = replay(&org.admin, None, "call_cap", draft).await;
    assert_eq!([&found["peak"], &found["suggested"]], [2, 3]);
    assert_eq!(found["notes"], json!(["The peak leaves out what the saved limit refused."]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_dollar_budget_says_what_it_stopped_for_want_of_a_price(pool: PgPool) {
    let org = Org::start(pool).await;
    org.agent.authorize(json!({ "model": "house-made", "input_tokens": 10 })).await.ok();
    let note = "A dollar budget of any size would have stopped 1 request to models with no price.";
    for (unit, notes) in [("dollars", json!([note])), ("tokens", json!([]))] {
        let found =
            replay(&org.admin, None, "budget", json!({ "window": "day", "unit": unit, "limit": 5 })).await;
        assert_eq!((&found["stopped"], &found["notes"]), (&json!(1), &notes));
    }
}
