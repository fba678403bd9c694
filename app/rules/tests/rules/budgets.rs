use capstan_rules::lower_only::{Objection, review};
use capstan_rules::{AgentLimits, Code};
use serde_json::json;

use crate::documents::mistakes;
use crate::world::*;

fn some_model(tokens: i64) -> serde_json::Value {
    json!({ "model": "some-model", "input_tokens": tokens })
}

#[test]
fn a_request_reserves_its_worst_case_and_is_refused_if_that_does_not_fit() {
    let mut world = World::with_budgets([budget("agent", 10, "dollars", "month")]);
    let request = json!({ "model": "some-model", "input_tokens": 1000, "max_output_tokens": 2000 });
    assert_eq!(world.allowed(request.clone(), 9), 3);
    let refusal = world.ask(request);
    assert_eq!(refusal.code, Some(Code::BudgetExceeded));
    assert_eq!(
        refusal.message,
        "This agent may use $10 a month. This request needs $3, with $1 left. Try again in 22 days."
    );
    assert_eq!(json!(world.meters()[0])["used"], "9");
    assert_eq!(world.ask(some_model(10_001)).retry_after_seconds, None);
}

#[test]
fn with_no_estimate_a_request_passes_while_anything_is_left() {
    let mut world = World::with_budgets([budget("agent", 100, "tokens", "day")]);
    world.spend(99);
    assert_eq!(world.code(json!({ "model": "some-model" })), "allow");
    world.spend(1);
    assert_eq!(world.code(json!({ "model": "some-model" })), "BUDGET_EXCEEDED");
    assert_eq!(world.call("a_tool"), "allow");
}

#[test]
fn a_budget_counts_for_the_organization_or_each_agent_person_or_key() {
    let callers = [
        key(1, "support", Some("a@example.com")),
        key(2, "support", Some("b@example.com")),
        key(3, "billing", Some("a@example.com")),
        key(4, "billing", None),
    ];
    for (per, expected) in
        [("org", [1, 0, 0, 0]), ("agent", [1, 0, 1, 0]), ("person", [1, 1, 0, 2]), ("key", [1, 1, 1, 1])]
    {
        let mut world = World::with_budgets([budget(per, 10, "tokens", "week")]);
        let allowed = callers.clone().map(|caller| {
            world.caller = caller;
            world.allowed(some_model(10), 2)
        });
        assert_eq!(allowed, expected, "{per}");
    }
}

#[test]
fn a_daily_budget_in_tokyo_resets_at_midnight_there() {
    let mut world =
        World::new(json!({ "budgets": [budget("org", 10, "tokens", "day")], "timezone": "Asia/Tokyo" }));
    world.spend(10);
    assert_eq!(world.reserve(1).retry_after_seconds, Some(50 * 60));
    world.now = time("2027-03-10T15:00:00Z");
    assert!(world.reserve(10).is_allowed());
}

#[test]
fn a_budget_added_in_mid_window_starts_from_what_was_recorded() {
    let mut world = World::new(json!({})).priced();
    world.spend(4000);
    world.wait(24 * 3600);
    world.reserve(1000);
    world.save_org(
        json!({ "budgets": [budget("org", 9, "dollars", "month"), budget("agent", 9000, "tokens", "day")] }),
    );
    assert_eq!(world.used(), [5 * DOLLAR, 1000]);
}

#[test]
fn a_model_with_no_price_is_refused_by_a_dollar_limit_unless_there_is_a_price_for_all() {
    let unknown = || json!({ "model": "new", "input_tokens": 2000 });
    assert_eq!(World::with_budgets([budget("agent", 9000, "tokens", "day")]).code(unknown()), "allow");
    let mut world = World::with_budgets([budget("agent", 10, "dollars", "day")]);
    assert_eq!(world.code(unknown()), "MODEL_PRICE_UNKNOWN");
    world.save_quotas(json!({ "dollars_per_1k_tokens": 0.5 }));
    assert_eq!(world.code(unknown()), "allow");
    assert_eq!(world.used(), [DOLLAR]);
}

#[test]
fn a_free_model_passes_a_spent_budget_and_nothing_passes_a_budget_of_zero() {
    let mut world = World::with_budgets([budget("agent", 1, "dollars", "day")]);
    world.save_prices(json!({ "local": { "input": 0, "output": 0 } }));
    world.save_quotas(json!({ "dollars_per_1k_tokens": 0 }));
    world.spend(5000);
    assert_eq!(
        ["some-model", "local", "other"].map(|model| world.code(json!({ "model": model }))),
        ["BUDGET_EXCEEDED", "allow", "allow"]
    );
    world.save_org(json!({ "budgets": [budget("agent", 0, "dollars", "day")] }));
    assert_eq!(world.code(json!({ "model": "local" })), "BUDGET_EXCEEDED");
}

#[test]
fn cached_input_is_priced_at_the_cache_rate_once() {
    let mut world = World::with_budgets([
        budget("agent", 99, "dollars", "day"),
        budget("agent", 9_000_000, "tokens", "day"),
    ]);
    world.save_prices(json!({ "m": { "input": 2.5, "output": 10, "cache_read": 0.25 } }));
    let receipt = world.report(json!({ "model": "m", "input_tokens": 1_000_000, "cache_read_tokens": 900_000, "cache_write_tokens": 40_000, "output_tokens": 1000 }));
    assert_eq!(json!(receipt.dollars), "0.485");
    assert_eq!(world.used(), [485_000_000, 1_001_000]);
}

#[test]
fn repricing_frees_a_budget_that_a_mistyped_price_exhausted() {
    let mut world = World::with_budgets([budget("agent", 10, "dollars", "month")]);
    let in_flight = world.reserve(2000).id;
    world.spend(20_000);
    world.save_prices(json!({ "some-model": { "input": 1, "output": 1 } }));
    assert!(!world.reserve(1).is_allowed(), "a new price alone leaves the past as it was");
    world.reprice("some-model");
    assert_eq!(world.used(), [22_000_000]);
    world.settle(in_flight, 1000);
    assert_eq!(world.used(), [21_000_000]);

    world.save_prices(json!({ "some-model": { "input": 2, "output": 2 } }));
    world.spend(1000);
    world.save_org(json!({ "budgets": [budget("org", 10, "dollars", "day")] }));
    assert_eq!(world.used(), [23_000_000], "usage after a repricing keeps its own price");
}

#[test]
fn an_agent_can_only_lower_a_budget() {
    let above = vec!["budgets[0].limit ABOVE_ORG_LIMIT".to_owned()];
    for (per, own, expected) in [
        ("agent", budget("agent", 100, "dollars", "month"), vec![]),
        ("agent", budget("agent", 101, "dollars", "month"), above.clone()),
        ("org", budget("agent", 101, "dollars", "month"), above),
        ("key", budget("agent", 101, "dollars", "month"), vec![]),
        ("agent", budget("agent", 101, "tokens", "month"), vec![]),
        ("agent", budget("org", 1, "dollars", "month"), vec!["budgets[0].per INVALID".to_owned()]),
    ] {
        let org = World::with_budgets([budget(per, 100, "dollars", "month")]).policy.org;
        assert_eq!(
            mistakes(AgentLimits::default().merged(&json!({ "budgets": [own] }), &org)),
            expected,
            "{own} under {per}"
        );
    }
    let mut world = World::with_budgets([budget("agent", 100, "dollars", "month")]);
    world.save_agent(json!({ "budgets": [budget("agent", 200, "dollars", "day")] }));
    assert_eq!(review(&world.policy.org.clone(), &world.agent().limits)[0].objection, Objection::Unreachable);
}
