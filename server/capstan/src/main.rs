//! The `capstan` program.

mod backup;
mod cli;
mod commands;
mod connections;
mod database;
mod demo;
mod installation;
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

use crate::cli::{Cli, Command, People, Token};
use crate::logging::LogFormat;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { command, log } = Cli::parse();
    let logs = if let Command::Serve(options) = &command { options.log_format } else { LogFormat::Text };
    logs.start(&log);
    let outcome = match command {
        Command::Serve(options) => serve::run(options).await,
        Command::People(People::Add { person, role }) => commands::add_person(&person, &role).await,
        Command::People(People::Link(person)) => commands::link_person(&person).await,
        Command::Token(Token::Create { person, name }) => commands::create_token(&person, &name).await,
        Command::Backup(options) => backup::backup(&options).await,
        Command::Restore(options) => backup::restore(&options).await,
        Command::LimitsFile(command) => return limits_file::run(command).await,
        Command::Quota(options) => smoke::run(&options),
        Command::Completions { shell } => cli::print_completions(shell),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            logs.report(&error);
            ExitCode::FAILURE
        }
    }
}
