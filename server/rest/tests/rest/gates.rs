use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::Org;
use crate::user::column;

/// Thirty requests a minute for each user, then 50,000 tokens an hour for the whole agent.
pub async fn with_gates(pool: PgPool) -> Org {
    let org = Org::start(pool).await;
    let gates = json!([
        { "id": "throttle", "type": "ratelimit",
          "keyExpr": "$in.in.userId", "limit": 30, "windowSeconds": 60, "policy": "deny" },
        { "id": "budget", "type": "quota",
          "keyExpr": "$in.in.userId", "budgetTokens": 50000, "windowSeconds": 3600, "source": "spans" },
    ]);
    org.owner.put("/api/agents/support/limits", json!({ "gates": gates })).await.ok();
    org
}

/// The port, the gate and the value.
async fn run_chain(org: &Org, user: &str) -> Value {
    let chain = json!({ "gates": ["throttle", "budget"], "in": { "userId": user } });
    let reply = org.agent.post("/v1/gates", chain).await.ok();
    json!([reply["port"], reply["gate"], reply["value"]])
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_chain_throttles_each_user_and_then_caps_the_whole_agent(pool: PgPool) {
    let org = with_gates(pool).await;
    for _ in 0..30 {
        assert_eq!(run_chain(&org, "u1").await, json!(["allow", "budget", { "userId": "u1" }]));
    }
    let throttled = json!(["deny", "throttle", { "denied": true, "reason": "rate limit exceeded (30/60s)" }]);
    assert_eq!(run_chain(&org, "u1").await, throttled);
    assert_eq!(run_chain(&org, "u2").await[0], "allow");

    let report = json!({ "id": "r1", "model": "chat", "input_tokens": 40_000, "output_tokens": 10_000 });
    org.agent.post("/v1/usage", report).await.ok();
    let capped =
        json!(["deny", "budget", { "denied": true, "reason": "token budget exceeded (50000/3600s)" }]);
    assert_eq!(run_chain(&org, "u1").await, throttled);
    assert_eq!(run_chain(&org, "u2").await, capped);
    org.app.clock.advance(TimeDelta::minutes(1));
    assert_eq!(run_chain(&org, "u1").await, capped);
    org.app.clock.advance(TimeDelta::minutes(62));
    assert_eq!(run_chain(&org, "u1").await[0], "allow");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_gate_passes_any_value_through_digit_for_digit(pool: PgPool) {
    let org = with_gates(pool).await;
    for value in ["null", r#""text""#, "[1.10,123456789012345678901234567890]"] {
        let reply = org.agent.post("/v1/gates/throttle", format!(r#"{{ "in": {value} }}"#)).await.ok();
        assert_eq!((&reply["port"], reply["value"].to_string()), (&json!("allow"), value.to_owned()));
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn trying_a_gate_counts_nothing_and_its_busiest_keys_show_real_runs(pool: PgPool) {
    let org = with_gates(pool).await;
    for user in ["u1", "u2", "u2"] {
        run_chain(&org, user).await;
    }
    let trial = async |gate| {
        let body = json!({ "gate": gate, "in": { "userId": "u2" } });
        org.viewer.post("/api/agents/support/gates/try", body).await
    };
    let saved = trial(json!("throttle")).await.ok();
    assert_eq!(json!([saved["key"], saved["used"], saved["port"]]), json!(["u2", 2, "allow"]));
    let draft = json!({ "id": "throttle", "type": "ratelimit", "keyExpr": "$in.in.userId", "limit": 2, "windowSeconds": 60 });
    assert_eq!(trial(draft).await.ok()["reason"], "rate limit exceeded (2/60s)");
    trial(json!("nothing")).await.refused(404, "NOT_FOUND");

    let busiest = org.owner.column("/api/agents/support/gates", "busiest").await.remove(0);
    assert_eq!(
        (column(&busiest, "key"), column(&busiest, "used")),
        (vec![json!("u2"), json!("u1")], vec![json!(2), json!(1)])
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_unknown_gate_is_not_found_and_its_chain_counts_nothing(pool: PgPool) {
    let org = with_gates(pool).await;
    org.agent.post("/v1/gates/nothing", json!({ "in": 1 })).await.refused(404, "NOT_FOUND");
    org.agent
        .post("/v1/gates", json!({ "gates": ["throttle", "nothing"], "in": 1 }))
        .await
        .refused(404, "NOT_FOUND");
    let other_agent = org.key("release", json!({})).await;
    other_agent.post("/v1/gates/throttle", json!({ "in": 1 })).await.refused(404, "NOT_FOUND");
    assert_eq!(org.owner.column("/api/agents/support/gates", "busiest").await[0], json!([]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn mistakes_in_gates_and_their_runs_are_named(pool: PgPool) {
    let org = with_gates(pool).await;
    let unset = json!({ "id": "g", "type": "ratelimit", "keyExpr": "all", "limit": 0, "windowSeconds": 0 });
    let reply = org.owner.put("/api/agents/support/limits", json!({ "gates": [unset] })).await;
    reply.invalid(&["gates[0].limit INVALID", "gates[0].windowSeconds INVALID"]);
    org.agent
        .post("/v1/gates/throttle", json!({ "input": 1 }))
        .await
        .invalid(&["in REQUIRED", "input UNKNOWN_FIELD"]);
    org.agent.post("/v1/gates", json!({ "gates": [], "in": 1 })).await.invalid(&["gates INVALID"]);
}
