//! Runs Postgres's own programs on the database that Capstan is connected to.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use tokio::process::{Child, Command};

/// Where Debian, Red Hat and macOS keep the system's roots. libpq does not look there by itself.
const ROOTS: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

pub struct Tools {
    directory: PathBuf,
    variables: Vec<(String, String)>,
}

/// Dropping it ends the program.
pub struct Running {
    name: &'static str,
    pub child: Child,
    complaints: File,
}

impl Tools {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, variables: Vec::new() }
    }

    pub fn reaching(self, database: &PgConnectOptions) -> Self {
        Self { variables: variables_for(database), ..self }
    }

    pub fn start(
        &self,
        name: &'static str,
        arguments: &[impl AsRef<OsStr>],
        input: impl Into<Stdio>,
        output: impl Into<Stdio>,
    ) -> Result<Running> {
        let (program, complaints) = (self.directory.join(name), tempfile::tempfile()?);
        let mut command = Command::new(&program);
        let inherited = env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("PG"));
        command.env_clear().envs(inherited).envs(self.variables.clone());
        command.args(arguments).stdin(input).stdout(output).stderr(complaints.try_clone()?);
        let child = command.kill_on_drop(true).spawn();
        let child = child.with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Running { name, child, complaints })
    }
}

impl Running {
    pub async fn succeed(mut self) -> Result<()> {
        let (status, mut said) = (self.child.wait().await?, Vec::new());
        self.complaints.rewind()?;
        self.complaints.read_to_end(&mut said)?;
        ensure!(status.success(), "{} failed: {}", self.name, String::from_utf8_lossy(&said).trim());
        Ok(())
    }
}

/// Any local user can read a command line, but not an environment.
fn variables_for(database: &PgConnectOptions) -> Vec<(String, String)> {
    let host = match database.get_socket() {
        Some(path) => path.to_string_lossy().replace("/proc/self/", &format!("/proc/{}/", process::id())),
        None => database.get_host().trim_matches(['[', ']']).to_owned(),
    };
    // sqlx shows the rest only as a URL, which it cannot make of every host and name.
    let url = database.clone().host("host").username("user").to_url_lossy();
    let setting = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into());
    let file = |name| setting(name).and_then(|value: String| Some(value.strip_prefix("file: ")?.to_owned()));
    let is_verified = setting("sslmode").is_some_and(|mode| mode.starts_with("verify"));
    let variables = [
        ("HOST", Some(host)),
        ("HOSTADDR", setting("hostaddr")),
        ("PORT", Some(database.get_port().to_string())),
        ("USER", Some(database.get_username().to_owned())),
        ("PASSWORD", url.password().and_then(decoded)),
        ("DATABASE", database.get_database().map(str::to_owned)),
        ("OPTIONS", database.get_options().map(str::to_owned)),
        ("SSLMODE", setting("sslmode")),
        ("SSLROOTCERT", is_verified.then(|| file("sslrootcert").or_else(system_roots)).flatten()),
        ("SSLCERT", file("sslcert")),
        ("SSLKEY", file("sslkey")),
    ];
    variables.into_iter().filter_map(|(name, value)| Some((format!("PG{name}"), value?))).collect()
}

fn decoded(escaped: &str) -> Option<String> {
    Some(Url::parse(&format!("x:?={escaped}")).ok()?.query_pairs().next()?.1.into_owned())
}

fn system_roots() -> Option<String> {
    let mut places = env::var("SSL_CERT_FILE").into_iter().chain(ROOTS.map(str::to_owned));
    places.find(|file| Path::new(file).is_file())
}

#[cfg(test)]
mod tests {
    use super::variables_for;

    #[test]
    fn every_part_of_a_url_reaches_the_programs_as_it_was_meant() {
        let url = "postgres://me%40corp:p%40ss%20w+%26%C3%A9@[::1]:6000/my%20db\
                   ?sslmode=verify-full&sslrootcert=/certs/my%20root.pem&options=-c%20search_path%3Dours";

        let variables = variables_for(&url.parse().unwrap());

        for (name, value) in [
            ("PGHOST", "::1"),
            ("PGPORT", "6000"),
            ("PGUSER", "me@corp"),
            ("PGPASSWORD", "p@ss w+&é"),
            ("PGDATABASE", "my db"),
            ("PGOPTIONS", "-c search_path=ours"),
            ("PGSSLMODE", "verify-full"),
            ("PGSSLROOTCERT", "/certs/my root.pem"),
        ] {
            assert!(variables.contains(&(name.into(), value.into())), "{name} in {variables:?}");
        }
    }
}
