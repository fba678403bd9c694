//! The writer's own connection, so that it never waits behind a report, and what it has seen there.
//!
//! While no other node has written, what this one remembers is true, and a batch is one statement that
//! applies only if that still holds. Otherwise the batch takes the ledger's lock, and catches up first.

use std::sync::Arc;
use std::time::Duration;

use capstan_rules::ledger::Facts;
use capstan_rules::window::Period;
use capstan_rules::{Allowances, Time};
use chrono_tz::Tz;
use sqlx::{Connection, Executor, PgConnection};

use crate::queue::Job;
use crate::snapshot::Snapshot;
use crate::store::{self, CallLog, backlog, changes};
use crate::{Error, Node, Result};

/// Beyond those of the backlog, which it must hold.
const MAX_REMEMBERED_CELLS: usize = 60_000;
/// After this long there may be much to catch up on, which is better done before taking the lock.
const LONG_ABSENCE: Duration = Duration::from_millis(50);

/// A statement that the writer has given up on must not go on holding its place.
/// The tables start tiny and grow fast, so a plan must not depend on their size.
const SESSION_SETTINGS: &str = "SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '1400ms'; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
    SET jit = off";

pub(crate) struct Session {
    connection: PgConnection,
    memory: Memory,
    /// Whether the last batch found that nobody else had written.
    alone: bool,
}

struct Memory {
    /// The turn at which the snapshot and the facts were true.
    turn: i64,
    snapshot: Arc<Snapshot>,
    facts: Facts,
    most_cells: usize,
    /// Cells may be swept away on the hour, and must not be remembered for longer.
    good_until: Time,
    log: CallLog,
}

impl Session {
    pub async fn open(node: &Node) -> Result<Self> {
        let mut connection = PgConnection::connect_with(&node.pool.connect_options()).await?;
        connection.execute(SESSION_SETTINGS).await?;
        let mut memory = Memory {
            turn: 0,
            snapshot: node.snapshots.latest(),
            facts: Facts { allowances: Some(Allowances::default()), ..Facts::default() },
            most_cells: 0,
            good_until: Time::default(),
            log: CallLog::default(),
        };
        memory.start_afresh(&mut connection, node).await?;
        node.counts.added(memory.facts.cells.len());
        Ok(Self { connection, memory, alone: false })
    }

    pub async fn ping(&mut self) -> Result<()> {
        Ok(self.connection.ping().await?)
    }

    pub async fn commit(&mut self, node: &Node, batch: &mut [Box<dyn Job>], absence: Duration) -> Result<()> {
        let Self { connection, memory, alone } = self;
        memory.log.prepare(connection, node.clock.now()).await?;
        if memory.facts.cells.len() > memory.most_cells || node.clock.now() >= memory.good_until {
            memory.start_afresh(connection, node).await?;
        }
        if *alone && memory.decide_and_write(connection, node, batch).await? {
            return Ok(());
        }

        let last_turn = memory.turn;
        if absence > LONG_ABSENCE {
            memory.catch_up(connection, node, Some(last_turn)).await?;
        }
        let mut transaction = connection.begin_with(store::BEGIN).await?;
        let position = store::lock(&mut transaction).await?;
        *alone = position.turn == last_turn;
        if position.turn != memory.turn {
            memory.catch_up(&mut transaction, node, Some(memory.turn)).await?;
        }
        if !memory.decide_and_write(&mut transaction, node, batch).await? {
            return Err(Error::Overloaded);
        }
        Ok(transaction.commit().await?)
    }
}

impl Memory {
    async fn start_afresh(&mut self, connection: &mut PgConnection, node: &Node) -> Result<()> {
        self.catch_up(connection, node, None).await?;
        self.most_cells = self.facts.cells.len() + MAX_REMEMBERED_CELLS;
        self.good_until = Period::Hour.around(node.clock.now(), Tz::UTC).end;
        Ok(())
    }

    async fn catch_up(
        &mut self,
        connection: &mut PgConnection,
        node: &Node,
        from: Option<i64>,
    ) -> Result<()> {
        let position = backlog::follow(connection, from, &mut self.facts).await?;
        self.snapshot = node.snapshots.at(connection, position.policy_version).await?;
        self.turn = position.turn;
        Ok(())
    }

    /// False if nothing was written: someone else wrote first.
    async fn decide_and_write(
        &mut self,
        connection: &mut PgConnection,
        node: &Node,
        batch: &mut [Box<dyn Job>],
    ) -> Result<bool> {
        let (now, snapshot) = (node.clock.now(), &self.snapshot);
        let evaluation = store::evaluate(connection, &mut self.facts, now, |ledger| {
            ledger.listeners = snapshot.listeners;
            batch.iter_mut().for_each(|job| job.run(snapshot, ledger));
        });
        let ((), effects) = evaluation.await?;
        let written = store::write(connection, self.turn, &effects, &mut self.log, now).await?;
        if written {
            node.counts.added(changes::count(&effects));
            node.records.added(effects.calls.len() + effects.usage_records.len());
            self.facts.absorb(effects);
            self.turn += 1;
        }
        Ok(written)
    }
}
