//! One `capstan serve` process, behind its proxy.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{LazyLock, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::PATIENCE;
use crate::postgres::DATABASE;
use crate::proxy::Proxy;

/// The `faketime` program would stand between the node and its signals, so only its library is used.
static FAKETIME: LazyLock<String> = LazyLock::new(|| {
    let asked =
        std::process::Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output();
    String::from_utf8(asked.expect("faketime must be installed").stdout).unwrap().trim().to_owned()
});

pub struct Node {
    pub proxy: Proxy,
    pub log: PathBuf,
    /// How far its wall clock is from the machine's.
    pub skew_seconds: i64,
    running: Mutex<Option<(Child, String)>>,
}

impl Node {
    pub fn new(proxy: Proxy, log: PathBuf, skew_seconds: i64) -> Self {
        Self { proxy, log, skew_seconds, running: Mutex::default() }
    }

    pub fn command(&self, line: &str) -> Command {
        let program = std::env::var_os("CAPSTAN_BIN").unwrap_or(env!("CARGO_BIN_EXE_capstan").into());
        let database =
            format!("postgres://postgres@127.0.0.1:{}/{DATABASE}?sslmode=disable", self.proxy.port);
        let mut command = Command::new(program);
        command.env_clear().env("DATABASE_URL", database).env("CAPSTAN_LOG", "warn");
        command.env("CAPSTAN_SECRET_KEY", "a key that guards nothing but this test");
        command.stderr(File::options().create(true).append(true).open(&self.log).unwrap());
        command.args(line.split(' ')).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub async fn start(&self) {
        let mut command = self.command("serve --listen 127.0.0.1:0");
        if self.skew_seconds != 0 {
            command.env("LD_PRELOAD", &*FAKETIME).env("FAKETIME", format!("{:+}", self.skew_seconds));
            command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1").env("FAKETIME_FORCE_MONOTONIC_FIX", "0");
        }
        let mut process = command.spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let line = timeout(PATIENCE, lines.next_line()).await.ok().and_then(Result::unwrap);
        let line = line.unwrap_or_else(|| panic!("a node did not start: {}", self.said()));
        let url = line.split(' ').find(|word| word.starts_with("http")).unwrap().to_owned();
        *self.running.lock().unwrap() = Some((process, url));
    }

    /// None while it is dead, since its port may be given to another process.
    pub fn url(&self) -> Option<String> {
        self.running.lock().unwrap().as_ref().map(|(_, url)| url.clone())
    }

    pub fn said(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        let id = self.running.lock().unwrap().as_ref().and_then(|(process, _)| process.id()).unwrap();
        kill_process(Pid::from_raw(id.try_into().unwrap()).unwrap(), signal).unwrap();
    }

    /// With SIGKILL.
    pub fn kill(&self) {
        let Some((process, _)) = self.running.lock().unwrap().take() else { return };
        if let Some(id) = process.id().filter(|_| self.skew_seconds != 0) {
            // libfaketime would have removed these at exit.
            for name in ["faketime_shm", "sem.faketime_sem"] {
                let _ = std::fs::remove_file(format!("/dev/shm/{name}_{id}"));
            }
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}
