//! Puts a backup into an empty database, and says whether the secret key at hand opens its secrets.

use std::io::{Write, stdout};

use anyhow::{Context, Result, ensure};
use capstan_admin::{Admin, SecretKey};
use capstan_engine::{Clock, Engine};
use sqlx::Connection;
use sqlx::migrate::Migrate;

use super::archive::Archive;
use super::tools::Tools;
use super::vacancy;
use crate::cli::{DEFAULT_LISTEN, Restore};
use crate::database::Database;
use crate::private_postgres::{Purpose, installation};
use crate::secret_key::Source;

pub async fn run(options: &Restore) -> Result<()> {
    let Restore { file, key, installation } = options;
    let source = Source::of(key, installation)?;
    let key = source.read_if_there()?;
    let tools = Tools::new(installation::to_restore(installation.postgres_bin.as_deref())?);
    let archive = Archive::open(file, &tools).await?;

    let database = Database::connect(installation, Purpose::Command).await?;
    let restored = async {
        load(&archive, tools, &database).await.context("nothing was restored")?;
        database.migrate().await.context("the backup was restored as it was made, but is not migrated")?;
        locked_secrets(&database, key.clone()).await
    };
    let restored = restored.await;
    database.close().await;
    let locked = restored?;

    writeln!(stdout(), "Restored {}.", file.display())?;
    if !locked.is_empty() {
        let state =
            if key.is_some() { "is not the one that they were encrypted under" } else { "is missing" };
        writeln!(
            stdout(),
            "\nThese secrets cannot be used yet, because the secret key in {source} {state}:\n\n    {}\n\n\
             Put the old server's key there before you start the server. \
             If it is lost, enter each of them again in Settings.",
            locked.join("\n    "),
        )?;
    }
    Ok(())
}

async fn load(archive: &Archive<'_>, tools: Tools, database: &Database) -> Result<()> {
    ensure!(!database.private.as_ref().is_some_and(|it| it.has_server()), vacancy::SERVER_IS_RUNNING);
    // The lock is the migrations', so a server that starts meanwhile waits. It ends with this connection.
    let mut guard = database.pool.acquire().await?.detach();
    guard.lock().await?;
    vacancy::refuse_a_server(&mut guard).await?;
    let clearance = vacancy::clearance(&mut guard).await?;

    let schema: Option<(String, String)> = sqlx::query_as(
        "SELECT nspname::text, quote_ident(nspname) FROM pg_namespace WHERE nspname = current_schema()",
    )
    .fetch_optional(&mut guard)
    .await?;
    let (schema, _) = schema.filter(|(_, quoted)| *quoted == archive.schema).with_context(|| {
        format!(
            "the backup's tables are in the schema {}; make it, and put it first in search_path",
            archive.schema
        )
    })?;
    archive.load(&tools.reaching(&database.pool.connect_options()), &schema, &clearance).await?;
    drop(guard.close().await);
    Ok(())
}

async fn locked_secrets(database: &Database, key: Option<SecretKey>) -> Result<Vec<String>> {
    let engine = Engine::start(database.pool.clone(), Clock::system()).await?;
    let admin =
        Admin::new(engine, &format!("http://{DEFAULT_LISTEN}"), key.unwrap_or_else(SecretKey::generate));
    Ok(admin.locked_secrets().await?)
}
