//! The SQL under the rules: fetch what they need, write what they did. It holds no rule of its own.

pub mod backlog;
mod calls;
pub mod changes;
mod fetch;
pub mod records;
mod write;

use std::time::Duration;

use capstan_rules::Time;
use capstan_rules::ledger::{Effects, Facts, Ledger};
use sqlx::PgConnection;

pub use self::calls::CallLog;
pub use self::write::write;
use crate::{Error, Result};

/// As [`BEGIN`] and [`evict_frozen_holder`] tell Postgres.
pub const FROZEN_AFTER: Duration = Duration::from_secs(1);

/// Opens a transaction that will hold the ledger's lock. A node that freezes in one loses it, and the others go on.
pub const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '1s'; SET LOCAL lock_timeout = '5s'";

/// A record's `seq` is its batch's turn, and then this many bits for its place in the batch.
pub const PLACE_BITS: u32 = 20;

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub turn: i64,
    pub policy_version: i64,
}

/// Until the transaction ends, nobody else changes counts or policy.
pub async fn lock(connection: &mut PgConnection) -> Result<Position> {
    Ok(sqlx::query_as!(Position, "SELECT turn, policy_version FROM ledger FOR UPDATE")
        .fetch_one(connection)
        .await?)
}

/// Ends the session of a node that holds the lock, and has left a statement hanging for a second. Postgres's
/// own timeouts do not cover a client that stops reading in the middle of a long result.
pub async fn evict_frozen_holder(connection: &mut PgConnection) -> Result<()> {
    let evict = sqlx::query!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity, ledger
         WHERE backend_xid = ledger.xmax AND state = 'active' AND wait_event_type = 'Client'
           AND query_start < now() - interval '1 second'"
    );
    evict.fetch_all(connection).await?;
    Ok(())
}

/// Runs `rules`, fetching what they lack, until they lack nothing. `facts` must hold the backlog's cells.
pub async fn evaluate<T>(
    connection: &mut PgConnection,
    facts: &mut Facts,
    now: Time,
    mut rules: impl FnMut(&mut Ledger) -> T,
) -> Result<(T, Effects)> {
    loop {
        let needs = match Ledger::run(facts, now, &mut rules) {
            Ok(done) => return Ok(done),
            Err(needs) => needs,
        };
        fetch::fetch(connection, *needs, facts).await?;
    }
}

/// Runs `rules` and writes their effects, in a transaction that has locked the ledger at `position`.
pub async fn apply<T>(
    connection: &mut PgConnection,
    position: Position,
    now: Time,
    rules: impl FnMut(&mut Ledger) -> T,
) -> Result<T> {
    backlog::file(connection).await?;
    let (result, effects) = evaluate(connection, &mut Facts::default(), now, rules).await?;
    let written = write(connection, position.turn, &effects, &mut CallLog::default(), now).await?;
    if written { Ok(result) } else { Err(Error::Overloaded) }
}

fn column<'a, Row, T>(rows: &'a [Row], field: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}
