//! Postgres, with its batches, caches and two nodes, must give what the same rules give in memory.

use capstan_engine::PolicyChange;
use capstan_rules::memory::Memory;
use capstan_rules::retention::COUNTS_NEED;
use capstan_rules::{
    Account, Answer, Per, Request, TenantId, Unanswerable, UsageReport, Verdict, decide, tenant,
};
use futures::future::join_all;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::cluster::*;

#[derive(Clone, Debug)]
pub enum Step {
    /// Sent together to one node, so that they share a batch.
    Ask(Vec<Value>),
    Answer {
        approve: bool,
    },
    Model(Value),
    /// Settles the latest reservation, if it says so.
    Report(Value, bool),
    Reprice(i64),
    Reset,
    SaveOrg(Value),
    SaveAgent(Value),
    Wait(i64),
    SwitchNode,
    /// Reports on the reservation that is this many before the latest, whether or not that was done before.
    ReportLate(usize),
    SaveQuotas(Value),
    DeleteExpired,
}

const MODES: &[&str] = &["enforce", "enforce", "enforce", "observe"];

pub fn pick<T: Clone + std::fmt::Debug>(choices: &'static [T]) -> impl Strategy<Value = T> {
    prop::sample::select(choices)
}

fn any_limits() -> impl Strategy<Value = Value> {
    let one = (
        pick(&["s/a", "s/*", "a", "*"]),
        0..12i64,
        pick(&["hour", "day", "conversation"]),
        pick(&["block", "ask"]),
        pick(MODES),
    );
    (prop::collection::vec(one, 0..3), prop::option::of(2..20i64)).prop_map(|(caps, rpm)| {
        let numbered = caps.into_iter().enumerate().map(|(id, (target, limit, window, action, mode))| {
            json!({ "id": id.to_string(), "target": target, "limit": limit, "window": window, "action": action, "mode": mode })
        });
        json!({ "call_caps": numbered.collect::<Vec<_>>(), "rate_limit_rpm": rpm })
    })
}

pub fn any_step() -> impl Strategy<Value = Step> {
    let sometimes = |value| prop::option::weighted(0.15, Just(value));
    let call =
        ("s/a|s/b|a|s_a", prop::option::of("x|y"), "run|run|proposed|hook", sometimes("c"), sometimes("why"));
    let call = call.prop_map(|(tool, session, stage, call_id, hold)| {
        json!({ "tool": tool, "session_id": session, "stage": stage, "call_id": call_id, "hold": hold })
    });
    let budget = (
        pick(&["org", "agent"]),
        5..60i64,
        pick(&["dollars", "tokens"]),
        pick(&["hour", "day", "month"]),
        pick(MODES),
    );
    let org = (any_limits(), pick(&["UTC", "UTC", "Asia/Kathmandu"]), prop::collection::vec(budget, 0..3))
        .prop_map(|(mut limits, zone, budgets)| {
            limits["timezone"] = zone.into();
            limits["budgets"] = budgets.into_iter().enumerate().map(|(id, (per, limit, unit, window, mode))| {
            json!({ "id": id.to_string(), "per": per, "limit": limit, "unit": unit, "window": window, "mode": mode })
        }).collect();
            limits
        });
    prop_oneof![
        12 => prop::collection::vec(call, 1..8).prop_map(Step::Ask),
        4 => prop::bool::weighted(0.8).prop_map(|approve| Step::Answer { approve }),
        5 => (0..9i64).prop_map(|tokens| Step::Model(json!({ "model": "m", "input_tokens": tokens }))),
        4 => (0..9i64, any::<bool>()).prop_map(|(tokens, settles)| Step::Report(json!({ "model": "m", "output_tokens": tokens }), settles)),
        1 => prop_oneof![pick(&[0, 500_000, 1_000_000]).prop_map(Step::Reprice), Just(Step::Reset)],
        2 => org.prop_map(Step::SaveOrg),
        1 => any_limits().prop_map(Step::SaveAgent),
        3 => pick(&[1, 20, 61, 700, 3600, 40_000, 2_700_000]).prop_map(Step::Wait),
        2 => Just(Step::SwitchNode),
    ]
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn postgres_decides_and_counts_as_memory_does(pool: PgPool) {
    let outcomes = walk(&Cluster::start(pool, json!({})).await, any_step()).await;
    assert!(outcomes >= 11, "the walk should reach most outcomes, not {outcomes}");
}

/// Gives how many kinds of reply it met.
pub async fn walk(cluster: &Cluster, step: impl Strategy<Value = Step>) -> usize {
    let steps =
        prop::collection::vec(step, 1200).new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let (mut memory, mut node, mut held) = (Memory::default(), 0, Vec::new());
    let (mut reserved, mut all_reserved, mut observed) = (Vec::new(), Vec::new(), 0);
    let mut outcomes = std::collections::BTreeSet::new();

    for (number, step) in steps.into_iter().enumerate() {
        let (policy, now) = (cluster.nodes[node].policy().await.unwrap(), cluster.clock.now());
        let agent = &policy.agents[&support()];
        if number % 5 == 0 {
            assert_eq!(cluster.meters().await, memory.meters(&policy, agent, now), "before step {number}");
            let expected = memory.run(now, |ledger| tenant::meters(&policy, &TenantId::fallback(), ledger));
            assert_eq!(cluster.nodes[node].tenant_meters(&[TenantId::fallback()]).await.unwrap(), [expected]);
        }
        let step = match step {
            Step::ReportLate(back) => {
                reserved.extend(all_reserved.iter().rev().nth(back));
                Step::Report(json!({ "model": "m", "output_tokens": 3 }), true)
            }
            step => step,
        };
        match step {
            Step::Ask(calls) => {
                let replies = join_all(calls.iter().map(|call| cluster.ask(node, call.clone()))).await;
                for (call, reply) in calls.iter().zip(replies) {
                    let request = Request::read(call).unwrap();
                    let expected = memory.run(now, |ledger| {
                        decide::authorize(&policy, agent, &cluster.caller, &request, reply.id, ledger)
                    });
                    assert_eq!(reply, expected, "step {number}: {call}");
                    observed += reply.observed.len();
                    outcomes.insert((reply.code, reply.approval.is_some(), reply.replayed));
                    held.extend(
                        reply.approval.filter(|_| reply.decision == Verdict::Ask).map(|approval| approval.id),
                    );
                }
            }
            Step::Answer { approve } => {
                let Some(id) = held.pop() else { continue };
                let answer = Answer { by: admin(), approve, note: None };
                let expected = memory.run(now, |ledger| decide::answer(&policy, id, &answer, ledger));
                match (cluster.answer(node, id, approve).await, expected) {
                    // Retention has deleted it, long after it ended. It is refused either way.
                    (Err(Unanswerable::Unknown), Err(Unanswerable::Settled(ended))) => {
                        assert!(ended.expires_at < now - COUNTS_NEED, "step {number}")
                    }
                    (answered, expected) => assert_eq!(answered, expected, "step {number}"),
                }
            }
            Step::Model(body) => {
                let (request, reply) = (Request::read(&body).unwrap(), cluster.ask(node, body).await);
                let expected = memory.run(now, |ledger| {
                    decide::authorize(&policy, agent, &cluster.caller, &request, reply.id, ledger)
                });
                assert_eq!(reply, expected, "step {number}");
                outcomes.insert((reply.code, false, false));
                reserved.push(reply.id);
                all_reserved.push(reply.id);
            }
            Step::Report(mut body, settles) => {
                body["id"] = json!(reserved.pop_if(|_| settles));
                let report = UsageReport::read(&body).unwrap();
                let expected = memory
                    .run(now, |ledger| decide::report(&policy, agent, &cluster.caller, &report, ledger));
                assert_eq!(cluster.report(node, body).await, expected, "step {number}");
            }
            Step::Reprice(dollars) => {
                cluster.set_price(dollars).await;
                cluster.reprice().await;
            }
            Step::Reset => {
                let Some(budget) = policy.org.budgets.iter().find(|budget| budget.per == Per::Org) else {
                    continue;
                };
                let mut change = PolicyChange::begin(&cluster.pool).await.unwrap();
                cluster.nodes[node].reset_budget(&mut change, budget, &Account::Org).await.unwrap();
                memory.run(now, |ledger| {
                    decide::reset::budget(&policy, budget, &Account::Org, change.version(), ledger)
                });
                change.commit().await.unwrap();
            }
            Step::SaveOrg(limits) => cluster.save_org(limits).await,
            Step::SaveAgent(limits) => cluster.save_agent(limits).await,
            Step::Wait(seconds) => {
                cluster.wait(seconds);
                cluster.nodes[node].tick().await.unwrap();
            }
            Step::SwitchNode => node = 1 - node,
            Step::ReportLate(_) => {}
            Step::SaveQuotas(quotas) => cluster.save_quotas(quotas).await,
            Step::DeleteExpired => cluster.delete_expired().await,
        }
    }
    assert!(observed > 0, "the walk should pass an observing cap");
    outcomes.len()
}
