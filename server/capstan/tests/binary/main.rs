//! The built program, run as a person would run it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod commands;
mod demo;
mod limits_file;
mod monitoring;
mod private_postgres;
mod program;
mod secret_key;
mod serve;
mod server;
mod smoke;
mod two_nodes;
