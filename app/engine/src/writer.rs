//! Decides and commits one batch after another.
//!
//! While no other node has written, what this one remembers is true, and a batch is one statement that
//! applies only if that still holds. Otherwise the batch takes the ledger's lock and reads afresh.

use std::sync::Arc;
use std::time::{Duration, Instant};

use capstan_rules::Allowances;
use capstan_rules::ledger::Facts;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, Executor, PgConnection};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::queue::Job;
use crate::snapshot::Snapshot;
use crate::store::{self, CallLog};
use crate::{Error, Node, Result};

/// Leaves time to answer every request within two seconds.
pub(crate) const PATIENCE: Duration = Duration::from_millis(1700);
const PROBE_AFTER: Duration = Duration::from_millis(600);
const CHECK_AFTER_IDLE: Duration = Duration::from_millis(250);
const MAX_REMEMBERED_CELLS: usize = 50_000;

/// A statement that the writer has given up on must not go on holding its place.
/// The tables start tiny and grow fast, so a plan must not depend on their size.
const SESSION_SETTINGS: &str = "SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '1400ms'; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
    SET jit = off";

pub(crate) struct Writer<'a> {
    node: &'a Node,
    session: Option<Session>,
    last_commit: Instant,
}

/// A connection of the writer's own, so that it never waits behind a report, and what it has seen.
struct Session {
    connection: PgConnection,
    memory: Memory,
    /// Whether the last batch found that nobody else had written.
    alone: bool,
}

struct Memory {
    /// The turn at which the snapshot and the facts were true.
    turn: Option<i64>,
    snapshot: Arc<Snapshot>,
    facts: Facts,
    log: CallLog,
}

impl<'a> Writer<'a> {
    pub fn new(node: &'a Node) -> Self {
        Self { node, session: None, last_commit: Instant::now() }
    }

    pub async fn run(mut self) {
        loop {
            let mut batch = self.node.queue.next_batch().await;
            let began = Instant::now();
            let watch = AbortOnDropHandle::new(tokio::spawn(why_so_slow(self.node.pool.connect_options())));
            let committed = tokio::select! {
                biased;
                committed = self.commit(&mut batch) => committed,
                why = watch => Err(why.unwrap_or(Error::Overloaded)),
            };
            self.node.metrics.batch_ended(batch.len(), &committed, began);
            match &committed {
                Ok(()) => self.node.contact.made(self.node.clock.now()),
                // The commit may have happened, so the batch is not tried again.
                Err(error) => {
                    batch.extend(self.node.queue.take(usize::MAX));
                    self.node.contact.failed(error, batch.len(), self.node.clock.now());
                }
            }
            batch.into_iter().for_each(|job| job.finish(committed.clone()));
        }
    }

    /// The session is put back only on success. Dropping it closes the connection, which frees the lock.
    async fn commit(&mut self, batch: &mut [Box<dyn Job>]) -> Result<()> {
        let mut kept = self.session.take();
        // A connection that died while idle must not cost a batch: its commit could not be retried.
        if let Some(session) = kept.as_mut().filter(|_| self.last_commit.elapsed() > CHECK_AFTER_IDLE)
            && session.connection.ping().await.is_err()
        {
            kept = None;
        }
        let mut session = match kept {
            Some(session) => session,
            None => Session::open(self.node).await?,
        };
        session.commit(self.node, batch).await?;
        (self.session, self.last_commit) = (Some(session), Instant::now());
        Ok(())
    }
}

/// Ends a batch that takes too long. It is an outage only if a connection of its own gets no answer
/// either; a node that is merely slow must not let limits fail open.
async fn why_so_slow(options: Arc<PgConnectOptions>) -> Error {
    let began = Instant::now();
    sleep(PROBE_AFTER).await;
    let probe = timeout(PATIENCE - PROBE_AFTER, PgConnection::connect_with(&options)).await;
    match probe.map(|connected| connected.map_err(Error::from)) {
        Err(_) => Error::Unavailable,
        Ok(Err(error)) if error.is_outage() => error,
        Ok(_) => {
            sleep(PATIENCE.saturating_sub(began.elapsed())).await;
            Error::Overloaded
        }
    }
}

impl Session {
    async fn open(node: &Node) -> Result<Self> {
        let mut connection = PgConnection::connect_with(&node.pool.connect_options()).await?;
        connection.execute(SESSION_SETTINGS).await?;
        let memory = Memory {
            turn: None,
            snapshot: node.snapshots.latest(),
            facts: Facts { allowances: Some(Allowances::default()), ..Facts::default() },
            log: CallLog::default(),
        };
        Ok(Self { connection, memory, alone: false })
    }

    async fn commit(&mut self, node: &Node, batch: &mut [Box<dyn Job>]) -> Result<()> {
        let Self { connection, memory, alone } = self;
        memory.log.prepare(connection, node.clock.now()).await?;
        if *alone && memory.decide_and_write(connection, node, batch, false).await? {
            return Ok(());
        }

        let mut transaction = connection.begin_with(store::BEGIN).await?;
        let position = store::lock(&mut transaction).await?;
        *alone = memory.turn == Some(position.turn);
        if !*alone {
            memory.facts.forget();
            memory.snapshot = node.snapshots.at(&mut transaction, position.policy_version).await?;
            memory.turn = Some(position.turn);
        }
        if !memory.decide_and_write(&mut transaction, node, batch, true).await? {
            return Err(Error::Overloaded);
        }
        Ok(transaction.commit().await?)
    }
}

impl Memory {
    /// False if nothing was written: someone else wrote first, or it needs the lock.
    async fn decide_and_write(
        &mut self,
        connection: &mut PgConnection,
        node: &Node,
        batch: &mut [Box<dyn Job>],
        is_locked: bool,
    ) -> Result<bool> {
        let Some(turn) = self.turn else { return Ok(false) };
        if self.facts.cells.len() > MAX_REMEMBERED_CELLS {
            self.facts.cells.clear();
        }
        let (now, snapshot) = (node.clock.now(), &self.snapshot);
        let evaluation = store::evaluate(connection, &mut self.facts, now, |ledger| {
            ledger.listeners = snapshot.listeners;
            batch.iter_mut().for_each(|job| job.run(snapshot, ledger));
        });
        let ((), effects) = evaluation.await?;
        // Notices take a second statement, so they wait for a transaction.
        if !is_locked && !effects.notices.is_empty() {
            return Ok(false);
        }
        let written = store::write(connection, turn, &effects, &mut self.log, now).await?;
        if written {
            self.facts.absorb(effects);
            self.turn = Some(turn + 1);
        }
        Ok(written)
    }
}
