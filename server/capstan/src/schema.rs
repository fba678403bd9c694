//! A program works only on a schema that it knows.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use capstan_engine::MIGRATOR;
use sqlx::PgPool;
use sqlx::migrate::MigrateError;
use tokio::time::{sleep, timeout};

const CHECK_EVERY: Duration = Duration::from_secs(1);
const CHECK_WITHIN: Duration = Duration::from_secs(5);

/// Programs that start together take turns, so each migration runs once.
pub async fn migrate(pool: &PgPool) -> Result<()> {
    match MIGRATOR.run(pool).await {
        Err(MigrateError::VersionMissing(version)) => Err(too_new("the database", version)),
        outcome => outcome.context("cannot bring the database's schema up to date"),
    }
}

pub async fn applied(pool: &PgPool) -> sqlx::Result<Vec<i64>> {
    sqlx::query_scalar("SELECT version FROM _sqlx_migrations ORDER BY version").fetch_all(pool).await
}

pub fn refuse_newer(what: &str, versions: &[i64]) -> Result<()> {
    let unknown = versions.iter().find(|version| !MIGRATOR.version_exists(**version));
    unknown.map_or(Ok(()), |version| Err(too_new(what, *version)))
}

/// Ends when a newer Capstan has migrated the database. This one might then pass limits that it cannot read.
pub async fn outgrown(pool: &PgPool) -> Error {
    loop {
        sleep(CHECK_EVERY).await;
        // An outage is reported elsewhere.
        if let Ok(Ok(versions)) = timeout(CHECK_WITHIN, applied(pool)).await
            && let Err(error) = refuse_newer("the database", &versions)
        {
            return error;
        }
    }
}

fn too_new(what: &str, version: i64) -> Error {
    anyhow!(
        "{what} has migration {version}, from a newer Capstan or another program. \
         This is Capstan {}; upgrade it",
        env!("CARGO_PKG_VERSION")
    )
}
