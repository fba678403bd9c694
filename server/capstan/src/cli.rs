//! The command line.

use std::env;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use capstan_rules::{Dollars, typed};
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{Args, Parser, Subcommand};

use crate::logging::LogFormat;
use crate::public_url::PublicUrl;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:3000";

#[derive(Parser)]
#[command(version, about)]
pub enum Cli {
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

    /// The console's built files [default: `site` beside the program]
    #[arg(long, env = "CAPSTAN_SITE_DIR", value_name = "DIR")]
    pub site_dir: Option<PathBuf>,

    /// The key that encrypts upstreams' credentials, unless CAPSTAN_SECRET_KEY holds it [default: `secret-key`,
    /// made in the data directory]
    #[arg(long, env = "CAPSTAN_SECRET_KEY_FILE", value_name = "FILE")]
    pub secret_key_file: Option<PathBuf>,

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

    /// The secret key that the server will be given, to check the backup's secrets against
    #[arg(long, env = "CAPSTAN_SECRET_KEY_FILE", value_name = "FILE")]
    pub secret_key_file: Option<PathBuf>,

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

/// Which Capstan a command is about.
#[derive(Args, Clone)]
pub struct Installation {
    /// Use the demo: sample agents and simulated traffic, in a data directory of its own
    #[arg(long, env = "CAPSTAN_DEMO", value_parser = BoolishValueParser::new())]
    pub demo: bool,

    /// The address that people open, for links and cookies [default: the one it listens on]
    #[arg(long, env = "CAPSTAN_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<PublicUrl>,

    /// A Postgres to use in place of the private one
    #[arg(long, env = "DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,

    /// Where the private Postgres and the secret key are kept [default: ~/.local/share/capstan, or capstan-demo]
    #[arg(long, env = "CAPSTAN_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,

    /// The directory of Postgres's programs, such as initdb and pg_dump [default: the newest installed]
    #[arg(long, env = "CAPSTAN_POSTGRES_BIN", value_name = "DIR")]
    pub postgres_bin: Option<PathBuf>,
}

impl Installation {
    /// `None` means the private Postgres.
    pub fn database_url(&self) -> Option<&str> {
        self.database_url.as_deref().filter(|url| !url.is_empty())
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        if let Some(chosen) = &self.data_dir {
            return Ok(chosen.clone());
        }
        let share = env::var_os("XDG_DATA_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".local/share")))
            .context("there is no home directory to keep data in; give --data-dir")?;
        Ok(share.join(if self.demo { "capstan-demo" } else { "capstan" }))
    }
}
