//! Replays a draft limit over the records: they are streamed, and decided in batches on a blocking thread.

mod rows;

use std::time::Duration;

use capstan_rules::Time;
use capstan_rules::replay::{Audience, Replay};
use futures::TryStreamExt;
use sqlx::postgres::PgRow;
use sqlx::{Connection, Executor, PgConnection};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use uuid::Uuid;

use crate::{Engine, Error, RecordedCall, Result};

/// On one node. Others wait their turn.
pub(crate) const AT_ONCE: usize = 2;
const PATIENCE: Duration = Duration::from_secs(60);
const DECISIONS_PER_BATCH: i64 = 2048;

/// One core of the database's, which gives up once nobody is listening.
const SESSION_SETTINGS: &str =
    "SET max_parallel_workers_per_gather = 0; SET jit = off; SET work_mem = '32MB';
    SET statement_timeout = '60s'; SET client_connection_check_interval = '250ms'";

impl Engine {
    /// Runs `replay` over the traffic of `agents`, or of all. Dropping the future stops the work.
    pub async fn replay<A: Audience + Send + 'static>(
        &self,
        replay: Replay,
        agents: Option<&[String]>,
        audience: A,
    ) -> Result<(Replay, A)> {
        let work = async {
            let _place = self.node.replays.acquire().await.map_err(|_| Error::Overloaded)?;
            self.with_records().await?;
            // Not the pool's: it would read an abandoned query to its end before using the connection again.
            let mut connection =
                PgConnection::connect_with(&self.with_counts().await?.connect_options()).await?;
            connection.execute(SESSION_SETTINGS).await?;
            let done = stream(&mut connection, replay, agents, audience).await?;
            connection.close().await?;
            Ok(done)
        };
        timeout(PATIENCE, work).await.unwrap_or(Err(Error::Overloaded))
    }

    /// How many requests the limit that the draft would replace has refused in its span.
    pub async fn refused_before(&self, replay: &Replay, agents: Option<&[String]>) -> Result<i64> {
        let (id, kind, source) = replay.draft.replaces();
        let refused = sqlx::query_scalar!(
            r#"SELECT coalesce(sum(repeats), 0) AS "refused!" FROM calls
               WHERE outcome <> 'allow' AND at >= $1 AND limit_id = $2 AND limit_kind = $3 AND limit_source = $4
                 AND ($5::text[] IS NULL OR agent_id = ANY($5))"#,
            replay.span.start,
            id.as_str(),
            kind.as_str(),
            source.as_str(),
            agents,
        );
        Ok(refused.fetch_one(self.pool()).await?)
    }

    /// The records with these times and ids, newest first.
    pub async fn calls_at(&self, wanted: impl Iterator<Item = (Time, Uuid)>) -> Result<Vec<RecordedCall>> {
        let (times, ids): (Vec<Time>, Vec<Uuid>) = wanted.unzip();
        let calls = sqlx::query_as(
            "SELECT found.* FROM unnest($1::timestamptz[], $2::uuid[]) AS wanted(at, id),
                 LATERAL (SELECT * FROM calls WHERE at = wanted.at AND id = wanted.id LIMIT 1) found
             ORDER BY found.at DESC, found.id DESC",
        );
        Ok(calls.bind(times).bind(ids).fetch_all(self.pool()).await?)
    }
}

/// Each batch is read while the one before it is decided.
async fn stream<A: Audience + Send + 'static>(
    connection: &mut PgConnection,
    mut replay: Replay,
    agents: Option<&[String]>,
    audience: A,
) -> Result<(Replay, A)> {
    rows::start_budget(connection, &mut replay).await?;
    let mut found = rows::query(&replay, agents).fetch(connection);
    let mut deciding = decide(replay, audience, Vec::new());
    loop {
        let (mut batch, mut decisions) = (Vec::new(), 0);
        while decisions < DECISIONS_PER_BATCH
            && let Some(row) = found.try_next().await?
        {
            decisions += rows::times(&row)?;
            batch.push(row);
        }
        let (replay, audience) = deciding.await.map_err(|_| Error::Overloaded)??;
        let is_last = decisions < DECISIONS_PER_BATCH;
        deciding = decide(replay, audience, batch);
        if is_last {
            let (mut replay, audience) = deciding.await.map_err(|_| Error::Overloaded)??;
            replay.finish();
            return Ok((replay, audience));
        }
    }
}

fn decide<A: Audience + Send + 'static>(
    mut replay: Replay,
    mut audience: A,
    batch: Vec<PgRow>,
) -> JoinHandle<Result<(Replay, A)>> {
    spawn_blocking(move || {
        let records = batch.iter().map(|row| rows::record(&replay.draft.rule, row));
        let records = records.collect::<Result<Vec<_>>>()?;
        replay.run(&records, &mut audience);
        Ok((replay, audience))
    })
}
