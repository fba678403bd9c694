//! The Postgres that Capstan runs for itself when it is given no `DATABASE_URL`.
//!
//! Two file locks decide who runs it. `serve.lock` is held by a server for as long as it lives.
//! `turn.lock` is held by a server while it starts or stops, and by a command such as `people add`
//! throughout, so a command finds either a running server or none, and never one in between.

mod account;
mod cluster;
pub mod installation;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sqlx::postgres::PgConnectOptions;

use self::cluster::Cluster;

const HOME: &str = "postgres";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Serve,
    Command,
}

/// Dropping it stops Postgres, unless it belongs to another process's server.
pub struct PrivatePostgres {
    home: PathBuf,
    cluster: Cluster,
    serve_lock: Option<File>,
    command_turn: Option<File>,
}

impl PrivatePostgres {
    pub fn exists_in(data_dir: &Path) -> bool {
        // If it cannot be seen, opening it will say why.
        data_dir.join(HOME).join("data").try_exists().unwrap_or(true)
    }

    pub fn open(data_dir: &Path, programs: Option<&Path>, purpose: Purpose) -> Result<Self> {
        let home = std::path::absolute(data_dir.join(HOME))?;
        // This mode is what keeps other local users from the socket.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&home)
            .with_context(|| format!("cannot create {}; choose another --data-dir", home.display()))?;

        let turn = wait_for_turn(&home)?;
        let serve_lock = try_lock(&home.join("serve.lock"))?;
        if serve_lock.is_none() && purpose == Purpose::Serve {
            bail!(
                "another `capstan serve` is using {}. Stop it or choose another --data-dir; \
                 to run several servers together, give them one DATABASE_URL",
                data_dir.display()
            );
        }
        let cluster = Cluster::open(&home, programs)?;
        if serve_lock.is_some() {
            cluster.start()?;
        }
        Ok(Self { home, cluster, serve_lock, command_turn: (purpose == Purpose::Command).then_some(turn) })
    }

    /// Whether it belongs to another process's server.
    pub fn has_server(&self) -> bool {
        self.serve_lock.is_none()
    }

    pub fn connect_options(&self) -> Result<PgConnectOptions> {
        self.cluster.connect_options()
    }

    /// Nothing else watches over this Postgres, so its server brings it back if it dies.
    pub fn restart_if_dead(&self) -> Result<()> {
        if self.cluster.is_running()? {
            return Ok(());
        }
        tracing::warn!("the private Postgres has stopped; starting it again");
        self.cluster.start()
    }

    /// Lets commands print links to this server without being told its address.
    pub fn remember_public_url(&self, url: &str) -> Result<()> {
        Ok(fs::write(self.home.join("public-url"), url)?)
    }

    pub fn last_public_url(&self) -> Option<String> {
        fs::read_to_string(self.home.join("public-url")).ok()
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        let Some(serve_lock) = self.serve_lock.take() else { return };
        let turn = self.command_turn.take().or_else(|| wait_for_turn(&self.home).ok());
        if let Err(error) = self.cluster.stop() {
            tracing::error!("{error:#}");
        }
        drop(serve_lock);
        drop(turn);
    }
}

fn open_to_append(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path).with_context(|| {
        format!("cannot open {}; run as the user who owns the data directory", path.display())
    })
}

fn wait_for_turn(home: &Path) -> Result<File> {
    let file = open_to_append(&home.join("turn.lock"))?;
    file.lock().with_context(|| format!("cannot lock a file in {}", home.display()))?;
    Ok(file)
}

/// `None` while somebody else holds the lock.
fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = open_to_append(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).context(format!("cannot lock {}", path.display())),
    }
}
