use capstan_rules::decide::outage;
use capstan_rules::lower_only::review;
use capstan_rules::{AgentLimits, ApprovalStatus, Exceptable, OrgLimits, Request, Verdict};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::world::*;

fn refund() -> Value {
    json!({ "tool": "stripe/refund" })
}

fn refunds(limit: i64, action: &str) -> Value {
    cap("stripe/refund", limit, "hour", action)
}

#[test]
fn a_higher_value_holds_for_one_agent_until_it_expires_and_the_count_is_kept() {
    let mut world = World::with_caps([refunds(2, "block")]);
    world.except(0, 5, Some(600));
    assert_eq!(world.allowed(refund(), 3), 3);
    world.wait(599);
    assert_eq!(world.allowed(refund(), 1), 1);
    assert_eq!(world.meters()[0].limit, 5);

    world.wait(1);
    assert_eq!((world.meters()[0].limit, world.used()), (2, vec![4]));
    assert!(world.ask(refund()).message.starts_with("This agent may make 2 calls"));
    world.except(0, 5, None);
    assert_eq!(world.allowed(refund(), 9), 1);
    assert!(world.ask(refund()).message.starts_with("This agent may make 5 calls"));

    world.caller = key(2, "billing", None);
    assert_eq!(world.allowed(refund(), 9), 2);
}

#[test]
fn a_refusal_says_when_there_is_room_given_that_the_exception_expires() {
    // The hour has 3,000 seconds left.
    for (usual, value, calls, wait) in
        [(5, 0, 0, Some(600)), (5, 1, 1, Some(600)), (1, 2, 2, Some(3000)), (0, 2, 2, None)]
    {
        let mut world = World::with_caps([refunds(usual, "block")]);
        world.except(0, value, Some(600));
        assert_eq!(world.allowed(refund(), 9), calls);
        assert_eq!(world.ask(refund()).retry_after_seconds, wait, "{usual} {value}");
    }
}

#[test]
fn the_rate_and_a_budget_for_each_agent_take_exceptions_and_shared_counts_do_not() {
    let budgets = ["org", "agent", "person", "key"]
        .map(|per| budget(per, if per == "agent" { 1 } else { 99 }, "dollars", "day"));
    let mut world =
        World::new(json!({ "rate_limit_rpm": 1, "rate_limit_rpm_per_key": 99, "budgets": budgets })).priced();
    let ids: Vec<_> = Exceptable::all(&world.policy.org).iter().map(|limit| limit.id.to_string()).collect();
    assert_eq!(ids, ["rate_limit_rpm", "agent dollars day"]);

    world.except(0, 3, None);
    world.except(1, 2 * DOLLAR, None);
    assert!(world.reserve(2000).is_allowed());
    assert!(world.reserve(1).message.starts_with("This agent may use $2 a day, and has used that up."));
    assert_eq!(world.allowed(refund(), 9), 2);
    assert!(world.ask(refund()).message.starts_with("This agent may make 3 requests a minute"));
    assert!(world.meters().iter().all(|meter| !meter.superseded));
}

#[test]
fn an_agents_own_limit_may_rise_to_the_exception_and_is_superseded_once_that_expires() {
    let mut world = World::with_caps([refunds(2, "block")]);
    world.except(0, 5, Some(60));
    let (org, now) = (world.policy.org.clone(), world.now);
    let above: AgentLimits = serde_json::from_value(json!({ "call_caps": [refunds(6, "block")] })).unwrap();
    let finding = review(&world.agent().ceilings(&org, now), &above).remove(0);
    assert_eq!((finding.ceiling, finding.ceiling_id), (Some(5), Some(org.call_caps[0].id.clone())));

    // It has the same id as the organization's, and keeps its own size.
    world.save_agent(json!({ "call_caps": [refunds(4, "block")] }));
    assert_eq!(world.allowed(refund(), 9), 4);
    assert!(!world.meters()[1].superseded);
    world.wait(60);
    assert!(world.meters()[1].superseded);
}

#[test]
fn a_held_call_is_worded_and_checked_again_by_the_exception() {
    for (waits, outcome) in [(0, ApprovalStatus::Approved), (60, ApprovalStatus::Blocked)] {
        let mut world = World::with_caps([refunds(0, "ask"), refunds(1, "block")]);
        world.except(0, 2, None);
        world.except(1, 9, Some(60));
        assert_eq!(world.allowed(refund(), 2), 2);
        let id = world.held(refund());
        let held = json!(world.memory.approval(id, world.now)).to_string();
        assert!(held.contains("At most 2 calls to stripe/refund an hour, then ask a person"), "{held}");
        world.wait(waits);
        assert_eq!(world.approve(owner(), id), Ok(outcome));
    }
}

#[test]
fn a_value_of_zero_needs_no_conversation_and_no_database() {
    for (usual, value, verdict) in [(5, 0, Verdict::Block), (0, 5, Verdict::Allow)] {
        let per_conversation = cap("stripe/refund", usual, "conversation", "block");
        let mut world = World::with_caps([with(per_conversation, "fail_open", true)]);
        world.except(0, value, None);
        assert_eq!(world.ask(refund()).decision, verdict);
        let (agent, request) = (&world.policy.agents[&world.caller.agent], Request::read(&refund()).unwrap());
        let degraded =
            outage::authorize(&world.policy, agent, &world.caller, &request, Uuid::nil(), world.now);
        assert_eq!(degraded.unwrap().decision, verdict);
    }
}

#[test]
fn it_loosens_no_other_limit_even_one_that_takes_the_same_id() {
    let named = |cap: Value| with(cap, "id", "refunds");
    for other in [
        vec![named(cap("stripe/*", 1, "hour", "block"))],
        vec![named(cap("stripe/refund", 1, "day", "block"))],
        vec![named(refunds(1, "ask"))],
        vec![named(refunds(2, "block")), refunds(1, "block")],
    ] {
        let mut world = World::with_caps([named(refunds(2, "block"))]);
        world.except(0, 9, None);
        world.save_org(json!({ "call_caps": other }));
        assert_eq!(world.allowed(refund(), 9), 1, "{other:?}");
    }
}

#[test]
fn a_limit_is_followed_through_a_renaming_only_when_that_is_unmistakable() {
    let limits = |ids: &str| {
        let caps: Vec<_> = ids.split_whitespace().map(|id| with(refunds(2, "block"), "id", id)).collect();
        Exceptable::all(&OrgLimits::default().merged(&json!({ "call_caps": caps })).unwrap())
    };
    for (before, after, expected) in [
        ("a", "b a", Some("a")),
        ("a", "b", Some("b")),
        ("a b", "b c", Some("c")),
        ("a", "", None),
        ("a b", "b", None),
        ("a", "b c", None),
        ("a b", "c", None),
    ] {
        let (old, new) = (limits(before), limits(after));
        assert_eq!(
            old[0].successor(&old, &new).map(|limit| limit.id.as_str()),
            expected,
            "{before} to {after}"
        );
    }
}
