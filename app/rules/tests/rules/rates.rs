use proptest::prelude::*;
use serde_json::json;

use crate::world::*;

fn model() -> serde_json::Value {
    json!({ "model": "some-model" })
}

#[test]
fn model_and_tool_requests_both_count() {
    let mut world = World::new(json!({ "rate_limit_rpm": 5 }));
    world.save_agent(json!({ "rate_limit_rpm": 2 }));
    assert_eq!([world.code(model()), world.call("a")], ["allow"; 2]);
    assert_eq!([world.code(model()), world.call("a")], ["AGENT_RATE_LIMIT"; 2]);
}

#[test]
fn a_keys_refused_requests_do_not_move_the_agents_count() {
    let mut world = World::new(json!({ "rate_limit_rpm": 10, "rate_limit_rpm_per_key": 2 }));
    assert_eq!(world.allowed(model(), 50), 2);
    assert_eq!(world.code(model()), "KEY_RATE_LIMIT");
    assert_eq!(world.used(), [2]);
    world.caller = key(2, "support", None);
    assert_eq!(world.allowed(model(), 50), 2);
}

#[test]
fn a_person_is_counted_across_their_keys_and_a_key_naming_nobody_is_not() {
    let mut world = World::new(json!({ "rate_limit_rpm_per_user": 3 }));
    assert_eq!(world.allowed(model(), 9), 9);
    world.caller = key(2, "support", Some("owner@example.com"));
    assert_eq!(world.allowed(model(), 2), 2);
    world.caller = key(3, "billing", Some("owner@example.com"));
    assert_eq!([world.code(model()), world.code(model())], ["allow", "USER_RATE_LIMIT"]);
}

#[test]
fn a_minutes_boundary_does_not_double_the_rate() {
    let mut world = World::new(json!({ "rate_limit_rpm": 60 }));
    world.wait(59);
    assert_eq!(world.allowed(model(), 100), 60);
    world.wait(2);
    assert_eq!(world.allowed(model(), 100), 1);
    world.wait(29);
    assert_eq!(world.allowed(model(), 100), 29);
    world.wait(90);
    assert_eq!(world.used(), [0]);
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn retry_after_is_neither_early_nor_late(rpm in 1..12i64, gaps in prop::collection::vec(0..9000i64, 1..40)) {
        let mut world = World::new(json!({ "rate_limit_rpm": rpm }));
        for gap in gaps {
            world.now += chrono::TimeDelta::milliseconds(gap);
            if let Some(seconds) = world.ask(model()).retry_after_seconds {
                let mut later = world.clone();
                later.wait(seconds - 1);
                prop_assert_eq!(later.code(model()), "AGENT_RATE_LIMIT");
                later.wait(1);
                prop_assert_eq!(later.code(model()), "allow");
            }
        }
    }
}
