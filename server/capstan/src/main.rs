//! The `capstan` program.

mod backup;
mod cli;
mod commands;
mod connections;
mod database;
mod demo;
mod jobs;
mod limits_file;
mod logging;
mod metrics;
mod private_postgres;
mod public_url;
mod schema;
mod secret_key;
mod serve;
mod signals;
mod site;
mod smoke;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, People, Token};
use crate::logging::LogFormat;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let logs = if let Cli::Serve(options) = &cli { options.log_format } else { LogFormat::Text };
    logs.start();
    let outcome = match cli {
        Cli::Serve(options) => serve::run(options).await,
        Cli::People(People::Add { person, role }) => commands::add_person(&person, &role).await,
        Cli::People(People::Link(person)) => commands::link_person(&person).await,
        Cli::Token(Token::Create { person, name }) => commands::create_token(&person, &name).await,
        Cli::Backup(options) => backup::backup(&options).await,
        Cli::Restore(options) => backup::restore(&options).await,
        Cli::LimitsFile(command) => return limits_file::run(command).await,
        Cli::Quota(options) => smoke::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            logs.report(&error);
            ExitCode::FAILURE
        }
    }
}
