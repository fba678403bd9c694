//! What is answered with no store.

use capstan_rules::Request;
use capstan_rules::decide::outage;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::world::*;

/// "allow", a refusal's code, or "503".
fn answer(world: &World, body: Value) -> &'static str {
    let (agent, request) = (&world.policy.agents[&world.caller.agent], Request::read(&body).unwrap());
    let decision = outage::authorize(&world.policy, agent, &world.caller, &request, Uuid::nil(), world.now);
    assert!(decision.iter().all(|decision| decision.degraded));
    decision.map_or("503", |decision| decision.code.map_or("allow", |code| code.as_str()))
}

fn tool_and_model(world: &World) -> [&'static str; 2] {
    [json!({ "tool": "a" }), json!({ "model": "some-model" })].map(|body| answer(world, body))
}

#[test]
fn rates_alone_let_requests_through() {
    let world = World::new(json!({ "rate_limit_rpm": 1, "call_caps": [cap("other", 1, "hour", "block")] }));
    assert_eq!(tool_and_model(&world), ["allow"; 2]);
}

#[test]
fn quotas_follow_fail_open_where_they_cap_the_request() {
    let mut world = World::new(json!({}));
    world.save_quotas(json!({ "default": { "tokens_per_month": 5 } }));
    assert_eq!(tool_and_model(&world), ["allow"; 2]);
    world.save_quotas(json!({ "fail_open": false }));
    assert_eq!(tool_and_model(&world), ["allow", "503"]);
}

#[test]
fn caps_and_budgets_fail_closed_unless_every_one_fails_open() {
    let limits = |open: bool| json!({ "call_caps": [with(cap("a", 1, "hour", "block"), "fail_open", open)], "budgets": [with(budget("agent", 1, "dollars", "day"), "fail_open", open)] });
    for (org, own, expected) in [(false, true, "503"), (true, false, "503"), (true, true, "allow")] {
        let mut world = World::new(limits(org)).priced();
        world.save_agent(limits(own));
        assert_eq!(tool_and_model(&world), [expected; 2], "{org} {own}");
    }
}

#[test]
fn nothing_is_held_or_collected_and_a_pause_still_holds() {
    let mut world = World::with_caps([with(cap("asks", 0, "hour", "ask"), "fail_open", true)]);
    for call in [
        json!({ "tool": "asks" }),
        json!({ "tool": "a", "hold": "why" }),
        json!({ "tool": "a", "approval_id": Uuid::nil() }),
    ] {
        assert_eq!(answer(&world, call), "503");
    }
    world.agent().paused = true;
    assert_eq!(tool_and_model(&world), ["AGENT_PAUSED"; 2]);
}
