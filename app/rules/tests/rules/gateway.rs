//! What differs for requests that the gateway makes.

use capstan_rules::*;
use serde_json::json;
use uuid::Uuid;

use crate::world::*;

fn budgeted() -> World {
    World::with_budgets([budget("agent", 9000, "tokens", "day"), budget("agent", 9, "dollars", "day")])
}

fn reserve(world: &mut World, tokens: i64) -> Uuid {
    let model = "some-model".parse().unwrap();
    let request =
        ModelRequest { model, input_tokens: Some(tokens), max_output_tokens: None, by_gateway: true };
    world.decide(&Request::new(Ask::Model(request))).id
}

fn settle(world: &mut World, reservation: Uuid, response_id: &str, used: Used) {
    let settlement = Settlement { reservation, response_id: response_id.parse().ok(), used, degraded: None };
    let agent = &world.policy.agents[&world.caller.agent];
    world
        .memory
        .run(world.now, |ledger| decide::settle(&world.policy, agent, &world.caller, &settlement, ledger));
}

fn tokens(input: i64) -> Usage {
    Usage { input, ..Usage::default() }
}

fn propose(world: &mut World, tool: &str) -> Decision {
    let call = ToolCall::new(tool.parse().unwrap(), Arguments::new(&json!({})));
    world.decide(&Request::new(Ask::Tool(ToolCall { in_reply: true, stage: Stage::Proposed, ..call })))
}

#[test]
fn only_the_gateway_settles_its_own_reservations_and_only_once() {
    let mut world = budgeted();
    let (ours, theirs) = (reserve(&mut world, 2000), world.reserve(1000).id);
    assert!(!world.report(json!({ "id": ours, "model": "some-model", "input_tokens": 0 })).settled);
    settle(&mut world, theirs, "a", Used::Nothing);
    assert_eq!(world.used(), [3000, 3 * DOLLAR]);

    settle(&mut world, ours, "b", Used::Reported(tokens(1000)));
    settle(&mut world, ours, "c", Used::Nothing);
    assert_eq!(world.used(), [2000, 2 * DOLLAR]);
}

#[test]
fn a_refusal_settles_at_nothing_and_an_estimate_is_charged() {
    for (used, expected) in [(Used::Nothing, 0), (Used::Estimated(tokens(700)), 700)] {
        let mut world = budgeted();
        let id = reserve(&mut world, 2000);
        settle(&mut world, id, "a", used);
        assert_eq!(world.used()[0], expected);
    }
}

#[test]
fn a_response_counts_once_at_the_gateways_figure_whichever_comes_first() {
    for (model, claimed) in [("some-model", 0), ("some-model", 1000), ("some-model", 5000), ("free", 1000)] {
        let mut world = budgeted();
        world.save_prices(json!({ "free": { "input": 0, "output": 0 } }));
        let claim = json!({ "response_id": "a", "model": model, "input_tokens": claimed });
        let id = reserve(&mut world, 2000);
        world.report(claim.clone());
        settle(&mut world, id, "a", Used::Reported(tokens(1000)));
        assert!(world.report(claim).duplicate);
        assert_eq!(world.used(), [1000, DOLLAR]);
    }
}

#[test]
fn an_upstream_that_repeats_an_id_is_charged_each_time() {
    let mut world = budgeted();
    for _ in 0..3 {
        let id = reserve(&mut world, 2000);
        settle(&mut world, id, "always-the-same", Used::Reported(tokens(1000)));
    }
    assert_eq!(world.used(), [3000, 3 * DOLLAR]);
}

#[test]
fn a_call_in_a_reply_meets_caps_and_not_request_rates() {
    let mut world =
        World::new(json!({ "rate_limit_rpm": 1, "call_caps": [cap("refund", 2, "hour", "block")] }));
    assert_eq!(world.call("search"), "allow");
    let codes = [(); 3].map(|()| propose(&mut world, "refund").code);
    assert_eq!(codes, [None, None, Some(Code::CallCapExceeded)]);
    assert_eq!(world.call("refund"), "AGENT_RATE_LIMIT", "its run is a request");
}

#[test]
fn only_a_matching_cap_or_a_pause_may_stop_a_proposal() {
    let mut world = World::with_caps([cap("stripe/refund", 2, "hour", "block")]);
    let may_stop =
        |world: &World, tool: &str| world.policy.may_stop(&world.caller.agent, &tool.parse().unwrap());
    assert!(may_stop(&world, "mcp__stripe__refund") && may_stop(&world, "stripe_refund"));
    assert!(!may_stop(&world, "search"));
    world.agent().paused = true;
    assert!(may_stop(&world, "search"));
}
