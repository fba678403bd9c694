//! Observing limits over HTTP: the reply, the log of calls, the meters and the audit.

use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};
use crate::audit_words::latest_words;
use crate::user::column;

fn trial(limit: i64, mode: &str) -> Value {
    json!({ "id": "trial", "target": "stripe/*", "window": "day", "limit": limit, "action": "block", "mode": mode })
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_past_it_runs_and_is_found_in_the_log(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[trial(1, "observe")]).await;
    assert_eq!(org.agent.call("stripe/charge").await.ok().get("observed"), None);

    let past = org.agent.call("stripe/refund").await;
    assert!(past.headers.get("ratelimit").is_none() && past.headers.get("retry-after").is_none());
    let met = json!([{
        "id": "trial", "kind": "call_cap", "source": "org", "code": "CALL_CAP_EXCEEDED",
        "unit": "calls", "used": 1, "limit": 1,
    }]);
    assert_eq!(past.ok()["observed"], met);

    for (query, expected) in [
        ("decision=observed", vec![met.clone()]),
        ("decision=observed&limit_id=trial&limit_kind=call_cap&limit_source=org", vec![met.clone()]),
        ("decision=observed&limit_id=trial&limit_source=agent", vec![]),
        ("decision=observed&limit_id=tri", vec![]),
        ("decision=refused", vec![]),
        ("decision=allow", vec![met.clone(), json!([])]),
    ] {
        assert_eq!(org.owner.column(&format!("/api/calls?{query}"), "observed").await, expected, "{query}");
    }
    let meter = &org.owner.get("/api/agents/support/limits").await.ok()["effective"][0];
    assert_eq!(
        [&meter["mode"], &meter["used"], &meter["stopped"]],
        [&json!("observe"), &json!(2), &json!(1)]
    );
    assert_eq!(org.owner.get("/api/usage").await.ok()["total"]["blocked"], 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_full_one_takes_the_place_of_no_enforcing_limit(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[trial(1, "observe"), refunds(20, "block")]).await;
    org.agent.call("stripe/refund").await.ok();
    assert!(org.agent.call("stripe/refund").await.header("ratelimit").starts_with("\"refunds\";r=18"));

    assert_eq!(org.owner.column("/api/agents", "fullest").await[0]["id"], "refunds");
    let near_full = org.app.admin.near_full(&capstan_admin::Actor::operator()).await.unwrap();
    assert_eq!(near_full.iter().map(|holder| holder.meter.id.as_str()).collect::<Vec<_>>(), ["refunds"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_organizations_figure_sums_the_agents_that_the_reader_may_see(pool: PgPool) {
    let org = Org::start(pool).await;
    let budget = json!({ "id": "trial", "per": "key", "window": "hour", "unit": "tokens", "limit": 5, "mode": "observe" });
    org.admin
        .put("/api/org/limits", json!({ "call_caps": [trial(0, "observe")], "budgets": [budget] }))
        .await
        .ok();
    let release = org.key("release", json!({ "name": "Runner" })).await;
    for agent in [&org.agent, &release, &release] {
        agent.call("stripe/refund").await.ok();
        agent.authorize(json!({ "model": "chat", "input_tokens": 4 })).await.ok();
    }
    for (reader, expected) in [(&org.admin, [3, 1]), (&org.owner, [1, 0])] {
        assert_eq!(column(&reader.get("/api/org/activity").await.ok()["limits"], "observed"), expected);
    }
    org.app.clock.advance(chrono::TimeDelta::hours(1));
    assert_eq!(column(&org.admin.get("/api/org/activity").await.ok()["limits"], "observed"), [3, 0]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_switch_is_audited_in_words_and_an_unknown_mode_is_refused(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[trial(1, "observe")]).await;
    let saved = org.set_org_caps(&[trial(1, "enforce")]).await;
    assert!(!saved.to_string().contains("\"mode\""), "{saved}");
    let words = latest_words(&org.admin).await;
    assert!(words.ends_with("from “1 a day, then stop, observing only” to “1 a day, then stop”"), "{words}");

    let unknown = org.admin.put("/api/org/limits", json!({ "call_caps": [trial(1, "watch")] })).await;
    assert_eq!(unknown.refused(422, "INVALID_INPUT")["errors"][0]["field"], "call_caps[0].mode");
}
