//! Reaches the installation's Postgres, whichever kind it is.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgPool};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::installation::Installation;
use crate::private_postgres::{PrivatePostgres, Purpose};
use crate::schema;

/// The `application_name` by which a restore knows a server from a command.
pub const SERVER_NAME: &str = "capstan";
const COMMAND_NAME: &str = "capstan command";
const CONNECTIONS: u32 = 16;
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// In an outage, pages and `/api` say so within two seconds, as decisions do.
const ACQUIRE_WITHIN: Duration = Duration::from_millis(1800);
const CLOSE_WITHIN: Duration = Duration::from_secs(2);

pub struct Database {
    pub pool: PgPool,
    pub private: Option<Arc<PrivatePostgres>>,
}

impl Database {
    pub async fn connect(installation: &Installation, purpose: Purpose) -> Result<Self> {
        let (options, private) = match installation.database_url() {
            Some(url) => {
                // A server keeps its secret key there.
                if installation.data_dir.is_some() && purpose == Purpose::Command {
                    tracing::warn!("DATABASE_URL is set, so the data directory is not used");
                }
                (read_url(url)?, None)
            }
            None => {
                let (data_dir, programs) = (installation.data_dir()?, installation.postgres_bin.clone());
                let open = move || PrivatePostgres::open(&data_dir, programs.as_deref(), purpose);
                let private = spawn_blocking(open).await??;
                (private.connect_options()?, Some(Arc::new(private)))
            }
        };
        let options =
            options.application_name(if purpose == Purpose::Serve { SERVER_NAME } else { COMMAND_NAME });
        try_connection(&options).await?;
        let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(ACQUIRE_WITHIN);
        // On a large fleet, compiling a query for the meters takes longer than running it.
        let pool =
            pool.after_connect(|new, _| Box::pin(async { new.execute("SET jit = off").await.map(drop) }));
        Ok(Self { pool: pool.connect_lazy_with(options), private })
    }

    pub async fn migrate(&self) -> Result<()> {
        schema::migrate(&self.pool).await
    }

    /// Also stops the private Postgres, if this process started it.
    pub async fn close(self) {
        if timeout(CLOSE_WITHIN, self.pool.close()).await.is_err() {
            tracing::debug!("some database connections were still in use");
        }
    }
}

/// The errors leave the URL out, since it may hold a password.
fn read_url(url: &str) -> Result<PgConnectOptions> {
    const EXPECTED: &str = "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE";
    ensure!(url.starts_with("postgres://") || url.starts_with("postgresql://"), EXPECTED);
    url.parse().context(EXPECTED)
}

/// A pool would retry in silence, then report a timeout in place of the cause.
async fn try_connection(options: &PgConnectOptions) -> Result<()> {
    let place = match options.get_socket() {
        Some(directory) => directory.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    };
    const ADVICE: &str =
        "Check that it is running, and the host, user, password and database in DATABASE_URL";
    match timeout(CONNECT_WITHIN, options.connect()).await {
        Ok(Ok(connection)) => Ok(connection.close().await?),
        Ok(Err(error)) => bail!("cannot connect to Postgres at {place}: {error}. {ADVICE}"),
        Err(_) => bail!("Postgres at {place} did not answer within {CONNECT_WITHIN:?}. {ADVICE}"),
    }
}
