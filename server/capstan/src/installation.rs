//! The settings that say which Capstan a command is about.

use std::env;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap::builder::BoolishValueParser;

use crate::public_url::PublicUrl;

#[derive(Args, Clone)]
pub struct Installation {
    /// Use the demo: sample agents and simulated traffic, in a data directory of its own
    #[arg(long, env = "CAPSTAN_DEMO", value_parser = BoolishValueParser::new())]
    pub demo: bool,

    /// The address that people open, for links and cookies [default: the one it listens on]
    #[arg(long, env = "CAPSTAN_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<PublicUrl>,

    /// A Postgres to use in place of the private one. Prefer the variable: other users can see flags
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
