//! The API as its users meet it: a real server on a free port, over a real database.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test's helper fails by panicking"
)]

mod access;
mod accounts;
mod agents;
mod app;
mod approvals;
mod audit;
mod audit_words;
mod authorize;
mod budgets;
mod conventions;
mod gates;
mod keys;
mod large_fleet;
mod limits;
mod live;
mod people;
mod prices;
mod reports;
mod restore;
mod search;
mod sign_in;
mod tenants;
mod upstream_test;
mod upstreams;
mod user;
