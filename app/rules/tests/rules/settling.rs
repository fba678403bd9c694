//! Usage reports against reservations and resets.

use capstan_rules::{Rejection, UsageReport};
use proptest::prelude::*;
use serde_json::json;

use crate::documents::mistakes;
use crate::world::*;

fn hourly() -> World {
    World::with_budgets([budget("agent", 1000, "tokens", "hour")])
}

#[test]
fn a_report_replaces_its_reservation_even_with_zero_or_past_the_limit() {
    for reported in [0, 300, 5000] {
        let mut world = hourly();
        let id = world.reserve(600).id;
        assert_eq!(world.used(), [600]);
        assert!(world.settle(id, reported).settled);
        assert_eq!(world.used(), [reported]);
    }
}

#[test]
fn a_report_settles_in_the_window_of_its_request() {
    let mut world = World::with_budgets([
        budget("agent", 1000, "tokens", "hour"),
        budget("agent", 9000, "tokens", "day"),
    ]);
    let id = world.reserve(600).id;
    world.wait(3600);
    world.spend(50);
    world.settle(id, 100);
    assert_eq!(world.used(), [50, 150]);
}

#[test]
fn a_report_is_for_its_requests_model_and_person_whatever_it_says() {
    let mut world = World::with_budgets([budget("person", 1, "dollars", "day")]);
    world.save_prices(json!({ "local": { "input": 0, "output": 0 } }));
    let asker = key(1, "support", Some("a@example.com"));
    world.caller = asker.clone();
    let id = world.reserve(1).id;
    world.caller = key(2, "support", Some("b@example.com"));
    world.report(json!({ "id": id, "model": "local", "input_tokens": 1000 }));
    assert!(world.reserve(1).is_allowed());
    world.caller = asker;
    assert!(!world.reserve(1).is_allowed());
}

#[test]
fn another_agent_or_another_tenants_key_cannot_settle_a_reservation() {
    let mut world = hourly();
    let id = world.ask(json!({ "model": "some-model", "input_tokens": 600, "tenant_id": "acme" })).id;
    world.caller = key(2, "billing", None);
    assert!(!world.report(json!({ "id": id, "model": "some-model", "input_tokens": 0 })).settled);
    world.caller = key(3, "support", None);
    world.caller.tenant = Some("globex".parse().unwrap());
    assert!(matches!(
        world.try_report(json!({ "id": id, "input_tokens": 0 })),
        Err(Rejection::TenantMismatch(_))
    ));
    assert_eq!(world.used(), [600]);
}

#[test]
fn usage_counts_once_for_an_id_and_once_for_a_response() {
    let mut world = hourly();
    let report =
        |id: &str| json!({ "id": id, "model": "some-model", "input_tokens": 100, "response_id": "r1" });
    let id = world.reserve(600).id.to_string();
    assert_eq!(
        ["own", "own", "other", &id, &id].map(|id| world.report(report(id)).duplicate),
        [false, true, true, true, true]
    );
    assert_eq!(world.used(), [100]);
}

#[test]
fn a_paused_agents_usage_is_still_recorded() {
    let mut world = hourly();
    world.agent().paused = true;
    world.spend(70);
    assert_eq!(world.used(), [70]);
}

#[test]
fn a_report_from_before_a_reset_does_not_lower_the_new_count() {
    let mut world = hourly();
    let (over, under) = (world.reserve(600).id, world.reserve(100).id);
    world.reset_budgets();
    world.spend(200);
    world.settle(over, 10);
    assert_eq!(world.used(), [200]);
    world.settle(under, 130);
    assert_eq!(world.used(), [230]);
}

#[test]
fn a_reset_outlasts_adding_the_budget_again_and_repricing() {
    let limits = json!({ "budgets": [budget("agent", 10, "dollars", "day")] });
    let mut world = World::new(limits.clone()).priced();
    world.spend(9000);
    world.reset_budgets();
    world.save_org(json!({ "budgets": null }));
    world.spend(2000);
    world.save_org(limits);
    assert_eq!(world.used(), [2 * DOLLAR]);
    world.reprice("some-model");
    assert_eq!(world.used(), [2 * DOLLAR]);
}

#[test]
fn a_bad_report_names_its_fields() {
    for (body, field) in [
        (json!({ "output_tokens": -1 }), "output_tokens INVALID"),
        (json!({ "id": "a" }), "input_tokens REQUIRED"),
        (json!({ "input_tokens": 5, "cache_read_tokens": 6 }), "input_tokens INVALID"),
    ] {
        assert_eq!(mistakes(UsageReport::read(&body)), [field]);
    }
    assert!(
        matches!(hourly().try_report(json!({ "input_tokens": 1 })), Err(Rejection::Invalid(error)) if error.field == "model")
    );
}

#[test]
fn the_largest_reports_fill_a_budget_rather_than_overflow_it() {
    let mut world = World::with_budgets([budget("agent", 1_000_000_000, "dollars", "day")]);
    (0..20).for_each(|_| world.spend((1 << 53) - 1));
    assert!(!world.reserve(1).is_allowed());
}

#[test]
fn a_response_named_only_in_a_repeated_report_still_counts_once() {
    let (mut world, report) = (hourly(), json!({ "model": "some-model", "input_tokens": 100 }));
    world.report(with(report.clone(), "id", "a"));
    world.report(with(with(report.clone(), "id", "a"), "response_id", "r1"));
    assert!(world.report(with(report, "response_id", "r1")).duplicate);
}

#[test]
fn a_model_whose_price_was_removed_settles_at_the_price_that_it_reserved_at() {
    let mut world = World::with_budgets([budget("agent", 99, "dollars", "day")]);
    let id = world.reserve(10_000).id;
    world.save_prices(json!({ "some-model": null }));
    world.settle(id, 9000);
    assert_eq!(world.used(), [9 * DOLLAR]);
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    /// The model: each request counts its report, or else its estimate, less what a reset forgave it.
    #[test]
    fn reserving_settling_and_resetting_in_any_order_lose_nothing(steps in prop::collection::vec((0..10, 0..500i64, any::<prop::sample::Index>()), 1..40)) {
        let mut world = World::with_budgets([budget("agent", 2500, "tokens", "day")]);
        let (mut requests, mut was_reset) = (Vec::new(), false);
        for (action, tokens, which) in steps {
            match action {
                0 => {
                    world.reset_budgets();
                    was_reset = true;
                    requests.iter_mut().for_each(|(_, amount, forgiven, _)| *forgiven = *amount);
                }
                1..5 if !requests.is_empty() => {
                    let (id, amount, _, settled) = which.get_mut(&mut requests);
                    prop_assert_eq!(world.settle(*id, tokens).duplicate, *settled);
                    if !std::mem::replace(settled, true) {
                        *amount = tokens;
                    }
                }
                _ => requests.extend(Some(world.reserve(tokens)).filter(|reply| reply.is_allowed()).map(|reply| (reply.id, tokens, 0, false))),
            }
            let expected: i64 = requests.iter().map(|(_, amount, forgiven, _)| (amount - forgiven).max(0)).sum();
            prop_assert_eq!(world.used(), [expected], "reset: {}", was_reset);
        }
        // A budget that no reset touched finds every token in the tallies.
        world.save_org(json!({ "budgets": [budget("org", 1, "tokens", "month")] }));
        prop_assert_eq!(world.used(), [requests.iter().map(|(_, amount, ..)| amount).sum::<i64>()]);
    }
}
