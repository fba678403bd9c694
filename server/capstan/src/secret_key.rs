//! Finds the key that secrets in the database are encrypted under, or makes one.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use capstan_admin::SecretKey;
use capstan_engine::Secret;
use clap::Args;
use tempfile::NamedTempFile;

use crate::installation::Installation;

const VARIABLE: &str = "CAPSTAN_SECRET_KEY";
const FILE_NAME: &str = "secret-key";

#[derive(Args)]
pub struct KeySettings {
    /// The key that encrypts upstreams' credentials. Prefer the variable or the file: other users can see flags
    #[arg(long, env = VARIABLE, value_name = "KEY", hide_env_values = true)]
    secret_key: Option<OsString>,

    /// A file that holds that key [default: `secret-key`, made in the data directory]
    #[arg(long, env = "CAPSTAN_SECRET_KEY_FILE", value_name = "FILE")]
    secret_key_file: Option<PathBuf>,
}

pub enum Source {
    Given(OsString),
    Chosen(PathBuf),
    /// In the data directory, where a server makes it if it is missing.
    Usual(PathBuf),
}

impl Source {
    pub fn of(settings: &KeySettings, installation: &Installation) -> Result<Self> {
        Ok(match (&settings.secret_key, &settings.secret_key_file) {
            (Some(_), Some(_)) => bail!("give {VARIABLE} or --secret-key-file, not both"),
            (Some(text), None) => Self::Given(text.clone()),
            (None, Some(path)) => Self::Chosen(path.to_owned()),
            (None, None) => Self::Usual(installation.data_dir().with_context(advice)?.join(FILE_NAME)),
        })
    }

    pub fn read_or_make(&self) -> Result<SecretKey> {
        if let Some(path) = self.missing() {
            create(path).with_context(|| path.display().to_string()).with_context(advice)?;
        }
        self.read()
    }

    pub fn read_if_there(&self) -> Result<Option<SecretKey>> {
        self.missing().is_none().then(|| self.read()).transpose()
    }

    fn missing(&self) -> Option<&Path> {
        match self {
            Self::Usual(path) if !path.exists() => Some(path),
            _ => None,
        }
    }

    fn read(&self) -> Result<SecretKey> {
        match self {
            Self::Given(text) => {
                SecretKey::parse(&text.to_string_lossy()).map_err(Error::msg).context(VARIABLE)
            }
            Self::Chosen(path) | Self::Usual(path) => read(path),
        }
    }
}

/// Where the key is, and never the key.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given(_) => f.write_str(VARIABLE),
            Self::Chosen(path) | Self::Usual(path) => path.display().fmt(f),
        }
    }
}

fn advice() -> String {
    format!("cannot keep a secret key; set {VARIABLE}, or choose another --data-dir")
}

fn read(path: &Path) -> Result<SecretKey> {
    let read = || SecretKey::parse(&fs::read_to_string(path)?).map_err(Error::msg);
    read().with_context(|| format!("cannot use the secret key in {}", path.display()))
}

/// The file appears whole, for its owner only. Of servers that start together, all use the first one's.
fn create(path: &Path) -> io::Result<()> {
    let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let mut draft = NamedTempFile::new_in(directory)?;
    writeln!(draft, "{}", Secret::generate("").expose())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Ok(_) => {
            tracing::info!("made a secret key in {}; back it up, and give it to every node", path.display())
        }
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {}
        Err(failure) => return Err(failure.error),
    }
    File::open(directory)?.sync_all()
}
