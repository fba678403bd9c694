//! How fast one key may bring in new names and ids.

use capstan_rules::decide::gate;
use capstan_rules::*;
use serde_json::{Value, json};

use crate::world::*;

const REFUSED: &str = "CREATION_RATE_LIMIT";

/// The key has `left` more of `kind`.
fn nearly_spent(world: &mut World, kind: Novelty, left: i32) {
    let minute = chrono::TimeDelta::minutes(1);
    let whole_at = world.now + minute - minute / kind.a_minute() * left;
    world.memory.allowances = Some([((world.caller.key_id, kind), whole_at)].into_iter().collect());
}

fn call_with(field: &str, value: &str) -> Value {
    with(json!({ "tool": "search" }), field, value)
}

#[test]
fn past_its_allowance_a_key_is_refused_new_ones_and_keeps_those_it_has() {
    for (kind, field) in
        [(Novelty::Conversation, "session_id"), (Novelty::Tenant, "tenant_id"), (Novelty::Name, "tool")]
    {
        let mut world = World::with_caps([cap("*", 100, "day", "block")]);
        nearly_spent(&mut world, kind, 2);
        let codes = ["a", "a", "b", "c", "a", "b"].map(|value| world.code(call_with(field, value)));
        assert_eq!(codes, ["allow", "allow", "allow", REFUSED, "allow", "allow"], "{kind:?}");
        assert_eq!(world.used(), [5]);

        let refusal = world.ask(call_with(field, "c"));
        assert_eq!((refusal.message, refusal.retry_after_seconds), (kind.refusal(), Some(1)));
        let mut with_another_key = world.clone();
        with_another_key.caller = key(2, "support", None);
        assert_eq!(with_another_key.code(call_with(field, "c")), "allow");
        world.wait(1);
        assert_eq!(world.code(call_with(field, "c")), "allow");
    }
}

#[test]
fn an_idle_key_saves_up_no_more_than_a_minutes_allowance() {
    let mut world = World::new(json!({}));
    nearly_spent(&mut world, Novelty::Name, 0);
    world.wait(3600);
    assert_eq!((0..2100).filter(|number| world.call(&format!("tool{number}")) == "allow").count(), 2000);
}

#[test]
fn a_tenant_in_use_stays_known() {
    let mut world = World::new(json!({}));
    nearly_spent(&mut world, Novelty::Tenant, 1);
    for _ in 0..3 {
        assert_eq!(world.code(call_with("tenant_id", "acme")), "allow");
        world.wait(30 * 24 * 3600);
        nearly_spent(&mut world, Novelty::Tenant, 0);
    }
}

#[test]
fn a_refused_report_records_nothing_and_counts_once_when_it_is_sent_again() {
    for (kind, field) in [
        (Novelty::UsageId, "id"),
        (Novelty::UsageId, "response_id"),
        (Novelty::GateKey, "subject"),
        (Novelty::Tenant, "tenant_id"),
        (Novelty::Name, "model"),
    ] {
        let mut world = World::with_budgets([budget("agent", 1000, "tokens", "day")]);
        nearly_spent(&mut world, kind, 0);
        let report = with(json!({ "model": "some-model", "input_tokens": 7 }), field, "new");
        assert!(
            matches!(world.try_report(report.clone()), Err(Rejection::TooManyNew(which)) if which == kind)
        );
        assert_eq!(world.used(), [0]);
        world.wait(1);
        assert!(!world.report(report.clone()).duplicate);
        assert_eq!(world.used(), [7]);
        nearly_spent(&mut world, kind, 0);
        assert_eq!(world.report(report).duplicate, kind == Novelty::UsageId);
    }
}

#[test]
fn a_report_that_settles_a_reservation_is_never_too_new() {
    let mut world = World::with_budgets([budget("agent", 1000, "tokens", "day")]);
    let id = world.reserve(100).id;
    nearly_spent(&mut world, Novelty::UsageId, 0);
    assert!(world.report(json!({ "id": id, "response_id": "new", "input_tokens": 7 })).settled);
}

#[test]
fn a_gate_denies_a_new_key_past_the_allowance_and_still_counts_the_others() {
    let mut world = World::new(json!({}));
    world.save_agent(json!({ "gates": [
        { "id": "g", "type": "ratelimit", "keyExpr": "$in.in", "limit": 2, "windowSeconds": 60 }
    ] }));
    nearly_spent(&mut world, Novelty::GateKey, 1);
    let World { policy, memory, now, caller, .. } = &mut world;
    let reasons = ["u1", "u2", "u1", "u1"].map(|key| {
        let (agent, chain) = (&policy.agents[&caller.agent], ["g".parse().unwrap()]);
        let denial =
            memory.run(*now, |ledger| gate::run(agent, caller, &chain, &json!(key), ledger)).unwrap();
        denial.map_or(Value::Null, |denial| denial.value()["reason"].clone())
    });
    assert_eq!(
        json!(reasons),
        json!([null, "too many new keys (60000/60s)", null, "rate limit exceeded (2/60s)"])
    );
}
