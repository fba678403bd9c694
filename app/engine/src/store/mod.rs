//! The SQL under the rules: fetch what they need, write what they did. It holds no rule of its own.

mod calls;
mod fetch;
mod write;

use capstan_rules::Time;
use capstan_rules::ledger::{Effects, Facts, Ledger};
use sqlx::PgConnection;

pub use self::calls::CallLog;
pub use self::write::write;
use crate::{Error, Result};

/// Opens a transaction that will hold the ledger's lock. A node that freezes in one loses it in a
/// second, and the others go on.
pub const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '1s'; SET LOCAL lock_timeout = '5s'";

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

/// Runs `rules`, fetching what they lack, until they lack nothing.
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
    let (result, effects) = evaluate(connection, &mut Facts::default(), now, rules).await?;
    let written = write(connection, position.turn, &effects, &mut CallLog::default(), now).await?;
    if written { Ok(result) } else { Err(Error::Overloaded) }
}
