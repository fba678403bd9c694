//! Proposals, hooks and runs of one action, and replies that were lost.

use serde_json::{Value, json};

use crate::world::*;

fn at(stage: &str, tool: &str) -> Value {
    json!({ "tool": tool, "arguments": { "order": 7 }, "session_id": "a", "stage": stage })
}

#[test]
fn a_proposal_takes_the_slot_and_its_first_run_takes_none() {
    for window in ["hour", "conversation"] {
        let mut world = World::with_caps([cap("stripe/refund", 1, window, "block")]);
        assert_eq!(world.code(at("proposed", "stripe/refund")), "allow");
        assert_eq!(world.used(), [1]);
        assert_eq!(world.allowed(at("run", "stripe/refund"), 3), 1);
        assert_eq!(world.used(), [1]);
    }
}

#[test]
fn a_credit_is_for_the_same_call_within_ten_minutes() {
    let mut world = World::with_caps([cap("*", 1, "day", "block")]);
    world.ask(at("proposed", "stripe/refund"));
    let run = at("run", "stripe/refund");
    for other in [
        with(run.clone(), "arguments", json!({ "order": 8 })),
        with(run.clone(), "session_id", "b"),
        at("run", "paypal/refund"),
    ] {
        assert_eq!(world.code(other), "CALL_CAP_EXCEEDED");
    }
    world.wait(599);
    assert_eq!(world.clone().code(run.clone()), "allow");
    world.wait(1);
    assert_eq!(world.code(run), "CALL_CAP_EXCEEDED");
}

#[test]
fn a_run_still_meets_the_caps_that_its_proposal_did_not_pay() {
    let mut world =
        World::with_caps([cap("*refund*", 5, "hour", "block"), cap("stripe/*", 1, "hour", "block")]);
    assert_eq!(world.allowed(at("proposed", "refund"), 2), 2);
    assert_eq!(world.allowed(at("run", "stripe/refund"), 2), 1);
    assert_eq!(world.used(), [2, 1]);
}

#[test]
fn an_action_under_three_names_counts_once_toward_a_cap_added_later() {
    let mut world = World::new(json!({}));
    for call in
        [at("proposed", "stripe_refund"), at("hook", "mcp__stripe__refund"), at("run", "stripe/refund")]
    {
        assert_eq!(world.code(call), "allow");
    }
    let targets = ["*", "stripe/refund", "refund", "stripe_refund"];
    for window in ["hour", "conversation"] {
        world.save_org(json!({ "call_caps": targets.map(|target| cap(target, 9, window, "block")) }));
        assert_eq!(world.used(), [1; 4], "{window}");
    }
}

#[test]
fn a_repeat_at_the_same_checkpoint_is_a_new_call() {
    let mut world = World::with_caps([cap("stripe/refund", 9, "hour", "block")]);
    for (stage, used) in [
        ("proposed", 1),
        ("hook", 1),
        ("hook", 2),
        ("proposed", 3),
        ("run", 3),
        ("run", 3),
        ("run", 3),
        ("run", 4),
    ] {
        world.ask(at(stage, "stripe/refund"));
        assert_eq!(world.used(), [used], "{stage}");
    }
}

#[test]
fn an_approved_proposal_runs_without_a_second_approval() {
    let mut world = World::with_caps([cap("refund", 0, "hour", "ask"), cap("stripe/*", 0, "hour", "ask")]);
    let id = world.held(at("proposed", "refund"));
    world.approve(owner(), id).unwrap();
    assert_eq!(world.code(at("proposed", "refund")), "allow");
    assert_eq!(world.code(at("run", "stripe/refund")), "allow");
    assert_eq!(world.code(at("run", "stripe/refund")), "CALL_CAP_ASK");
}

#[test]
fn a_paid_run_passes_while_its_twin_waits_for_a_person() {
    let mut world = World::with_caps([cap("stripe/refund", 1, "hour", "ask")]);
    world.ask(at("proposed", "stripe/refund"));
    let twin = world.held(at("proposed", "stripe/refund"));
    assert_eq!(world.code(at("run", "stripe/refund")), "allow");
    assert_eq!(world.held(at("run", "stripe/refund")), twin);
}

#[test]
fn a_lost_reply_is_given_again_twice_within_a_minute() {
    let call = json!({ "tool": "stripe/refund", "call_id": "c1" });
    let mut world = World::with_caps([cap("stripe/refund", 2, "hour", "block")]);
    let replayed: Vec<_> =
        (0..4).map(|_| world.ask(call.clone())).map(|reply| (reply.is_allowed(), reply.replayed)).collect();
    assert_eq!(replayed, [(true, false), (true, true), (true, true), (true, false)]);
    assert_eq!(world.used(), [2]);
    world.wait(60);
    assert_eq!(world.code(call), "CALL_CAP_EXCEEDED");
}

#[test]
fn pause_and_rate_limits_apply_to_a_replay() {
    let call = json!({ "tool": "stripe/refund", "call_id": "c1" });
    let mut world = World::new(json!({ "rate_limit_rpm": 2 }));
    assert_eq!(world.allowed(call.clone(), 3), 2);
    let mut world = World::new(json!({}));
    world.ask(call.clone());
    world.agent().paused = true;
    assert_eq!(world.code(call), "AGENT_PAUSED");
}

#[test]
fn a_call_id_on_another_call_is_a_conflict_for_a_minute() {
    let mut world = World::new(json!({}));
    world.ask(json!({ "tool": "a", "call_id": "c1" }));
    assert_eq!(world.code(json!({ "tool": "b", "call_id": "c1" })), "CALL_MISMATCH");
    assert_eq!(world.code(json!({ "tool": "a", "arguments": [1], "call_id": "c1" })), "CALL_MISMATCH");
    world.wait(60);
    assert_eq!(world.code(json!({ "tool": "b", "call_id": "c1" })), "allow");
}

#[test]
fn a_proposal_and_its_run_may_share_a_call_id() {
    let mut world = World::with_caps([cap("refund", 1, "hour", "block")]);
    world.ask(with(at("proposed", "refund"), "call_id", "c1"));
    let run = world.ask(with(at("run", "stripe/refund"), "call_id", "c1"));
    assert!(run.is_allowed() && !run.replayed);
    assert_eq!(world.code(at("run", "stripe/refund")), "CALL_CAP_EXCEEDED");
}

#[test]
fn arguments_are_equal_as_json_values_with_numbers_exact() {
    let same = |first: &str, second: &str| {
        let call = |arguments: &str| json!({ "tool": "a", "call_id": "c", "arguments": arguments.parse::<Value>().unwrap() });
        let mut world = World::new(json!({}));
        world.ask(call(first));
        world.ask(call(second)).replayed
    };
    for (first, second) in [
        (r#"{"a":1,"b":[2]}"#, r#"{"b":[2],"a":1}"#),
        ("100", "1e2"),
        ("0.50", "5E-1"),
        ("-0", "0.0"),
        ("null", "{}"),
    ] {
        assert!(same(first, second), "{first} and {second}");
    }
    for (first, second) in [
        ("9007199254740993", "9007199254740992"),
        ("0.1", "0.10000000000000000001"),
        ("10", "1"),
        ("0.01", "0.1"),
        ("-1", "1"),
        ("1", r#""1""#),
        ("[[1],2]", "[[1,2]]"),
        (r#"["ab","c"]"#, r#"["a","bc"]"#),
        ("1e99999999999999999999", "2e99999999999999999999"),
    ] {
        assert!(!same(first, second), "{first} and {second}");
    }
}

#[test]
fn a_credit_waives_no_cap_that_was_added_after_it() {
    for (limit, action, expected) in [
        (0, "block", "CALL_CAP_EXCEEDED"),
        (1, "block", "CALL_CAP_EXCEEDED"),
        (1, "ask", "CALL_CAP_ASK"),
        (2, "block", "allow"),
    ] {
        let mut world = World::new(json!({}));
        world.allowed(at("proposed", "stripe/refund"), 2);
        world.save_org(json!({ "call_caps": [cap("stripe/refund", limit, "hour", action)] }));
        assert_eq!(
            (world.code(at("run", "stripe/refund")), world.used()),
            (expected, vec![2]),
            "{limit} {action}"
        );
    }
}

#[test]
fn a_cap_that_was_paid_stops_the_run_only_by_going_to_zero() {
    for (limit, expected) in [(1, "allow"), (0, "CALL_CAP_EXCEEDED")] {
        let mut world = World::with_caps([cap("stripe/refund", 9, "hour", "block")]);
        world.allowed(at("proposed", "stripe/refund"), 3);
        world.save_org(json!({ "call_caps": [cap("stripe/refund", limit, "hour", "block")] }));
        assert_eq!(world.code(at("run", "stripe/refund")), expected);
    }
}

#[test]
fn a_credit_passes_neither_its_own_hold_nor_a_denial() {
    let (mut world, run) = (World::new(json!({})), at("run", "stripe/refund"));
    world.ask(at("proposed", "stripe/refund"));
    let id = world.held(with(run.clone(), "hold", "Large"));
    assert_eq!(world.held(run.clone()), id);
    world.answer(owner(), id, false, "").unwrap();
    assert_eq!(world.code(run), "APPROVAL_DENIED");
}
