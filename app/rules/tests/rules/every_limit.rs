use serde_json::json;

use crate::world::*;

const REFUND: &str = "stripe/refund";

#[test]
fn an_allowed_request_takes_from_every_limit_and_a_refused_one_from_none() {
    let caps = [cap(REFUND, 1, "hour", "block"), cap("stripe/*", 10, "day", "block")];
    let mut world = World::new(json!({ "call_caps": caps, "rate_limit_rpm": 100 }));
    assert_eq!(world.allowed(json!({ "tool": REFUND }), 5), 1);
    assert_eq!(world.used(), [1, 1, 1]);
}

#[test]
fn two_limits_on_one_counter_take_once() {
    let mut world = World::with_caps([cap(REFUND, 5, "hour", "block")]);
    world.save_agent(json!({ "call_caps": [cap("Stripe/Refund", 3, "hour", "block")] }));
    assert_eq!(world.allowed(json!({ "tool": REFUND }), 5), 3);
    assert_eq!(world.used(), [3, 3]);
}

#[test]
fn zero_allows_nothing() {
    for window in ["hour", "day", "conversation"] {
        let mut world = World::with_caps([cap(REFUND, 0, window, "block")]);
        assert_eq!(world.call(REFUND), "CALL_CAP_EXCEEDED", "{window}");
        assert_eq!(world.ask(json!({ "tool": REFUND, "session_id": "a" })).retry_after_seconds, None);
    }
    assert_eq!(World::new(json!({ "rate_limit_rpm": 0 })).call(REFUND), "AGENT_RATE_LIMIT");
}

#[test]
fn renaming_resizing_or_adding_a_limit_again_keeps_its_count() {
    for window in ["hour", "day", "conversation"] {
        let call = json!({ "tool": REFUND, "session_id": "a" });
        let mut world = World::with_caps([cap(REFUND, 2, window, "block")]);
        assert_eq!(world.allowed(call.clone(), 3), 2);
        world.save_org(json!({ "call_caps": [with(cap(REFUND, 3, window, "block"), "id", "renamed")] }));
        assert_eq!(world.allowed(call.clone(), 3), 1);

        world.save_org(json!({ "call_caps": null }));
        assert_eq!(world.allowed(call.clone(), 2), 2);
        world.save_agent(json!({ "call_caps": [cap(REFUND, 6, window, "block")] }));
        assert_eq!(world.used(), [5], "{window}");
        assert_eq!(world.allowed(call, 3), 1);
    }
}

#[test]
fn a_new_cap_starts_from_what_its_window_has_recorded() {
    let mut world = World::new(json!({}));
    world.allowed(json!({ "tool": REFUND }), 4);
    world.wait(3600);
    world.allowed(json!({ "tool": "stripe/charge" }), 2);
    world.call("github/merge");
    world.save_org(
        json!({ "call_caps": [cap("stripe/*", 3, "hour", "block"), cap("stripe/*", 9, "day", "block")] }),
    );
    assert_eq!(world.used(), [2, 6]);
    assert_eq!(world.allowed(json!({ "tool": REFUND }), 3), 1);
}

#[test]
fn hours_are_fixed_in_utc_and_days_follow_the_zone() {
    let caps = [cap("a", 1, "hour", "block"), cap("b", 1, "day", "block")];
    let mut world = World::new(json!({ "call_caps": caps, "timezone": "Asia/Kolkata" }));
    let resets: Vec<_> = world.meters().iter().map(|meter| meter.resets_at.unwrap()).collect();
    assert_eq!(resets, [time("2027-03-10T15:00:00Z"), time("2027-03-10T18:30:00Z")]);

    assert_eq!([world.call("a"), world.call("b")], ["allow"; 2]);
    world.now = time("2027-03-10T14:59:59.999Z");
    assert_eq!(world.call("a"), "CALL_CAP_EXCEEDED");
    world.now = time("2027-03-10T15:00:00Z");
    assert_eq!([world.call("a"), world.call("b")], ["allow", "CALL_CAP_EXCEEDED"]);
    world.now = time("2027-03-10T18:30:00Z");
    assert_eq!(world.call("b"), "allow");
}

#[test]
fn a_change_of_zone_starts_a_window_from_recorded_traffic() {
    let mut world = World::with_caps([cap(REFUND, 10, "day", "block")]);
    world.allowed(json!({ "tool": REFUND }), 3);
    world.now = time("2027-03-10T15:30:00Z");
    world.call(REFUND);
    world.save_org(json!({ "timezone": "Asia/Tokyo" }));
    assert_eq!(world.used(), [1]);
    world.call(REFUND);
    world.save_org(json!({ "timezone": null }));
    assert_eq!(world.used(), [5]);
}

#[test]
fn the_reply_names_the_limit_that_frees_last() {
    let caps = [cap(REFUND, 1, "hour", "block"), cap("stripe/*", 1, "day", "block")];
    let mut world = World::new(json!({ "call_caps": caps, "rate_limit_rpm": 1 }));
    world.call(REFUND);
    let refusal = world.ask(json!({ "tool": REFUND }));
    assert_eq!(refusal.limit_id.unwrap().as_str(), "stripe/* day block");
    assert_eq!(
        refusal.message,
        "This agent may make 1 call to stripe/* a day, and has used that up. Try again in 9 h 50 min."
    );
    assert_eq!(world.meters().iter().map(|meter| meter.stopped).collect::<Vec<_>>(), [0, 1, 0]);
}

#[test]
fn a_node_whose_clock_is_behind_does_not_reopen_a_window() {
    let mut world = World::with_caps([cap(REFUND, 1, "hour", "block")]);
    world.now = time("2027-03-10T15:00:00Z");
    world.call(REFUND);
    world.wait(-1);
    assert_eq!(world.call(REFUND), "CALL_CAP_EXCEEDED");
}
