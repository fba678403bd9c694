//! A call that stops to ask for input, and the requests that continue it.

use capstan_rules::{Ask, Code, Decision, Request, decide};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::world::*;

fn refund() -> Value {
    json!({ "tool": "stripe/refund", "arguments": { "order": 7 }, "session_id": "a" })
}

fn stop(world: &mut World, state: &str, round: u8) {
    let (request, agent) = (Request::read(&refund()).unwrap(), &world.policy.agents[&world.caller.agent]);
    world.memory.run(world.now, |ledger| {
        decide::expect_input(&world.policy, agent, &world.caller, &request, (state, round), ledger)
    });
}

fn go_on(world: &mut World, call: Value, state: &str) -> Decision {
    let (mut request, agent) = (Request::read(&call).unwrap(), &world.policy.agents[&world.caller.agent]);
    if let Ask::Tool(call) = &mut request.ask {
        call.continues = Some(state.into());
    }
    world.memory.run(world.now, |ledger| {
        decide::authorize(&world.policy, agent, &world.caller, &request, Uuid::max(), ledger)
    })
}

/// A cap of one, taken by a call that then stopped with the state `s`.
fn stopped() -> World {
    let mut world = World::with_caps([cap("stripe/refund", 1, "day", "block")]);
    assert_eq!(world.code(refund()), "allow");
    stop(&mut world, "s", 0);
    world
}

#[test]
fn a_call_that_stopped_for_input_goes_on_once_without_a_slot() {
    let mut world = stopped();
    assert!(go_on(&mut world, refund(), "s").is_allowed());
    assert_eq!(go_on(&mut world, refund(), "s").code, Some(Code::CallCapExceeded));
    assert_eq!(world.used(), [1]);
}

#[test]
fn only_the_same_call_with_the_same_state_goes_on_and_within_an_hour() {
    let mut world = stopped();
    assert_eq!(world.code(refund()), "CALL_CAP_EXCEEDED");
    for (call, state) in [
        (refund(), "other"),
        (with(refund(), "arguments", json!({ "order": 8 })), "s"),
        (with(refund(), "session_id", "b"), "s"),
    ] {
        assert_eq!(go_on(&mut world, call, state).code, Some(Code::CallCapExceeded));
    }
    world.wait(3599);
    assert!(go_on(&mut world.clone(), refund(), "s").is_allowed());
    world.wait(1);
    assert_eq!(go_on(&mut world, refund(), "s").code, Some(Code::CallCapExceeded));
}

#[test]
fn one_call_goes_on_at_most_ten_times() {
    let mut world = stopped();
    for round in 1..=10 {
        let decision = go_on(&mut world, refund(), "s");
        assert_eq!((decision.code, decision.round), (None, round));
        stop(&mut world, "s", decision.round);
    }
    assert_eq!(go_on(&mut world, refund(), "s").code, Some(Code::CallCapExceeded));
}

#[test]
fn a_pause_or_a_rate_limit_delays_a_continuation_and_does_not_use_it() {
    let mut world = stopped();
    world.agent().paused = true;
    assert_eq!(go_on(&mut world, refund(), "s").code, Some(Code::AgentPaused));
    world.agent().paused = false;
    world.save_org(json!({ "rate_limit_rpm": 0 }));
    assert_eq!(go_on(&mut world, refund(), "s").code, Some(Code::AgentRateLimit));
    world.save_org(json!({ "rate_limit_rpm": null }));
    assert!(go_on(&mut world, refund(), "s").is_allowed());
}
