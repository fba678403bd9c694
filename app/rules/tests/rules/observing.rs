//! Limits that count and record, and refuse nothing.

use capstan_rules::decide::outage;
use capstan_rules::{AgentLimits, ApprovalStatus, Decision, OrgLimits, Request, Tool};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::documents::mistakes;
use crate::world::*;

fn observing(limit: Value) -> Value {
    with(with(limit, "mode", "observe"), "id", "trial")
}

fn refunds(limit: i64, action: &str) -> Value {
    cap("stripe/refund", limit, "hour", action)
}

fn refund() -> Value {
    json!({ "tool": "stripe/refund" })
}

/// The refusals that an allowed request would have had.
fn observed(decision: Decision) -> Vec<&'static str> {
    assert!(decision.is_allowed(), "{decision:?}");
    decision.observed.iter().map(|limit| limit.code.as_str()).collect()
}

#[test]
fn a_cap_counts_past_its_size_and_says_what_it_would_have_done() {
    for (action, code) in [("block", "CALL_CAP_EXCEEDED"), ("ask", "CALL_CAP_ASK")] {
        let mut world = World::with_caps([observing(refunds(2, action))]);
        let replies: Vec<_> = (0..4).map(|_| observed(world.ask(refund()))).collect();
        assert_eq!(replies, [vec![], vec![], vec![code], vec![code]]);
        assert_eq!(
            world.meters().iter().map(|meter| (meter.used, meter.stopped)).collect::<Vec<_>>(),
            [(4, 2)]
        );
    }
}

#[test]
fn neither_zero_nor_a_missing_conversation_or_price_refuses() {
    let caps =
        [cap("a", 0, "hour", "block"), with(cap("b", 5, "conversation", "block"), "require_session", true)];
    let mut world = World::new(json!({
        "call_caps": caps.map(|cap| with(cap, "mode", "observe")),
        "budgets": [observing(budget("agent", 5, "dollars", "day"))],
    }));
    assert_eq!(observed(world.ask(json!({ "tool": "a" }))), ["CALL_CAP_EXCEEDED"]);
    assert_eq!(observed(world.ask(json!({ "tool": "b" }))), ["SESSION_REQUIRED"]);
    assert_eq!(observed(world.reserve(1)), ["MODEL_PRICE_UNKNOWN"]);

    world.save_agent(json!({ "budgets": [budget("agent", 50, "dollars", "day")] }));
    assert_eq!(world.code(json!({ "model": "some-model" })), "MODEL_PRICE_UNKNOWN");
}

#[test]
fn a_budget_reserves_and_settles_past_its_size() {
    let mut world = World::with_budgets([observing(budget("agent", 10, "tokens", "day"))]);
    assert!(observed(world.reserve(10)).is_empty());
    let past = world.reserve(5);
    world.settle(past.id, 3);
    assert_eq!((observed(past), world.used()), (vec!["BUDGET_EXCEEDED"], vec![13]));
}

#[test]
fn an_outage_an_approver_and_the_gateway_all_pass_it_by() {
    let mut world = World::new(json!({
        "call_caps": [observing(refunds(0, "block"))],
        "budgets": [observing(budget("agent", 0, "dollars", "day"))],
    }));
    for body in [refund(), json!({ "model": "unpriced" })] {
        let (agent, request) = (&world.policy.agents[&world.caller.agent], Request::read(&body).unwrap());
        let decision =
            outage::authorize(&world.policy, agent, &world.caller, &request, Uuid::nil(), world.now);
        assert!(observed(decision.unwrap()).is_empty());
    }
    assert!(!world.policy.may_stop(&world.caller.agent, &Tool::parse("stripe/refund").unwrap()));

    let call = with(refund(), "hold", "A large one.");
    let id = world.held(call.clone());
    assert_eq!(world.approve(owner(), id), Ok(ApprovalStatus::Approved));
    assert_eq!(observed(world.ask(call)), ["CALL_CAP_EXCEEDED"]);
}

#[test]
fn an_enforcing_cap_on_the_same_count_still_stops_and_is_the_one_named() {
    let mut world = World::with_caps([refunds(3, "block")]);
    world.save_agent(json!({ "call_caps": [observing(refunds(1, "block"))] }));
    let first = world.ask(refund()).limit.unwrap();
    assert_eq!((first.limit, first.remaining()), (3, 2));
    assert_eq!(world.allowed(refund(), 5), 2);
    let refusal = world.ask(refund());
    assert_eq!((refusal.limit.unwrap().limit, refusal.observed), (3, vec![]));
    assert_eq!(
        world.meters().iter().map(|meter| (meter.used, meter.stopped)).collect::<Vec<_>>(),
        [(3, 4), (3, 2)]
    );
}

#[test]
fn switching_mode_keeps_the_count() {
    let trial = observing(refunds(2, "block"));
    let mut world = World::with_caps([trial.clone()]);
    assert_eq!(world.allowed(refund(), 3), 3);
    world.save_org(json!({ "call_caps": [with(trial.clone(), "mode", "enforce")] }));
    assert_eq!((world.call("stripe/refund"), world.used()), ("CALL_CAP_EXCEEDED", vec![3]));
    world.save_org(json!({ "call_caps": [trial] }));
    assert_eq!((world.call("stripe/refund"), world.used()), ("allow", vec![4]));
}

#[test]
fn an_action_is_observed_once_at_its_checkpoints() {
    let mut world = World::with_caps([observing(refunds(0, "block"))]);
    let seen =
        ["proposed", "hook", "run"].map(|stage| observed(world.ask(with(refund(), "stage", stage))).len());
    assert_eq!((seen, world.used()), ([1, 0, 0], vec![1]));
}

#[test]
fn a_proposal_that_was_only_observed_is_no_credit_with_a_cap_that_now_enforces() {
    let trial = observing(refunds(1, "block"));
    let proposed = with(refund(), "stage", "proposed");
    for enforcing in [json!([refunds(1, "block")]), json!([trial, refunds(1, "block")])] {
        let mut world = World::with_caps([trial.clone()]);
        assert_eq!(world.allowed(proposed.clone(), 3), 3);
        world.save_org(json!({ "call_caps": enforcing }));
        world.save_org(json!({ "rate_limit_rpm": 100 }));
        assert_eq!(world.call("stripe/refund"), "CALL_CAP_EXCEEDED");

        world.wait(3600);
        assert_eq!([world.code(proposed.clone()), world.call("stripe/refund")], ["allow"; 2]);
    }
}

#[test]
fn the_organizations_is_no_ceiling_and_an_agents_is_checked_like_any_other() {
    let limits = |size: i64, mode: &str| {
        json!({
            "call_caps": [with(refunds(size, "block"), "mode", mode)],
            "budgets": [with(budget("agent", size, "tokens", "day"), "mode", mode)],
        })
    };
    let org = |mode| OrgLimits::default().merged(&limits(5, mode)).unwrap();
    let above = ["budgets[0].limit ABOVE_ORG_LIMIT", "call_caps[0].limit ABOVE_ORG_LIMIT"];
    let refused = |own: &AgentLimits, mode| {
        let mut found = mistakes(own.merged(&limits(9, mode), &org("enforce")));
        found.sort();
        found
    };
    assert!(AgentLimits::default().merged(&limits(9, "enforce"), &org("observe")).is_ok());
    assert_eq!(refused(&AgentLimits::default(), "observe"), above);
    let saved = AgentLimits::default().merged(&limits(9, "observe"), &org("observe")).unwrap();
    assert_eq!(refused(&saved, "enforce"), above);
}
