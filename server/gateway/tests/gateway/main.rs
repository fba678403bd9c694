//! The gateway over real HTTP, between a client and mock upstreams on loopback.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test's helper fails by panicking"
)]

mod bounds;
mod hook;
mod mcp_calls;
mod mcp_held;
mod mcp_input;
mod mcp_server;
mod mcp_upstream;
mod model_calls;
mod model_faults;
mod model_history;
mod model_requests;
mod model_samples;
mod model_streams;
mod model_usage;
mod model_world;
mod outage;
#[allow(dead_code, reason = "the engine's tests use the rest of it")]
#[path = "../../../../app/engine/tests/engine/relay.rs"]
mod relay;
mod traces;
#[allow(dead_code, reason = "the API's tests use the rest of it")]
#[path = "../../../rest/tests/rest/user.rs"]
mod user;
mod world;
