//! Runs `capstan` with nothing of the test's own environment to steer it.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, PgConnection, PgPool};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::server::Server;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_capstan");
pub const ADMIN: &str = "admin@example.com";
/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// One installation, with a home directory that only the test's user can enter.
pub struct Capstan {
    home: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Capstan {
    pub fn new() -> Self {
        use std::os::unix::fs::PermissionsExt;
        let private = std::fs::Permissions::from_mode(0o700);
        let home = tempfile::Builder::new().permissions(private).tempdir_in("/tmp").unwrap();
        Self { home, variables: Vec::new() }
    }

    /// Uses a database that `#[sqlx::test]` made, in place of the private Postgres.
    pub fn on(pool: &PgPool) -> Self {
        Self::new().with("DATABASE_URL", pool.connect_options().to_url_lossy().as_str())
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.to_owned()));
        self
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The private Postgres's files in the default data directory.
    pub fn cluster(&self) -> PathBuf {
        self.home().join(".local/share/capstan/postgres/data")
    }

    pub async fn connect(&self) -> sqlx::Result<PgConnection> {
        let options = PgConnectOptions::new().socket(self.cluster()).port(5432);
        options.username("capstan").database("postgres").connect().await
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        let kept = std::env::vars().filter(|(name, _)| name == "PATH" || name == "CAPSTAN_POSTGRES_BIN");
        command.env_clear().envs(kept).env("HOME", self.home()).env("CAPSTAN_LISTEN", "127.0.0.1:0");
        command.envs(self.variables.clone()).args(line.split_whitespace()).current_dir(self.home());
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    async fn finish(&self, line: &str) -> Output {
        patiently(self.command(line).output()).await.unwrap()
    }

    /// The standard output of a command that must succeed.
    pub async fn run(&self, line: &str) -> String {
        let output = self.finish(line).await;
        assert!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// The standard error of a command that must fail, naming this cause.
    pub async fn refuses(&self, line: &str, cause: &str) -> String {
        let output = self.finish(line).await;
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && output.stdout.is_empty(), "`{line}` did not fail");
        assert!(error.contains(cause) && !error.contains("panicked"), "`{line}` said: {error}");
        error
    }

    pub async fn serve(&self, flags: &str) -> Server {
        patiently(Server::start(self.command(&format!("serve {flags}")))).await
    }

    /// Adds an admin, and returns their token.
    pub async fn admin_token(&self) -> String {
        self.run(&format!("people add --email {ADMIN} --role admin")).await;
        self.run(&format!("token create --email {ADMIN}")).await
    }
}

pub async fn patiently<T>(work: impl Future<Output = T>) -> T {
    timeout(PATIENCE, work).await.expect("it never finished")
}

/// For what another process does in its own time.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    patiently(async {
        while !holds().await {
            sleep(Duration::from_millis(100)).await;
        }
    })
    .await;
}
