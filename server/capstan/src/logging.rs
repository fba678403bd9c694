//! Logs go to standard error, which leaves standard output for links and tokens.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::ParseError;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    /// Lines for people
    Text,
    /// One object a line
    Json,
}

pub fn check_filter(filter: &str) -> Result<String, ParseError> {
    EnvFilter::try_new(filter).map(|_| filter.to_owned())
}

impl LogFormat {
    pub fn start(self, filter: &str) {
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
        match self {
            Self::Text => logs.with_ansi(stderr().is_terminal()).init(),
            Self::Json => logs.json().flatten_event(true).init(),
        }
    }

    /// Says why the program ends, whatever the filter leaves out.
    pub fn report(self, error: &anyhow::Error) {
        match self {
            Self::Json if tracing::enabled!(tracing::Level::ERROR) => tracing::error!("{error:#}"),
            _ => eprintln!("error: {error:#}"),
        }
    }
}
