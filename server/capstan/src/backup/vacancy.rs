//! Whether a database may be restored into: no server uses it, and nothing in it would be lost.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use capstan_engine::MIGRATOR;
use sqlx::PgConnection;
use tokio::time::sleep;

use crate::database::SERVER_NAME;

pub const SERVER_IS_RUNNING: &str = "a `capstan serve` is using this database; stop every server first";
const ADVICE: &str = "Restore into an empty database, or a new --data-dir";
const LOOKS: usize = 10;
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub async fn refuse_a_server(connection: &mut PgConnection) -> Result<()> {
    // A server that has just stopped leaves its connections for a moment.
    for _ in 0..LOOKS {
        let is_used = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM pg_stat_activity
                            WHERE datname = current_database() AND application_name = $1)",
        );
        if is_used.bind(SERVER_NAME).fetch_one(&mut *connection).await? {
            sleep(LOOK_EVERY).await;
        } else {
            return Ok(());
        }
    }
    bail!(SERVER_IS_RUNNING)
}

/// The SQL that clears away a Capstan which was started, but never used. Anything else is refused.
pub async fn clearance(connection: &mut PgConnection) -> Result<String> {
    // Partitions go with their table, and what an extension brought is left alone.
    let objects: Vec<(String, String)> = sqlx::query_as(
        "SELECT kind, quote_ident(name) FROM (
             SELECT oid, relnamespace, CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, relname
             FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
             UNION ALL SELECT oid, pronamespace, 'FUNCTION', proname FROM pg_proc
         ) AS object (id, schema, kind, name)
         WHERE schema = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
           AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = id AND deptype = 'e')",
    )
    .fetch_all(&mut *connection)
    .await?;
    let (ours, others): (Vec<_>, Vec<_>) = objects.iter().partition(|(kind, name)| is_ours(kind, name));
    if let Some((_, name)) = others.iter().find(|(kind, _)| kind != "FUNCTION") {
        bail!("this database has a table that is not Capstan's, {name}. {ADVICE}");
    }
    if ours.is_empty() {
        return Ok(String::new());
    }
    let is_used = sqlx::query_scalar(
        "SELECT turn > 0 OR EXISTS (SELECT FROM people) OR EXISTS (SELECT FROM agents) FROM ledger",
    );
    let is_used = is_used.fetch_one(connection).await.unwrap_or(true);
    ensure!(!is_used, "this database already holds data. {ADVICE}");

    let drops = ["VIEW", "TABLE", "FUNCTION"].into_iter().filter_map(|wanted| {
        let names: Vec<_> = ours.iter().filter(|(kind, _)| kind == wanted).map(|(_, name)| &**name).collect();
        (!names.is_empty()).then(|| format!("DROP {wanted} IF EXISTS {};", names.join(", ")))
    });
    Ok(drops.collect())
}

fn is_ours(kind: &str, name: &str) -> bool {
    let made = format!("{kind} {name}");
    let makes_it = |sql: &str| sql.split(&made).skip(1).any(|rest| rest.starts_with([' ', '(', '\n']));
    name == "_sqlx_migrations" || MIGRATOR.iter().any(|migration| makes_it(migration.sql.as_str()))
}
