//! The `capstan` program.

mod cli;
mod commands;
mod database;
mod demo;
mod jobs;
mod listener;
mod private_postgres;
mod public_url;
mod secret_key;
mod serve;
mod site;
mod smoke;

use std::io::{IsTerminal, stderr};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::cli::{Cli, People, Token};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging();
    let outcome = match cli {
        Cli::Serve(options) => serve::run(options).await,
        Cli::People(People::Add { person, role }) => commands::add_person(&person, &role).await,
        Cli::People(People::Link(person)) => commands::link_person(&person).await,
        Cli::Token(Token::Create { person, name }) => commands::create_token(&person, &name).await,
        Cli::Quota(options) => smoke::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Logs go to standard error, which leaves standard output for links and tokens.
fn start_logging() {
    let filter = EnvFilter::try_from_env("CAPSTAN_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=warn"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .init();
}
