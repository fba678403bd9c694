//! Usage in traces, where a parent may repeat its children's totals.

use capstan_rules::{Span, UsageReport, decide};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::seeded;
use crate::world::*;

fn world() -> World {
    World::with_budgets([budget("agent", 1_000_000, "tokens", "day")])
}

/// `path` names the span's parent, if any, and then the span: "run/chat".
fn arrive(world: &mut World, path: &str, usage: Option<Value>) {
    let mut ids = path.rsplit('/').map(|id| id.parse().unwrap());
    let usage = usage.map(|usage| UsageReport::read(&with(usage, "model", "some-model")).unwrap());
    let span = Span { id: ids.next().unwrap(), parent: ids.next(), usage };
    let World { policy, memory, now, caller, .. } = world;
    let agent = &policy.agents[&caller.agent];
    memory.run(*now, |ledger| decide::report_span(policy, agent, caller, &span, ledger)).unwrap();
}

fn tokens(input: i64) -> Option<Value> {
    Some(json!({ "input_tokens": input }))
}

fn used_after(spans: &[(&str, Option<Value>)]) -> i64 {
    let mut world = world();
    for (path, usage) in spans {
        arrive(&mut world, path, usage.clone());
    }
    world.used()[0]
}

#[test]
fn a_parent_counts_only_what_it_has_beyond_its_children() {
    for (parent, used) in [(0, 30), (20, 30), (30, 30), (45, 45)] {
        assert_eq!(
            used_after(&[("run/a", tokens(10)), ("run/b", tokens(20)), ("run", tokens(parent))]),
            used
        );
    }
}

#[test]
fn a_span_without_usage_links_its_children_to_its_parent() {
    assert_eq!(used_after(&[("step/chat", tokens(10)), ("run/step", None), ("run", tokens(10))]), 10);
}

#[test]
fn a_parent_with_a_coarser_breakdown_adds_nothing() {
    let detailed = json!({ "input_tokens": 100, "cache_read_tokens": 90, "output_tokens": 20 });
    assert_eq!(used_after(&[("run/chat", Some(detailed)), ("run", tokens(120))]), 120);
}

#[test]
fn a_response_that_another_route_counted_still_covers_its_parent() {
    let (mut world, usage) = (world(), json!({ "response_id": "r1", "input_tokens": 10 }));
    world.report(with(usage.clone(), "model", "some-model"));
    arrive(&mut world, "run/chat", Some(usage));
    arrive(&mut world, "run", tokens(10));
    assert_eq!(world.used(), [10]);
}

#[test]
fn spans_that_are_their_own_ancestors_are_still_counted() {
    assert_eq!(used_after(&[("a/a", tokens(5)), ("a/a", tokens(5))]), 5);
    assert_eq!(used_after(&[("a/b", tokens(5)), ("b/a", tokens(5)), ("a/c", tokens(1))]), 6);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_parent_and_its_children_count_once_in_any_order_and_however_often_they_are_sent(
        order in Just([0_usize, 1, 2, 3].repeat(2)).prop_shuffle()
    ) {
        let spans = [("run", 60), ("run/a", 10), ("run/b", 20), ("run/c", 30)];
        let sent: Vec<_> = order.into_iter().map(|n| (spans[n].0, tokens(spans[n].1))).collect();
        prop_assert_eq!(used_after(&sent), 60);
    }
}
