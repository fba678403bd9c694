use capstan_rules::ApprovalStatus::*;
use capstan_rules::Unanswerable;
use serde_json::{Value, json};

use crate::world::*;

fn refund(order: i64) -> Value {
    json!({ "tool": "stripe/refund", "arguments": { "order": order } })
}

fn always_asks() -> World {
    World::with_caps([cap("stripe/refund", 0, "hour", "ask")])
}

#[test]
fn past_an_asking_cap_each_call_is_held_and_takes_its_slot_on_release() {
    let mut world = World::with_caps([cap("stripe/refund", 1, "hour", "ask")]);
    assert_eq!(world.code(refund(1)), "allow");
    let (second, third) = (world.held(refund(2)), world.held(refund(3)));
    assert_ne!(second, third);
    assert_eq!(world.approve(owner(), second), Ok(Approved));
    assert_eq!(world.used(), [1]);
    assert_eq!(world.code(refund(2)), "allow");
    assert_eq!((world.used(), world.status(second), world.status(third)), (vec![2], Released, Pending));
}

#[test]
fn an_approval_releases_one_call_once() {
    let mut world = always_asks();
    let id = world.held(refund(1));
    assert_eq!(world.held(refund(1)), id);
    assert_eq!(world.held(with(refund(1), "approval_id", id)), id);
    world.approve(owner(), id).unwrap();
    assert_eq!(world.code(with(refund(1), "approval_id", id)), "allow");
    assert_eq!(world.code(with(refund(1), "approval_id", id)), "APPROVAL_USED");
    assert_ne!(world.held(refund(1)), id);
}

#[test]
fn an_approval_covers_no_other_call() {
    let mut world = always_asks();
    let id = world.held(refund(1));
    world.approve(owner(), id).unwrap();
    for other in [refund(2), with(refund(1), "session_id", "b"), with(refund(1), "tenant_id", "acme")] {
        assert_eq!(world.code(with(other.clone(), "approval_id", id)), "CALL_MISMATCH");
        assert_ne!(world.held(other), id);
    }
    for other in [key(2, "billing", None), key(3, "support", Some("owner@example.com"))] {
        world.caller = other;
        assert_eq!(world.code(with(refund(1), "approval_id", id)), "CALL_MISMATCH");
    }
    assert_eq!(world.status(id), Approved);
}

#[test]
fn a_callers_own_policy_can_hold_a_call() {
    let (mut world, call) = (World::new(json!({})), with(refund(1), "hold", "Over $500"));
    let reply = world.ask(call.clone());
    assert!(reply.message.contains("Over $500"));
    assert_eq!(world.code(call.clone()), "HELD");
    world.approve(owner(), reply.approval.unwrap().id).unwrap();
    assert_eq!(world.allowed(call, 2), 1);
}

#[test]
fn a_call_is_stopped_rather_than_held_when_a_stopping_limit_is_used_up() {
    let mut world =
        World::with_caps([cap("stripe/refund", 0, "hour", "ask"), cap("stripe/*", 1, "hour", "block")]);
    world.call("stripe/charge");
    assert_eq!(world.code(refund(1)), "CALL_CAP_EXCEEDED");
    assert_eq!(world.code(json!({ "tool": "stripe/charge", "hold": "why" })), "CALL_CAP_EXCEEDED");
}

#[test]
fn an_approval_never_lifts_a_stopping_limit() {
    let mut world =
        World::with_caps([cap("stripe/refund", 0, "hour", "ask"), cap("stripe/*", 1, "hour", "block")]);
    let (early, late) = (world.held(refund(1)), world.held(refund(2)));
    assert_eq!(world.approve(admin(), early), Ok(Approved));
    world.call("stripe/charge");
    assert_eq!(world.approve(admin(), late), Ok(Blocked));
    assert_eq!(world.code(refund(1)), "CALL_CAP_EXCEEDED");
    assert_eq!(world.status(early), Blocked);
    world.wait(3600);
    assert_eq!(world.code(with(refund(2), "approval_id", late)), "CALL_CAP_EXCEEDED");
}

#[test]
fn an_approval_outlasts_a_rate_limit_and_a_pause() {
    let mut world = always_asks();
    let id = world.held(refund(1));
    world.approve(owner(), id).unwrap();
    world.save_org(json!({ "rate_limit_rpm": 0 }));
    assert_eq!(world.code(refund(1)), "AGENT_RATE_LIMIT");
    world.save_org(json!({ "rate_limit_rpm": null }));
    world.agent().paused = true;
    assert_eq!(world.code(refund(1)), "AGENT_PAUSED");
    world.agent().paused = false;
    assert_eq!(world.code(refund(1)), "allow");
}

#[test]
fn approvers_replace_the_owners() {
    let lead = || member("lead@example.com");
    let asks = |approvers: Value| {
        World::with_caps([with(cap("stripe/refund", 0, "hour", "ask"), "approvers", approvers)])
    };
    let mut world = asks(json!("admins"));
    let id = world.held(refund(1));
    assert_eq!(world.approve(owner(), id), Err(Unanswerable::NotTheirs));
    assert_eq!(world.approve(lead(), id), Err(Unanswerable::Unknown));
    assert_eq!(world.approve(admin(), id), Ok(Approved));

    let mut world = asks(json!(["Lead@example.com"]));
    let id = world.held(refund(1));
    assert_eq!(world.approve(owner(), id), Err(Unanswerable::NotTheirs));
    assert_eq!(world.approve(lead(), id), Ok(Approved));
    assert_eq!(world.code(refund(1)), "allow");
}

#[test]
fn an_asking_limit_that_the_approver_may_not_answer_holds_the_call_again() {
    let mut world =
        World::with_caps([with(cap("stripe/*", 0, "hour", "ask"), "approvers", ["lead@example.com"])]);
    let call = with(refund(1), "hold", "Large");
    let id = world.held(call.clone());
    world.approve(owner(), id).unwrap();
    assert_eq!(world.held(call.clone()), id);
    assert_eq!(world.approve(owner(), id), Err(Unanswerable::NotTheirs));
    world.approve(member("lead@example.com"), id).unwrap();
    assert_eq!(world.code(call), "allow");
}

#[test]
fn the_second_of_two_deciders_is_told_who_won() {
    let mut world = always_asks();
    let id = world.held(refund(1));
    world.approve(owner(), id).unwrap();
    let Err(Unanswerable::Settled(settled)) = world.answer(admin(), id, false, "") else {
        panic!("decided twice")
    };
    assert_eq!((settled.status, settled.decided_by), (Approved, Some(owner().email)));
}

#[test]
fn a_denial_and_its_note_stand_for_ten_minutes() {
    let mut world = always_asks();
    let id = world.held(refund(1));
    assert_eq!(world.answer(owner(), id, false, "Already refunded"), Ok(Denied));
    world.wait(599);
    assert_eq!(world.code(refund(1)), "APPROVAL_DENIED");
    assert!(world.ask(refund(1)).message.ends_with("Already refunded"));
    world.wait(1);
    assert_ne!(world.held(refund(1)), id);
    assert_eq!(world.code(with(refund(1), "approval_id", id)), "APPROVAL_DENIED");
}

#[test]
fn pending_calls_expire_after_an_hour_and_approvals_an_hour_after_that_answer() {
    let mut world = always_asks();
    let (ignored, approved) = (world.held(refund(1)), world.held(refund(2)));
    world.wait(3599);
    world.approve(owner(), approved).unwrap();
    world.wait(1);
    assert!(
        matches!(world.approve(owner(), ignored), Err(Unanswerable::Settled(held)) if held.status == Expired)
    );
    assert_eq!(world.code(with(refund(1), "approval_id", ignored)), "APPROVAL_EXPIRED");
    world.wait(3598);
    assert_eq!(world.clone().code(refund(2)), "allow");
    world.wait(1);
    assert_eq!(world.status(approved), Uncollected);
    assert_eq!(world.code(with(refund(2), "approval_id", approved)), "APPROVAL_EXPIRED");
    assert_ne!(world.held(refund(2)), approved);
}

#[test]
fn pending_calls_are_bounded_for_a_tenant_and_for_an_agent() {
    let mut world = always_asks();
    let call = |tenant: i64, order| with(refund(order), "tenant_id", tenant.to_string());
    for tenant in 0..10 {
        (0..100).for_each(|order| assert_eq!(world.code(call(tenant, order)), "CALL_CAP_ASK"));
        assert_eq!(world.code(call(tenant, 100)), "TOO_MANY_PENDING");
    }
    assert_eq!(world.code(call(10, 0)), "TOO_MANY_PENDING");
    let joined = world.held(call(0, 0));
    world.answer(owner(), joined, false, "").unwrap();
    assert_eq!(world.code(call(10, 0)), "CALL_CAP_ASK");
}

#[test]
fn an_agents_pending_arguments_are_bounded_together_and_small_calls_are_still_held() {
    let mut world = always_asks();
    let padding = capstan_rules::Arguments::new(&json!("x".repeat((1 << 20) - 2)));
    let large = |world: &mut World, conversation: i32| {
        let call = capstan_rules::ToolCall::new("stripe/refund".parse().unwrap(), padding.clone());
        let request = capstan_rules::Request::new(capstan_rules::Ask::Tool(call));
        world.decide(&capstan_rules::Request { session: conversation.to_string().parse().ok(), ..request })
    };
    let held: Vec<_> = (0..64).map(|number| large(&mut world, number).approval.unwrap().id).collect();
    assert!(large(&mut world, 64).message.contains("64 MiB of arguments"));
    world.held(refund(1));
    world.approve(owner(), held[0]).unwrap();
    world.approve(owner(), held[1]).unwrap();
    assert!(large(&mut world, 64).approval.is_some());
}
