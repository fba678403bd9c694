//! Reads a backup, and loads it.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy_buf};

use super::tools::{Running, Tools};
use crate::schema;

pub struct Archive<'a> {
    file: &'a Path,
    /// The schema that its tables are in, quoted if SQL needs that.
    pub schema: String,
}

impl<'a> Archive<'a> {
    /// Refuses anything but a backup that this program can use.
    pub async fn open(file: &'a Path, tools: &Tools) -> Result<Self> {
        let name = file.display();
        let metadata = file.metadata().with_context(|| format!("cannot read {name}"))?;
        ensure!(metadata.is_file(), "{name} is not a plain file");
        let (mut reader, mut text) =
            (script(file, tools, &["--data-only", "--table=_sqlx_migrations"])?, String::new());
        reader.child.stdout.take().context("no pipe")?.read_to_string(&mut text).await?;
        reader
            .succeed()
            .await
            .with_context(|| format!("{name} is not a whole backup, or needs a newer pg_restore"))?;

        let (schema, versions) =
            migrations_in(&text).with_context(|| format!("{name} is not a backup of Capstan"))?;
        schema::refuse_newer("the backup", &versions)?;
        Ok(Self { file, schema: schema.to_owned() })
    }

    /// One transaction runs `prelude` and then the backup. Its `COMMIT` is sent only once the whole file
    /// has been read, so a failure or a kill at any point leaves the database as it was.
    pub async fn load(&self, tools: &Tools, schema: &str, prelude: &str) -> Result<()> {
        let only = format!("--schema={schema}");
        let mut reader =
            script(self.file, tools, &["--no-owner", "--no-privileges", "--no-tablespaces", &only])?;
        // A terse error quotes no row.
        let strictly = ["--no-psqlrc", "--no-password", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"];
        let mut writer = tools.start("psql", &strictly, Stdio::piped(), Stdio::null())?;
        let (from, mut to) = reader.child.stdout.take().zip(writer.child.stdin.take()).context("no pipe")?;
        let sent = async move {
            to.write_all(format!("BEGIN;\n{prelude}\n").as_bytes()).await?;
            pass_on(from, &mut to).await?;
            reader.succeed().await?;
            // A backup holds no statistics, and reports are slow without them.
            anyhow::Ok(to.write_all(b"\nANALYZE; COMMIT;\n").await?)
        };
        match (sent.await, writer.succeed().await) {
            // The pipe broke because psql gave up.
            (Err(error), Err(cause)) if error.is::<std::io::Error>() => Err(cause),
            (sent, written) => sent.and(written),
        }
    }
}

/// Has `pg_restore` write SQL.
fn script(file: &Path, tools: &Tools, parts: &[&str]) -> Result<Running> {
    let input = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    tools.start("pg_restore", &[&["--file=-"], parts].concat(), input, Stdio::piped())
}

/// From version 17, a script's opening has a setting that older servers refuse.
async fn pass_on(from: impl AsyncRead + Unpin, to: &mut (impl AsyncWrite + Unpin)) -> Result<()> {
    let (mut from, mut line) = (BufReader::new(from), Vec::new());
    while !line.starts_with(b"CREATE ") {
        line.clear();
        if from.read_until(b'\n', &mut line).await? == 0 {
            break;
        }
        if !line.starts_with(b"SET transaction_timeout ") {
            to.write_all(&line).await?;
        }
    }
    Ok(copy_buf(&mut from, to).await.map(drop)?)
}

/// The schema and the versions, from the rows of a `COPY`.
fn migrations_in(script: &str) -> Option<(&str, Vec<i64>)> {
    let mut lines = script.lines();
    let (schema, _) =
        lines.find_map(|line| line.strip_prefix("COPY ")?.split_once("._sqlx_migrations (version,"))?;
    let rows = lines.take_while(|line| *line != "\\.").map(|row| row.split('\t'));
    // Another program's first migration has another name.
    let first = capstan_engine::MIGRATOR.iter().next()?;
    let rows: Vec<_> = rows.filter_map(|mut row| Some((row.next()?, row.next()?))).collect();
    rows.iter().find(|(_, description)| *description == first.description)?;
    Some((schema, rows.iter().map(|(version, _)| version.parse().ok()).collect::<Option<_>>()?))
}
