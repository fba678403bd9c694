use capstan_rules::{Listeners, NoticeEvent};
use serde_json::{Value, json};

use crate::world::*;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const NONE: [&str; 0] = [];

impl World {
    fn listened_to(mut self) -> Self {
        self.memory.listeners = Listeners::to(NoticeEvent::ALL);
        self
    }

    /// The notices since it was last asked.
    fn told(&mut self) -> Vec<String> {
        self.memory.notices.drain(..).map(|notice| notice.text).collect()
    }

    fn events(&mut self) -> Vec<&'static str> {
        self.memory.notices.drain(..).map(|notice| notice.event.as_str()).collect()
    }
}

fn refund() -> Value {
    json!({ "tool": "stripe/refund" })
}

fn with_quota(default: Value) -> World {
    let mut world = World::new(json!({})).priced().listened_to();
    world.save_quotas(json!({ "default": default }));
    world
}

#[test]
fn a_cap_is_announced_at_80_and_100_percent_once_in_each_window() {
    let mut world = World::with_caps([cap("stripe/refund", 10, "hour", "block")]).listened_to();
    world.allowed(refund(), 7);
    assert_eq!(world.told(), NONE);
    world.allowed(refund(), 30);
    assert_eq!(
        world.told(),
        [
            "The agent support has used 80% of its cap of 10 calls to stripe/refund an hour. It resets in 50 min.",
            "The agent support has used 100% of its cap of 10 calls to stripe/refund an hour. Further calls \
             are refused. It resets in 50 min."
        ]
    );
    world.wait(50 * 60);
    world.allowed(refund(), 30);
    assert_eq!(world.events(), ["limit.nearing", "limit.reached"]);

    world.caller = key(2, "billing", None);
    world.allowed(refund(), 8);
    assert_eq!(world.memory.notices[0].path, "/agents/billing");
}

#[test]
fn with_nobody_listening_nothing_is_announced_or_marked_as_told() {
    let mut world = World::with_caps([cap("stripe/refund", 2, "hour", "block")]);
    world.allowed(refund(), 3);
    world.held(json!({ "tool": "deploy", "hold": "Looks risky." }));
    assert_eq!(world.told(), NONE);

    let mut world = world.listened_to();
    world.allowed(refund(), 3);
    assert_eq!(
        world.told(),
        [
            "The agent support was refused by its cap of 2 calls to stripe/refund an hour. It resets in 50 min."
        ]
    );
}

#[test]
fn a_held_call_is_announced_once_without_its_arguments_or_the_callers_reason() {
    let mut world = World::with_caps([cap("stripe/refund", 0, "hour", "ask")]).listened_to();
    let call = json!({ "tool": "stripe/refund", "arguments": { "card": "private" }, "hold": "private too" });
    let id = world.held(call.clone());
    world.held(call.clone());
    world.approve(admin(), id).unwrap();
    assert_eq!(world.code(call), "allow");

    assert!(!json!(world.memory.notices).to_string().contains("private"));
    assert_eq!(world.memory.notices[0].path, format!("/approvals/{id}"));
    assert_eq!(
        world.told(),
        ["A call by support to stripe/refund is waiting for a person. At most 0 calls to stripe/refund an \
          hour, then ask a person. The caller asked for an approval. It expires in 1 h."]
    );
}

#[test]
fn a_report_or_a_settlement_that_crosses_a_line_is_announced() {
    let mut world = World::with_budgets([budget("org", 10, "dollars", "day")]).listened_to();
    let reserved = world.reserve(100).id;
    world.spend(8000);
    assert_eq!(world.events(), ["limit.nearing"]);
    world.settle(reserved, 4000);
    world.spend(1000);
    assert_eq!(
        world.told(),
        [
            "The organization has used 120% of its budget of $10 a day. Further requests are refused. It resets \
          in 9 h 50 min."
        ]
    );
}

#[test]
fn a_leap_past_both_lines_gives_one_notice_for_the_channels_of_either() {
    let mut world = World::with_budgets([budget("agent", 100, "tokens", "day")]).listened_to();
    world.spend(100);
    assert_eq!(world.memory.notices[0].stands_in_for, Some(NoticeEvent::LimitNearing));
    assert_eq!(world.events(), ["limit.reached"]);
}

#[test]
fn one_request_that_is_too_large_does_not_use_up_the_notices_of_the_window() {
    let mut world = World::with_budgets([budget("agent", 100, "tokens", "day")]).listened_to();
    world.reserve(500);
    world.reserve(600);
    assert_eq!(
        world.told(),
        [
            "The agent support was refused 500 tokens, with 100 tokens left of its budget of 100 tokens a day. \
          It resets in 9 h 50 min."
        ]
    );
    for tokens in [90, 20, 10, 20] {
        world.reserve(tokens);
    }
    assert_eq!(world.events(), ["limit.nearing", "limit.reached"]);
}

#[test]
fn a_limit_that_is_raised_or_reset_is_announced_again() {
    let mut world = World::with_budgets([budget("agent", 100, "tokens", "day")]).listened_to();
    world.spend(100);
    world.reset_budgets();
    world.spend(100);
    world.save_org(json!({ "budgets": [budget("agent", 200, "tokens", "day")] }));
    world.spend(100);
    assert_eq!(world.events(), ["limit.reached"; 3]);
}

#[test]
fn a_limit_that_observes_says_so() {
    let observing = with(cap("stripe/refund", 1, "day", "block"), "mode", "observe");
    let mut world = World::with_caps([observing]).listened_to();
    assert_eq!(world.allowed(refund(), 5), 5);
    let told = world.told();
    assert!(told.len() == 1 && told[0].contains("only observes, so it refuses nothing"), "{told:?}");
}

#[test]
fn a_rate_is_announced_only_when_it_refuses_and_once_an_hour() {
    let mut world = World::new(json!({ "rate_limit_rpm": 5 })).listened_to();
    world.allowed(refund(), 5);
    assert_eq!(world.told(), NONE);
    for _ in 0..61 {
        world.allowed(refund(), 10);
        world.wait(60);
    }
    assert_eq!(world.told(), ["The agent support was refused by its limit of 5 requests a minute."; 2]);
}

#[test]
fn ever_new_conversations_give_ten_notices_an_hour_and_the_rest_are_still_news_later() {
    let mut world = World::with_caps([cap("stripe/refund", 1, "conversation", "block")]).listened_to();
    let in_conversation = |number: i32| with(refund(), "session_id", format!("c-{number}"));
    for number in 0..100 {
        world.allowed(in_conversation(number), 2);
    }
    let told = world.told();
    assert!(told.len() == 10 && told[9].ends_with("others are held back."), "{told:?}");

    world.wait(HOUR);
    world.ask(in_conversation(0));
    world.ask(in_conversation(50));
    let told = world.told();
    assert!(
        told.len() == 1 && told[0].starts_with("In the conversation c-50, the agent support"),
        "{told:?}"
    );
}

#[test]
fn a_sliding_quota_is_announced_once_in_a_windows_length_for_each_tenant() {
    let mut world = with_quota(json!({ "tokens_per_month": 100 }));
    let usage = json!({ "model": "some-model", "input_tokens": 100, "tenant_id": "a/b c" });
    for _ in 0..30 {
        world.report(usage.clone());
        world.wait(DAY);
    }
    assert_eq!(world.memory.notices[0].path, "/tenants/a%2Fb%20c");
    assert_eq!(world.events(), ["limit.reached"]);
    world.report(usage);
    world.spend(100);
    assert_eq!(world.events(), ["limit.reached"; 2]);
}

#[test]
fn storage_that_hovers_at_a_line_is_announced_again_only_after_falling_well_below() {
    let mut world = with_quota(json!({ "storage_bytes": 100 }));
    for amount in [80, -5, 5, -5, 5] {
        world.check("storage", amount);
    }
    assert_eq!(world.told(), ["The tenant default has used 80% of its storage quota of 100 B."]);
    for amount in [-20, 20] {
        world.check("storage", amount);
    }
    assert_eq!(world.events(), ["limit.nearing"]);
}

/// Reserves 95 tokens of a budget of 100, is refused, and then uses 1 token for each request.
fn burst(world: &mut World) {
    let requests = [40, 40, 15, 40].map(|tokens| world.reserve(tokens));
    assert!(!requests[3].is_allowed());
    for request in requests[..3].iter().rev() {
        world.settle(request.id, 1);
    }
}

#[test]
fn lines_that_only_reservations_crossed_are_announced_again_when_usage_crosses_them() {
    let mut world = World::with_budgets([budget("agent", 100, "tokens", "month")]).listened_to();
    burst(&mut world);
    assert_eq!(world.events(), ["limit.nearing", "limit.reached"]);
    for tokens in [77, 10, 10] {
        let request = world.reserve(tokens).id;
        world.settle(request, tokens);
    }
    world.wait(2 * DAY);
    world.reserve(1);
    assert_eq!(world.events(), ["limit.nearing", "limit.reached"]);
}

#[test]
fn repeated_bursts_are_announced_again_once_a_day_or_once_in_a_shorter_window() {
    for (window, wait, later) in [("month", DAY, 2), ("hour", HOUR, 4)] {
        let mut world = World::with_budgets([budget("agent", 100, "tokens", window)]).listened_to();
        for notices in [4, later] {
            for _ in 0..5 {
                let requests = [80, 20].map(|tokens| world.reserve(tokens).id);
                for request in requests {
                    world.settle(request, 0);
                }
            }
            assert_eq!(world.events().len(), notices, "{window}");
            world.wait(wait);
        }
    }
}

#[test]
fn a_settlement_rearms_only_the_line_that_it_falls_well_below() {
    let mut world = World::with_budgets([budget("agent", 100, "tokens", "month")]).listened_to();
    world.spend(75);
    for (reserved, used) in [(6, 1), (6, 1), (23, 8)] {
        let request = world.reserve(reserved).id;
        world.settle(request, used);
    }
    assert_eq!(world.events(), ["limit.nearing", "limit.reached"]);
    for (reserved, used) in [(15, 10), (5, 5)] {
        let request = world.reserve(reserved).id;
        world.settle(request, used);
    }
    assert_eq!(world.events(), ["limit.reached"]);
}

#[test]
fn an_agent_in_a_loop_gives_thirty_notices_of_held_calls_an_hour_and_silences_no_other() {
    let mut world = World::new(json!({})).listened_to();
    let deploy = |number: i32| json!({ "tool": "deploy", "arguments": { "n": number }, "hold": "Risky." });
    for _ in 0..2 {
        world.wait(HOUR);
        for number in 0..100 {
            world.held(deploy(number));
        }
        let told = world.told();
        assert!(told.len() == 30 && told[29].contains("inbox") && !told[28].contains("inbox"), "{told:?}");
    }
    world.caller = key(2, "billing", None);
    world.held(deploy(0));
    assert_eq!(world.events(), ["call.held"]);
}

#[test]
fn one_agents_conversations_do_not_use_up_anothers_notices_of_an_organization_limit() {
    let mut world = World::with_caps([cap("stripe/refund", 1, "conversation", "block")]).listened_to();
    for agent in ["support", "billing"] {
        world.caller = key(1, agent, None);
        for number in 0..20 {
            world.ask(with(refund(), "session_id", format!("c-{number}")));
        }
        assert_eq!(world.events(), ["limit.reached"; 10], "{agent}");
    }
}
