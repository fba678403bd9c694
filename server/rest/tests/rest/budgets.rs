//! Budgets over HTTP, with the faults that people report against other gateways.

use chrono::TimeDelta;
use futures::future::join_all;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::Org;
use crate::user::{Reply, User, column};

fn daily(per: &str, dollars: i64) -> Value {
    json!({ "id": "daily", "per": per, "window": "day", "unit": "dollars", "limit": dollars })
}

/// 100,000 of the model's input tokens cost a dollar.
async fn with_budget(pool: PgPool, budget: Value) -> Org {
    let org = Org::start(pool).await;
    let prices = json!({
        "chat": { "input": 10, "output": 30, "cache_read": 1 },
        "local": { "input": 0, "output": 0 },
    });
    org.admin.put("/api/prices", prices).await.ok();
    org.admin.put("/api/org/limits", json!({ "budgets": [budget] })).await.ok();
    org
}

async fn ask_for_a_dollar(agent: &User) -> Reply {
    agent.authorize(json!({ "model": "chat", "input_tokens": 70_000, "max_output_tokens": 10_000 })).await
}

async fn allowed_of_fifty(agent: &User) -> usize {
    let replies = join_all((0..50).map(|_| ask_for_a_dollar(agent))).await;
    assert!(replies.iter().all(|reply| reply.status == 200 || reply.body["code"] == "BUDGET_EXCEEDED"));
    replies.iter().filter(|reply| reply.status == 200).count()
}

async fn spent(org: &Org) -> Value {
    org.owner.get("/api/agents/support/limits").await.ok()["effective"][0]["used"].take()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_fifty_parallel_requests_a_budget_for_ten_passes_ten(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 10)).await;
    assert_eq!(allowed_of_fifty(&org.agent).await, 10);
    assert_eq!(spent(&org).await, "10");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_new_persons_first_fifty_requests_meet_the_default_budget(pool: PgPool) {
    let org = with_budget(pool, daily("person", 10)).await;
    org.app.person("new@example.com", "member").await;
    let key = org.key("support", json!({ "person": "new@example.com" })).await;
    assert_eq!(allowed_of_fifty(&key).await, 10);

    let holder = org.admin.get("/api/org/activity").await.ok()["limits"][0]["fullest"][0].take();
    assert_eq!((&holder["name"], &holder["meter"]["used"]), (&json!("new@example.com"), &json!("10")));
    let reset = json!({ "id": "daily", "subject": holder["meter"]["subject"] });
    org.admin.post("/api/budgets/reset", reset).await.ok();
    ask_for_a_dollar(&key).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_keys_refused_requests_do_not_move_the_agents_count(pool: PgPool) {
    let org = with_budget(pool, daily("key", 2)).await;
    org.owner.put("/api/agents/support/limits", json!({ "budgets": [daily("agent", 10)] })).await.ok();
    assert_eq!(allowed_of_fifty(&org.agent).await, 2);
    assert_eq!(spent(&org).await, "2");

    org.admin.post("/api/budgets/reset", json!({ "id": "daily", "subject": org.key_id })).await.ok();
    ask_for_a_dollar(&org.agent).await.ok();
    assert_eq!(spent(&org).await, "3");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_daily_budget_in_tokyo_says_to_come_back_at_midnight_there(pool: PgPool) {
    let org = with_budget(pool, daily("org", 1)).await;
    org.admin.put("/api/org/limits", json!({ "timezone": "Asia/Tokyo" })).await.ok();
    ask_for_a_dollar(&org.agent).await.ok();

    // It is 23:10 there.
    let refusal = ask_for_a_dollar(&org.agent).await;
    assert_eq!(refusal.refused(429, "BUDGET_EXCEEDED")["limit_id"], "daily");
    assert_eq!((refusal.header("retry-after"), refusal.header("x-should-retry")), ("3000", "false"));
    org.app.clock.advance(TimeDelta::seconds(2999));
    ask_for_a_dollar(&org.agent).await.refused(429, "BUDGET_EXCEEDED");
    org.app.clock.advance(TimeDelta::seconds(1));
    ask_for_a_dollar(&org.agent).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_rate_limit_headers_give_a_dollar_budget_in_micro_dollars(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 250)).await;
    let reply = ask_for_a_dollar(&org.agent).await;
    assert_eq!(reply.header("ratelimit"), r#""daily";r=249000000;t=35400"#);
    assert_eq!(reply.header("ratelimit-policy"), r#""daily";q=250000000;qu="micro_dollars";w=86400"#);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_budget_of_nothing_allows_nothing(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 0)).await;
    let refusal = org.agent.authorize(json!({ "model": "chat" })).await;
    refusal.refused(429, "BUDGET_EXCEEDED");
    assert!(refusal.headers.contains_key("retry-after"));
    assert_eq!(refusal.header("x-should-retry"), "false");
    org.agent.authorize(json!({ "model": "local" })).await.refused(429, "BUDGET_EXCEEDED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_spent_budget_passes_a_free_model_and_still_records_usage(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 1)).await;
    for id in ["first", "second"] {
        org.agent.post("/v1/usage", json!({ "id": id, "model": "chat", "input_tokens": 100_000 })).await.ok();
    }
    assert_eq!(spent(&org).await, "2");
    ask_for_a_dollar(&org.agent).await.refused(429, "BUDGET_EXCEEDED");
    org.agent.authorize(json!({ "model": "local", "input_tokens": 5000 })).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_reservation_stays_charged_until_a_report_of_zero_replaces_it(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 10)).await;
    let id = ask_for_a_dollar(&org.agent).await.ok()["id"].take();
    org.app.clock.advance(TimeDelta::hours(1));
    assert_eq!(spent(&org).await, "1");

    org.agent
        .post("/v1/usage", json!({ "id": id, "model": "chat", "input_tokens": 0, "output_tokens": 0 }))
        .await
        .ok();
    assert_eq!(spent(&org).await, "0");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn cached_input_is_priced_at_the_cache_rate_and_a_resent_report_counts_once(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 10)).await;
    let report =
        json!({ "id": "r1", "model": "chat", "input_tokens": 1_000_000, "cache_read_tokens": 900_000 });
    for _ in 0..2 {
        org.agent.post("/v1/usage", &report).await.ok();
    }
    assert_eq!(spent(&org).await, "1.9");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn repricing_frees_a_budget_that_a_mistyped_price_spent(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 10)).await;
    org.admin.put("/api/prices", json!({ "chat": { "input": 10_000, "output": 30 } })).await.ok();
    org.agent.post("/v1/usage", json!({ "id": "r1", "model": "chat", "input_tokens": 100_000 })).await.ok();
    org.admin.put("/api/prices", json!({ "chat": { "input": 10, "output": 30 } })).await.ok();
    ask_for_a_dollar(&org.agent).await.refused(429, "BUDGET_EXCEEDED");

    org.admin.post("/api/prices/reprice", json!({ "model": "chat" })).await.ok();
    assert_eq!(spent(&org).await, "1");
    ask_for_a_dollar(&org.agent).await.ok();
    assert_eq!(org.admin.column("/api/audit", "action").await[0], "prices.repriced");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_whole_organizations_budget_shows_once_and_its_reset_is_audited(pool: PgPool) {
    let org = with_budget(pool, daily("org", 2)).await;
    ask_for_a_dollar(&org.agent).await.ok();
    ask_for_a_dollar(&org.key("release", json!({})).await).await.ok();
    let activity = org.admin.get("/api/org/activity").await.ok();
    assert_eq!(column(&activity["limits"][0]["fullest"], "name"), ["Organization"]);

    org.admin.post("/api/budgets/reset", json!({ "id": "daily" })).await.ok();
    assert_eq!(spent(&org).await, "0");
    let entry = org.admin.get("/api/audit").await.ok()["items"][0].take();
    assert_eq!(entry["action"], "budget.reset");
    assert_eq!((&entry["before"]["used"], &entry["after"]["used"]), (&json!("2"), &json!("0")));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn mistakes_in_budgets_reports_and_resets_are_named(pool: PgPool) {
    let org = with_budget(pool, daily("agent", 100)).await;
    let limits = "/api/agents/support/limits";
    org.owner
        .put(limits, json!({ "budgets": [daily("agent", 101)] }))
        .await
        .invalid(&["budgets[0].limit ABOVE_ORG_LIMIT"]);
    let misspelt = json!({ "id": "b", "per": "agent", "window": "day", "unit": "dollars", "limt": 5 });
    let reply = org.admin.put("/api/org/limits", json!({ "budgets": [misspelt] })).await;
    reply.invalid(&["budgets[0].limit REQUIRED", "budgets[0].limt UNKNOWN_FIELD"]);

    let report = json!({ "id": "r1", "model": "chat", "input_tokens": -1, "output_tokens": 5, "tokens": 5 });
    org.agent.post("/v1/usage", report).await.invalid(&["input_tokens INVALID", "tokens UNKNOWN_FIELD"]);

    let reset = async |body| org.admin.post("/api/budgets/reset", body).await;
    reset(json!({ "id": "daily" })).await.invalid(&["subject REQUIRED"]);
    reset(json!({ "id": "weekly", "subject": "support" })).await.refused(404, "NOT_FOUND");
    reset(json!({ "id": "daily", "subject": "nobody" })).await.refused(404, "NOT_FOUND");
}
