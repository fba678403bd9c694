use serde_json::json;

use crate::world::*;

const DAY: i64 = 24 * 3600;

fn email(session: &str) -> serde_json::Value {
    json!({ "tool": "gmail/send-email", "session_id": session })
}

#[test]
fn each_agent_has_its_own_count_of_an_organization_cap() {
    let mut world = World::with_caps([cap("send_email", 2, "hour", "block")]);
    assert_eq!(world.allowed(email("a"), 3), 2);
    world.caller = key(2, "billing", None);
    assert_eq!(world.allowed(email("a"), 3), 2);
}

#[test]
fn a_cap_ignores_other_tools_and_model_requests() {
    let mut world = World::with_caps([cap("send_email", 0, "hour", "block")]);
    assert_eq!(world.call("gmail/read"), "allow");
    assert_eq!(world.code(json!({ "model": "send_email" })), "allow");
}

#[test]
fn each_conversation_has_its_own_count_and_the_meter_shows_todays_busiest() {
    let mut world = World::with_caps([cap("send_email", 3, "conversation", "block")]);
    assert_eq!(world.allowed(email("a"), 5), 3);
    assert_eq!(world.allowed(email("b"), 2), 2);
    assert_eq!((world.used(), world.meters()[0].subject.as_deref()), (vec![3], Some("a")));

    world.wait(DAY);
    assert_eq!(world.used(), [0]);
    world.ask(json!({ "tool": "gmail/read", "session_id": "b" }));
    assert_eq!((world.used(), world.meters()[0].subject.as_deref()), (vec![2], Some("b")));
}

#[test]
fn a_conversations_count_lasts_until_it_has_been_idle_for_thirty_days() {
    let mut world = World::with_caps([cap("send_email", 1, "conversation", "block")]);
    world.ask(email("a"));
    for keeps_it_alive in [json!({ "tool": "gmail/read" }), json!({ "model": "m" }), email("a")] {
        world.wait(30 * DAY - 1);
        world.ask(with(keeps_it_alive, "session_id", "a"));
    }
    world.wait(30 * DAY - 1);
    assert_eq!(world.code(email("a")), "CALL_CAP_EXCEEDED");
    world.wait(30 * DAY);
    assert_eq!(world.allowed(email("a"), 2), 1);
}

#[test]
fn a_call_with_no_conversation_goes_uncounted_and_the_reply_and_meter_say_so() {
    let mut world = World::with_caps([with(cap("send_email", 1, "conversation", "block"), "id", "mail")]);
    world.call("send_email");
    let reply = world.ask(json!({ "tool": "send_email" }));
    assert!(reply.is_allowed() && reply.message.contains("no conversation"));
    assert_eq!(json!(reply.uncounted), json!(["mail"]));
    assert_eq!(world.meters()[0].uncounted, 2);
}

#[test]
fn a_cap_can_require_a_conversation() {
    for action in ["block", "ask"] {
        let mut world =
            World::with_caps([with(cap("send_email", 1, "conversation", action), "require_session", true)]);
        assert_eq!(world.call("send_email"), "SESSION_REQUIRED");
        assert_eq!(world.code(email("a")), "allow");
    }
}

#[test]
fn a_conversation_holds_a_bounded_number_of_tools() {
    let mut world = World::new(json!({}));
    let mut call = |tool: usize| world.code(json!({ "tool": format!("t{tool}"), "session_id": "a" }));
    assert!((0..1000).all(|tool| call(tool) == "allow"));
    assert_eq!([call(1000), call(7)], ["TOO_MANY_TOOLS", "allow"]);
}
