//! The rules, on the in-memory store and a fake clock.
#![allow(clippy::unwrap_used)]

mod amounts;
mod budgets;
mod call_caps;
mod continuations;
mod creation;
mod documents;
mod every_limit;
mod exceptions;
mod gates;
mod gateway;
mod held_calls;
mod lower_only;
mod notices;
mod observing;
mod one_action;
mod outage;
mod rates;
mod settling;
mod spans;
mod targets;
mod tenants;
mod typed;
mod who;
mod windows;
mod world;

/// Seeded, so that a failure repeats.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2027);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
