//! Finds the key that secrets in the database are encrypted under, or makes one.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Error, Result, bail};
use capstan_admin::SecretKey;
use capstan_engine::Secret;
use tempfile::NamedTempFile;

use crate::cli::Serve;

/// It has no flag, since any local user can read a command line.
const VARIABLE: &str = "CAPSTAN_SECRET_KEY";
const FILE_NAME: &str = "secret-key";

pub fn find(options: &Serve) -> Result<SecretKey> {
    match (std::env::var_os(VARIABLE), &options.secret_key_file) {
        (Some(_), Some(_)) => bail!("give {VARIABLE} or --secret-key-file, not both"),
        (Some(text), None) => SecretKey::parse(&text.to_string_lossy()).map_err(Error::msg).context(VARIABLE),
        (None, Some(path)) => read(path),
        (None, None) => {
            let advice = || format!("cannot keep a secret key; set {VARIABLE}, or choose another --data-dir");
            let directory = options.installation.data_dir().with_context(advice)?;
            let path = directory.join(FILE_NAME);
            if !path.exists() {
                create(&directory, &path).with_context(|| path.display().to_string()).with_context(advice)?;
            }
            read(&path)
        }
    }
}

fn read(path: &Path) -> Result<SecretKey> {
    let read = || SecretKey::parse(&fs::read_to_string(path)?).map_err(Error::msg);
    read().with_context(|| format!("cannot use the secret key in {}", path.display()))
}

/// The file appears whole, for its owner only. Of servers that start together, all use the first one's.
fn create(directory: &Path, path: &Path) -> io::Result<()> {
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
