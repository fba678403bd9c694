//! `capstan backup` and `capstan restore`. A backup is an archive in `pg_dump`'s custom format.

mod archive;
mod dump;
mod restore;
mod tools;
mod vacancy;

use anyhow::{Result, bail};

use crate::cli::{Backup, Restore};
use crate::signals::Signals;

pub async fn backup(options: &Backup) -> Result<()> {
    until_interrupted(dump::run(options)).await
}

pub async fn restore(options: &Restore) -> Result<()> {
    until_interrupted(restore::run(options)).await
}

/// Dropping the work ends its programs, removes its draft, and stops a Postgres that it started.
async fn until_interrupted(work: impl Future<Output = Result<()>>) -> Result<()> {
    let signals = Signals::listen()?;
    tokio::select! {
        outcome = work => outcome,
        () = signals.first() => bail!("interrupted"),
    }
}
