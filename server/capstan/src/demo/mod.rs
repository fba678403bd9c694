//! `--demo`: sample agents and simulated traffic, kept apart from real data.

mod agent;
mod exceptions;
mod history;
mod scenario;
mod traffic;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use capstan_admin::{Actor, Admin};

use self::scenario::Scenario;
use self::traffic::Traffic;
use crate::database::Database;
use crate::jobs::Jobs;

const ADMIN: &str = "admin@example.com";

#[derive(PartialEq)]
enum Contents {
    Nothing,
    Demo,
    Real,
}

/// Runs before the migrations, so that a database which is refused is left exactly as it was.
async fn contents(database: &Database) -> Result<Contents> {
    let tables: Vec<String> = sqlx::query_scalar(
        "SELECT tablename::text FROM pg_tables
         WHERE schemaname = current_schema() AND tablename <> '_sqlx_migrations'",
    )
    .fetch_all(&database.pool)
    .await?;
    if !["organization", "people", "agents"].iter().all(|ours| tables.iter().any(|table| table == ours)) {
        return Ok(if tables.is_empty() { Contents::Nothing } else { Contents::Real });
    }
    let (is_demo, is_used) = sqlx::query_as(
        "SELECT is_demo, EXISTS (SELECT FROM people) OR EXISTS (SELECT FROM agents) FROM organization",
    )
    .fetch_one(&database.pool)
    .await
    .context("the database's tables are not Capstan's")?;
    Ok(match (is_demo, is_used) {
        (true, _) => Contents::Demo,
        (false, true) => Contents::Real,
        (false, false) => Contents::Nothing,
    })
}

/// Migrates a database and marks it as the demo's, unless it holds anything else.
pub async fn claim(database: &Database) -> Result<()> {
    ensure!(
        contents(database).await? != Contents::Real,
        "this database holds real data, so --demo will not use it. \
         With no DATABASE_URL and no --data-dir, the demo keeps to a data directory of its own"
    );
    database.migrate().await?;
    sqlx::query!("UPDATE organization SET is_demo = true").execute(&database.pool).await?;
    Ok(())
}

pub async fn refuse_its_data(database: &Database) -> Result<()> {
    ensure!(
        contents(database).await? != Contents::Demo,
        "this database holds the demo's data. Add --demo, or choose another --data-dir or DATABASE_URL"
    );
    Ok(())
}

/// Adds whatever of the sample is missing, sets its traffic going, and returns a sign-in link.
pub async fn start(admin: &Admin, jobs: &mut Jobs) -> Result<String> {
    const ADVICE: &str = "cannot set up the demo; delete its data to start afresh";
    let scenario = Scenario::load()?;
    let agents = if admin.engine().policy().await?.agents.is_empty() {
        history::play(admin, scenario).await
    } else {
        scenario.install(admin).await
    };
    let agents = agents.context(ADVICE)?;
    let reader = admin.actor_for(&Actor::operator(), ADMIN).await.context(ADVICE)?;
    let traffic = Arc::new(Traffic::start(admin.clone(), reader, agents).await?);
    jobs.every(traffic::TICK, "demo traffic", traffic, |traffic| async move { traffic.tick().await });
    Ok(admin.person_link(&Actor::operator(), ADMIN).await.context(ADVICE)?.url)
}
