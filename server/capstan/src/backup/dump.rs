//! Writes a backup: the whole schema as of one moment, while decisions go on.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Write, stdout};
use std::path::{self, Path};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::tools::Tools;
use crate::cli::Backup;
use crate::database::Database;
use crate::private_postgres::{PrivatePostgres, Purpose, installation};
use crate::schema;

pub async fn run(Backup { file, force, installation }: &Backup) -> Result<()> {
    let name = file.display();
    if let Ok(existing) = file.symlink_metadata() {
        ensure!(existing.is_file(), "{name} is not a plain file; name the file to write");
        ensure!(force, "{name} already exists; choose another name, or add --force to replace it");
    }
    let whole_path = path::absolute(file)?;
    let directory = whole_path.parent().unwrap_or(Path::new("/"));
    // It is for its owner only, and takes its name once it is whole.
    let draft = tempfile::Builder::new().prefix(".capstan-backup.").tempfile_in(directory);
    let draft = draft.with_context(|| format!("cannot write in {}", directory.display()))?;

    if installation.database_url().is_none() {
        let data_dir = installation.data_dir()?;
        ensure!(
            PrivatePostgres::exists_in(&data_dir),
            "there is no database in {}; give the server's --data-dir or DATABASE_URL",
            data_dir.display()
        );
    }
    let database = Database::connect(installation, Purpose::Command).await?;
    let dumped = dump(&database, installation.postgres_bin.as_deref(), draft.path()).await;
    database.close().await;
    dumped?;

    draft.as_file().sync_all()?;
    let named = if *force { draft.persist(file) } else { draft.persist_noclobber(file) };
    named.map_err(|failure| failure.error).with_context(|| format!("cannot write {name}"))?;
    File::open(directory)?.sync_all()?;
    Ok(writeln!(
        stdout(),
        "Wrote {name}.\nThe secret key is not in it. Keep a copy of that too, somewhere else: \
         it opens upstreams' API keys and the other stored secrets."
    )?)
}

/// It does not migrate, so that a new Capstan can make the backup that comes before an upgrade.
async fn dump(database: &Database, programs: Option<&Path>, into: &Path) -> Result<()> {
    let (server_version, schema, is_ours): (i32, Option<String>, bool) = sqlx::query_as(
        "SELECT current_setting('server_version_num')::int / 10000, current_schema()::text,
                to_regclass('_sqlx_migrations') IS NOT NULL AND to_regclass('ledger') IS NOT NULL",
    )
    .fetch_one(&database.pool)
    .await?;
    let schema = schema.filter(|_| is_ours).context("this database holds nothing of Capstan's")?;
    schema::refuse_newer("the database", &schema::applied(&database.pool).await?)?;

    let tools = Tools::new(installation::to_dump(programs, server_version.try_into()?)?);
    let only = format!("--schema=\"{}\"", schema.replace('"', "\"\""));
    // On standard output, pg_dump 18 would append a second table of contents in place of finishing the first.
    let flags = ["--format=custom", "--no-password", "--no-privileges", &only, "--file"].map(OsStr::new);
    let arguments = [&flags[..], &[into.as_os_str()]].concat();
    let tools = tools.reaching(&database.pool.connect_options());
    tools.start("pg_dump", &arguments, Stdio::null(), Stdio::null())?.succeed().await
}
