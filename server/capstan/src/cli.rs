//! The command line.

use std::ffi::OsString;
use std::io::{Write, stdout};
use std::net::SocketAddr;
use std::path::PathBuf;

use capstan_rules::{Dollars, typed};
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::installation::Installation;
use crate::logging::{self, LogFormat};
use crate::secret_key::KeySettings;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:3000";

#[derive(Parser)]
#[command(version, about)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// What to log, as a level or a `tracing` filter
    #[arg(long, env = "CAPSTAN_LOG", value_name = "FILTER", default_value = "info,sqlx=warn")]
    #[arg(global = true, display_order = 100, value_parser = logging::check_filter)]
    pub log: String,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the console and the API
    Serve(Serve),
    /// Add people, and let in those who are locked out
    #[command(subcommand)]
    People(People),
    /// Make personal API tokens
    #[command(subcommand)]
    Token(Token),
    /// Write the whole database to a file, whether or not the server is running
    Backup(Backup),
    /// Put a backup into an empty database, all or nothing
    Restore(Restore),
    #[command(flatten)]
    LimitsFile(crate::limits_file::Command),
    /// Try tenant quotas on counts in memory and a fake clock, with no database
    Quota(Smoke),
    /// Print the script that completes this program's arguments in a shell
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Smoke {
    /// Requests a second
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(i64).range(0..=10_000))]
    pub qps: i64,

    /// Tokens a month
    #[arg(long, default_value = "1000", value_parser = typed::parse_count)]
    pub tokens: i64,

    /// Bytes of storage, or a size such as 10GiB
    #[arg(long, default_value = "4096", value_parser = typed::parse_bytes)]
    pub storage: i64,

    /// Dollars for 1,000 tokens
    #[arg(long, default_value = "0.5", value_parser = typed::parse_dollars)]
    pub price: Dollars,
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, env = "CAPSTAN_LISTEN", value_name = "ADDR", default_value = DEFAULT_LISTEN)]
    pub listen: SocketAddr,

    /// Open the console in a browser once it is up
    #[arg(long, env = "CAPSTAN_OPEN", value_parser = BoolishValueParser::new())]
    pub open: bool,

    /// How to write logs
    #[arg(
        long,
        env = "CAPSTAN_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub log_format: LogFormat,

    /// Turns on /metrics, for those who send this token. Prefer the variable: other users can see flags
    #[arg(long, env = "CAPSTAN_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub metrics_token: Option<OsString>,

    /// The console's files, in place of those that are built in
    #[arg(long, env = "CAPSTAN_SITE_DIR", value_name = "DIR")]
    pub site_dir: Option<PathBuf>,

    #[command(flatten)]
    pub key: KeySettings,

    /// On stopping, how long requests and streams under way get to finish
    #[arg(long, env = "CAPSTAN_DRAIN_SECONDS", value_name = "N", default_value = "25", value_parser = seconds(0))]
    pub drain_seconds: u64,

    /// On stopping, how long to go on serving first, while /readyz tells a load balancer to look elsewhere
    #[arg(long, env = "CAPSTAN_UNREADY_SECONDS", value_name = "N", default_value = "0", value_parser = seconds(0))]
    pub unready_seconds: u64,

    /// How long a client may stay idle, take to send its headers, or leave a reply unread
    #[arg(long, env = "CAPSTAN_CLIENT_TIMEOUT_SECONDS", value_name = "N", default_value = "75", value_parser = seconds(1))]
    pub client_timeout_seconds: u64,

    /// The most connections to keep open
    #[arg(
        long,
        env = "CAPSTAN_MAX_CONNECTIONS",
        value_name = "N",
        default_value = "20000",
        value_parser = clap::value_parser!(u32).range(1..=1_000_000)
    )]
    pub max_connections: u32,

    #[command(flatten)]
    pub installation: Installation,
}

pub fn print_completions(shell: Shell) -> anyhow::Result<()> {
    // Writing straight to a pipe that has closed would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "capstan", &mut script);
    Ok(stdout().write_all(&script)?)
}

fn seconds(fewest: u64) -> RangedU64ValueParser {
    RangedU64ValueParser::new().range(fewest..=86_400)
}

#[derive(Args)]
pub struct Backup {
    /// The file to write
    pub file: PathBuf,

    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,

    #[command(flatten)]
    pub installation: Installation,
}

#[derive(Args)]
pub struct Restore {
    /// A file that `capstan backup` wrote
    pub file: PathBuf,

    #[command(flatten)]
    pub key: KeySettings,

    #[command(flatten)]
    pub installation: Installation,
}

#[derive(Subcommand)]
pub enum People {
    /// Add a person, and print their one-time sign-in link
    Add {
        #[command(flatten)]
        person: Person,

        /// What they may see and change
        #[arg(long, value_parser = ["admin", "member", "viewer"])]
        role: String,
    },
    /// Print a new one-time sign-in link for somebody who is locked out
    Link(Person),
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new personal API token, alone, on standard output
    Create {
        #[command(flatten)]
        person: Person,

        /// What the console calls this token
        #[arg(long, default_value = "Command line")]
        name: String,
    },
}

#[derive(Args)]
pub struct Person {
    /// The person's email address
    #[arg(long)]
    pub email: String,

    #[command(flatten)]
    pub installation: Installation,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_setting_has_a_flag_a_variable_a_line_of_help_and_a_row_in_the_manual() {
        let mut cli = super::Cli::command();
        cli.build();
        let settings = cli.find_subcommand("serve").unwrap().get_arguments();
        for setting in settings.filter(|setting| setting.get_id() != "help") {
            let (flag, variable) = (setting.get_long().unwrap(), setting.get_env().unwrap().display());
            assert!(setting.get_help().is_some(), "{flag}");
            let row = format!("| `--{flag}` | `{variable}` |");
            assert!(include_str!("../../../docs/operations.md").contains(&row), "{row}");
        }
    }
}
