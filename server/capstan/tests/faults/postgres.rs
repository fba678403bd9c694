//! A Postgres of the test's own, which it can crash. It listens only on a socket in its directory.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};
use tempfile::TempDir;

use crate::until;

pub const DATABASE: &str = "capstan";

pub struct Postgres {
    home: TempDir,
    /// Postgres refuses to run as root.
    account: Option<(u32, u32)>,
    process: Option<Child>,
}

impl Postgres {
    pub async fn create() -> Self {
        let home = tempfile::Builder::new().prefix("capstan-faults.").tempdir_in("/tmp").unwrap();
        let account = geteuid().is_root().then(|| (id_of_nobody("-u"), id_of_nobody("-g")));
        std::os::unix::fs::chown(&home, account.map(|(user, _)| user), None).unwrap();
        let mut postgres = Self { home, account, process: None };
        let mut initdb = postgres.command("initdb");
        initdb.args(["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync"]);
        let status = tokio::process::Command::from(initdb).status().await;
        let status = status.expect("initdb must be on PATH, or in CAPSTAN_POSTGRES_BIN");
        assert!(status.success(), "initdb failed: {}", postgres.log());
        postgres.start().await;
        postgres
    }

    fn command(&self, program: &str) -> Command {
        let directory = ["CAPSTAN_POSTGRES_BIN", "POSTGRES_BIN"].into_iter().find_map(std::env::var_os);
        let mut command = Command::new(Path::new(&directory.unwrap_or_default()).join(program));
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        let log = File::options().create(true).append(true).open(self.home.path().join("log")).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        command.current_dir(&self.home).env("LC_ALL", "C").args(["-D", "data"]);
        command
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    pub fn socket(&self) -> PathBuf {
        self.home.path().join(".s.PGSQL.5432")
    }

    async fn connect(&self) -> sqlx::Result<PgConnection> {
        let options = PgConnectOptions::new().socket(&self.home).port(5432);
        options.username("postgres").database("postgres").connect().await
    }

    pub async fn start(&mut self) {
        let mut command = self.command("postgres");
        command.args([
            "-p",
            "5432",
            "-c",
            "listen_addresses=",
            "-c",
            "fsync=on",
            "-c",
            "shared_buffers=32MB",
        ]);
        self.process = Some(command.arg("-k").arg(self.home.path()).spawn().unwrap());
        until("Postgres takes connections", async || self.connect().await.is_ok()).await;
    }

    /// An immediate stop: every process exits where it is, and the next start recovers from the log.
    pub async fn crash(&mut self) {
        let mut process = self.process.take().unwrap();
        kill_process(Pid::from_child(&process), Signal::QUIT).unwrap();
        until("Postgres has ended", async || process.try_wait().unwrap().is_some()).await;
    }

    pub async fn empty_database(&self) {
        let mut connection = self.connect().await.unwrap();
        connection.execute("DROP DATABASE IF EXISTS capstan (FORCE)").await.unwrap();
        connection.execute("CREATE DATABASE capstan").await.unwrap();
        connection.close().await.unwrap();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = kill_process(Pid::from_child(&process), Signal::QUIT);
            let _ = process.wait();
        }
    }
}

fn id_of_nobody(flag: &str) -> u32 {
    let output = Command::new("id").args([flag, "nobody"]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}
