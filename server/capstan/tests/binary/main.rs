//! The built program, run as a person would run it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backup;
mod commands;
mod connections;
mod demo;
mod limits_file;
mod monitoring;
mod private_postgres;
mod program;
mod provider;
mod released;
mod secret_key;
mod serve;
mod server;
mod smoke;
mod stopping;
mod two_nodes;
mod upgrading;
