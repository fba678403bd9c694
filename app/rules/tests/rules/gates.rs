use capstan_rules::decide::gate;
use capstan_rules::{AgentLimits, Gate, LimitId, OrgLimits};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::documents::mistakes;
use crate::world::*;

fn throttle() -> Value {
    json!({ "id": "throttle", "type": "ratelimit", "keyExpr": "$in.in.userId", "limit": 30, "windowSeconds": 60, "policy": "deny" })
}

fn tokens() -> Value {
    json!({ "id": "tokens", "type": "quota", "keyExpr": "$in.in.userId", "budgetTokens": 50000, "windowSeconds": 3600, "source": "spans" })
}

fn with_gates(gates: &[Value]) -> World {
    let mut world = World::new(json!({}));
    world.save_agent(json!({ "gates": gates }));
    world
}

impl World {
    /// "allow", or the reason for the denial.
    fn run(&mut self, chain: &[&str], user: &str) -> String {
        let chain: Vec<LimitId> = chain.iter().map(|id| id.parse().unwrap()).collect();
        let (agent, input) = (&self.policy.agents[&self.caller.agent], json!({ "userId": user }));
        let denial = self
            .memory
            .run(self.now, |ledger| gate::run(agent, &self.caller, &chain, &input, ledger))
            .unwrap();
        denial.map_or("allow".into(), |denial| {
            assert_eq!(
                (denial.value().as_object().unwrap().len(), &denial.value()["denied"]),
                (2, &json!(true))
            );
            denial.value()["reason"].as_str().unwrap().into()
        })
    }

    fn gate_count(&mut self, place: usize, user: &str) -> i64 {
        let agent = &self.policy.agents[&self.caller.agent];
        let input = json!({ "userId": user });
        self.memory
            .run(self.now, |ledger| gate::read(&agent.id, &agent.limits.gates[place], &input, ledger))
            .used
    }
}

#[test]
fn thirty_a_minute_for_each_user_then_fifty_thousand_tokens_an_hour_for_the_agent() {
    let (mut world, chain) = (with_gates(&[throttle(), tokens()]), ["throttle", "tokens"]);
    assert!((0..30).all(|_| world.run(&chain, "u1") == "allow"));
    assert_eq!(world.run(&chain, "u1"), "rate limit exceeded (30/60s)");
    world.spend(49_999);
    assert_eq!(world.run(&chain, "u2"), "allow");
    world.spend(1);
    assert_eq!(world.run(&chain, "u3"), "token budget exceeded (50000/3600s)");
    world.wait(3599);
    assert_eq!(world.run(&chain, "u1"), "token budget exceeded (50000/3600s)");
    world.wait(1);
    assert_eq!(world.run(&chain, "u1"), "allow");
}

#[test]
fn every_run_is_a_hit_in_a_fixed_window_and_looking_is_not() {
    let mut world = with_gates(&[with(throttle(), "limit", 1)]);
    world.wait(59);
    (0..3).for_each(|_| drop(world.run(&["throttle"], "u1")));
    assert_eq!([world.gate_count(0, "u1"), world.gate_count(0, "u1")], [3, 3]);
    world.wait(1);
    assert_eq!(world.run(&["throttle"], "u1"), "allow");
}

#[test]
fn the_first_deny_ends_a_chain() {
    let mut world = with_gates(&[throttle(), tokens()]);
    world.spend(50_000);
    world.run(&["tokens", "throttle"], "u1");
    assert_eq!(world.gate_count(0, "u1"), 0);
}

#[test]
fn a_quota_gate_reads_reports_and_not_reservations() {
    let mut world = with_gates(&[tokens()]);
    let id = world.reserve(90_000).id;
    assert_eq!(world.run(&["tokens"], "u1"), "allow");
    world.settle(id, 70);
    world.settle(id, 70);
    assert_eq!(world.gate_count(0, "u1"), 70);
}

#[test]
fn a_quota_gate_per_key_sums_the_reports_with_that_subject() {
    let mut world = World::new(json!({}));
    world.report(json!({ "model": "m", "input_tokens": 50_000, "subject": "u1 " }));
    world.save_agent(json!({ "gates": [with(tokens(), "scope", "key")] }));
    assert_eq!(
        ["u1 ", "u2"].map(|user| world.run(&["tokens"], user)),
        ["token budget exceeded (50000/3600s)", "allow"]
    );
}

#[test]
fn a_paused_agents_gates_deny() {
    let mut world = with_gates(&[throttle()]);
    world.agent().paused = true;
    assert_eq!(world.run(&["throttle"], "u1"), "agent paused");
}

#[test]
fn a_reference_that_does_not_resolve_is_a_literal() {
    let input = json!({ "userId": 7, "team": { "ids": ["a", "b"] }, "none": null, "nul": "a\0", "long": "x".repeat(999) });
    let key = |expression: &str| {
        with_gates(&[with(throttle(), "keyExpr", expression)]).agent().limits.gates[0].key_for(&input)
    };
    for (expression, found) in
        [("$in.in.userId", "7"), ("$in.in.team.ids[1]", "b"), ("$in.in.team.ids.0", "a")]
    {
        assert_eq!(key(expression), (found.into(), true));
    }
    for literal in [
        "everyone",
        "",
        "$in.in.missing",
        "$in.in.none",
        "$in.userId",
        "$in.inuserId",
        "$in.in.team.ids[9]",
        "$in.in.userId.x",
    ] {
        assert_eq!(key(literal), (literal.into(), false));
    }
    assert!(["$in.in.nul", "$in.in.long"].iter().all(|expression| key(expression).0.len() == 65));
}

#[test]
fn sizes_and_windows_must_be_positive_and_a_saved_gate_saves_again() {
    let save =
        |gates: Value| AgentLimits::default().merged(&json!({ "gates": gates }), &OrgLimits::default());
    let bad = json!([
        with(with(throttle(), "limit", 0), "windowSeconds", 0),
        with(with(tokens(), "source", "logs"), "limit", 1),
        with(throttle(), "type", "x")
    ]);
    assert_eq!(
        mistakes(save(bad)),
        [
            "gates[0].limit INVALID",
            "gates[0].windowSeconds INVALID",
            "gates[1].source INVALID",
            "gates[1].limit UNKNOWN_FIELD",
            "gates[2].type INVALID"
        ]
    );
    let saved = save(json!([throttle(), tokens()])).unwrap();
    assert_eq!(save(json!(saved.gates)), Ok(saved.clone()));
    assert_eq!(serde_json::from_str::<Vec<Gate>>(&json!(saved.gates).to_string()).unwrap(), saved.gates);
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn a_quota_gate_sums_exactly_its_trailing_window(window in 1..20i64, reports in prop::collection::vec((0..5i64, 0..100i64), 1..40)) {
        let (mut world, mut made) = (with_gates(&[with(tokens(), "windowSeconds", window)]), Vec::new());
        for (gap, tokens) in reports {
            world.wait(gap);
            world.spend(tokens);
            made.push((world.now, tokens));
            let recent = made.iter().filter(|(at, _)| (world.now - *at).num_seconds() < window);
            let expected: i64 = recent.map(|(_, tokens)| tokens).sum();
            prop_assert_eq!(world.gate_count(0, "u1"), expected);
        }
    }
}
