//! Creates, starts and stops one Postgres cluster with `initdb` and `pg_ctl`.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use super::account::Account;
use super::{installation, open_to_append, try_lock};

const ROLE: &str = "capstan";
const PORT: u16 = 5432;
/// The shortest limit among Unix systems, less the closing NUL.
const LONGEST_SOCKET_PATH: usize = 103;
const STOP_WITHIN: Duration = Duration::from_secs(120);

pub struct Cluster {
    home: PathBuf,
    data: PathBuf,
    programs: PathBuf,
    account: Option<Account>,
    /// Gives the socket a short path however long the data directory's is.
    home_handle: File,
}

impl Cluster {
    pub fn open(home: &Path, programs: Option<&Path>) -> Result<Self> {
        let data = home.join("data");
        let version = fs::read_to_string(data.join("PG_VERSION")).ok().and_then(|v| v.trim().parse().ok());
        Ok(Self {
            programs: installation::find(programs, version)?,
            account: Account::in_place_of_root(&data)?,
            home_handle: File::open(home)?,
            home: home.to_owned(),
            data,
        })
    }

    pub fn connect_options(&self) -> Result<PgConnectOptions> {
        let mut directory = self.data.clone();
        if directory.join(socket_name()).as_os_str().len() > LONGEST_SOCKET_PATH {
            ensure!(cfg!(target_os = "linux"), "the path is too long for a socket; use a shorter --data-dir");
            directory = path_through(&self.home_handle).join("data");
        }
        let options = PgConnectOptions::new_without_pgpass().socket(directory).port(PORT);
        Ok(options.username(ROLE).database("postgres").ssl_mode(PgSslMode::Disable))
    }

    /// Every Postgres process inherits this lock, so it is free exactly when none is alive. Unlike a
    /// process id in a file, it cannot be mistaken after a crash or a reboot.
    fn try_running_lock(&self) -> Result<Option<File>> {
        try_lock(&self.home.join("running.lock"))
    }

    pub fn is_running(&self) -> Result<bool> {
        Ok(self.try_running_lock()?.is_none())
    }

    pub fn start(&self) -> Result<()> {
        // A server that was killed leaves its Postgres running.
        let running = self.stop()?;
        let _inherited = inheritable(&running)?;
        if !self.data.exists() {
            self.create()?;
        }
        for stale in ["postmaster.pid".to_owned(), format!("{}.lock", socket_name())] {
            ignore_absent(fs::remove_file(self.data.join(stale)))?;
        }
        // No TCP, and a socket inside the data directory. These outrank the configuration files.
        let settings = format!(
            "-p {PORT} -c listen_addresses= -c unix_socket_directories=. -c unix_socket_permissions=0700 \
             -c fsync=on -c synchronous_commit=on -c log_checkpoints=off"
        );
        self.run("pg_ctl", &self.data, &["start", "--silent", "--timeout=600", "--options", &settings])
    }

    /// Returns the running lock, as proof.
    pub fn stop(&self) -> Result<File> {
        let deadline = Instant::now() + STOP_WITHIN;
        loop {
            if let Some(running) = self.try_running_lock()? {
                return Ok(running);
            }
            ensure!(Instant::now() < deadline, "the Postgres in {} does not stop", self.data.display());
            // This fails while Postgres is only half started or half gone, and is then tried again.
            if let Err(error) = self.run("pg_ctl", &self.data, &["stop", "--silent", "--mode=fast"]) {
                tracing::debug!("{error:#}");
            }
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Builds it aside, so that an interrupted first start leaves no half-made cluster.
    fn create(&self) -> Result<()> {
        tracing::info!("creating a private Postgres in {}", self.home.display());
        let draft = self.home.join("data.new");
        ignore_absent(fs::remove_dir_all(&draft))?;
        fs::create_dir(&draft)?;
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o700))?;
        if let Some(account) = self.account {
            chown(&draft, Some(account.uid), Some(account.gid))?;
        }
        let access = ["--username", ROLE, "--auth-local=trust", "--auth-host=reject"];
        self.run("initdb", &draft, &[&access[..], &["--encoding=UTF8", "--locale=C"]].concat())?;
        fs::rename(&draft, &self.data)?;
        Ok(self.home_handle.sync_all()?)
    }

    fn run(&self, program: &str, data: &Path, arguments: &[&str]) -> Result<()> {
        let log_path = self.home.join("postgres.log");
        let log = open_to_append(&log_path)?;
        let program = self.programs.join(program);
        let mut command = Command::new(&program);
        command.args(arguments).current_dir("/").stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        // Variables meant for another Postgres must not steer this one.
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("PG")));
        command.env("LC_ALL", "C").env("PGDATA", data);

        let mut hint = String::new();
        let directory = inheritable(&File::open(data)?)?;
        if let Some(account) = self.account {
            // The account is handed its one directory, and needs no way through root's own above it.
            command.uid(account.uid).gid(account.gid).env("PGDATA", path_through(&directory));
            hint = format!(" as user {}, who must be able to reach it (see --postgres-bin)", account.uid);
        }
        let status = command.status().with_context(|| format!("cannot run {}{hint}", program.display()))?;
        ensure!(
            status.success(),
            "{} failed. The end of {}:\n{}",
            program.display(),
            log_path.display(),
            last_lines(&log_path)
        );
        Ok(())
    }
}

fn socket_name() -> String {
    format!(".s.PGSQL.{PORT}")
}

/// A copy of the descriptor that stays open in child processes.
fn inheritable(file: &File) -> Result<OwnedFd> {
    Ok(rustix::io::dup(file)?)
}

/// Linux's name for an open directory.
fn path_through(directory: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", directory.as_raw_fd()).into()
}

fn ignore_absent(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn last_lines(log: &Path) -> String {
    let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let lines: Vec<_> = text.lines().collect();
    lines.rchunks(8).next().unwrap_or_default().join("\n")
}
