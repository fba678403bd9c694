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
mod channels;
mod conventions;
mod exceptions;
mod gates;
mod keys;
mod large_fleet;
mod limits;
mod limits_file;
mod limits_yaml;
mod live;
mod notices;
mod observing;
mod people;
mod prices;
mod receiver;
mod replay;
mod reports;
mod restore;
mod retention;
mod revocation;
mod search;
mod sign_in;
mod sso_flow;
mod sso_people;
mod sso_provider;
mod sso_settings;
mod tenants;
mod upstream_test;
mod upstreams;
mod user;
