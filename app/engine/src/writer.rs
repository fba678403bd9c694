//! Decides and commits one batch after another.

use std::time::{Duration, Instant};

use tokio_util::task::AbortOnDropHandle;

use crate::diagnosis::{why_cut_off, why_so_slow};
use crate::queue::Job;
use crate::session::Session;
use crate::{Error, Node, Result};

const CHECK_AFTER_IDLE: Duration = Duration::from_millis(250);

pub(crate) struct Writer<'a> {
    node: &'a Node,
    session: Option<Session>,
    last_commit: Instant,
}

impl<'a> Writer<'a> {
    pub fn new(node: &'a Node) -> Self {
        Self { node, session: None, last_commit: Instant::now() }
    }

    pub async fn run(mut self) {
        loop {
            self.node.counts.keep_pace().await;
            self.node.records.keep_pace().await;
            let mut batch = self.node.queue.next_batch().await;
            let began = Instant::now();
            let options = self.node.pool.connect_options();
            let watch = AbortOnDropHandle::new(tokio::spawn(why_so_slow(options.clone())));
            let committed = tokio::select! {
                biased;
                committed = self.commit(&mut batch) => committed,
                why = watch => Err(why.unwrap_or(Error::Overloaded)),
            };
            let committed = match committed {
                Err(error) if error.is_lost_connection() => Err(why_cut_off(error, &options, began).await),
                other => other,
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
            && session.ping().await.is_err()
        {
            kept = None;
        }
        let mut session = match kept {
            Some(session) => session,
            None => Session::open(self.node).await?,
        };
        session.commit(self.node, batch, self.last_commit.elapsed()).await?;
        (self.session, self.last_commit) = (Some(session), Instant::now());
        Ok(())
    }
}
