//! Delivery, by whichever node comes first. A node leases a whole channel and works through it in a task
//! of its own, so a receiver gets one request at a time, and a slow one holds up no other.

use std::time::{Duration, Instant};

use capstan_rules::Time;
use chrono::TimeDelta;
use sqlx::PgConnection;
use tokio::task::JoinHandle;
use uuid::Uuid;

use super::message::Message;
use super::send::{ANSWER_WITHIN, Outcome};
use super::stored::Stored;
use crate::{Admin, Result};

/// No try begins later than this into a lease.
const TURN: Duration = Duration::from_secs(5);
/// Outlasts a turn and its last try. If the node dies, another takes over when it ends.
const LEASE: Duration = TURN.saturating_add(ANSWER_WITHIN).saturating_mul(2);
/// The seconds between tries: ten tries in about 19 hours.
const WAITS: [i64; 9] = [5, 30, 120, 600, 1800, 3600, 2 * 3600, 5 * 3600, 10 * 3600];

impl Admin {
    /// Starts sending what is due. Call it about once a second. The tasks need not be awaited.
    pub async fn deliver_notices(&self) -> Result<Vec<JoinHandle<()>>> {
        let (now, began) = (self.now(), Instant::now());
        let lease = now + LEASE;
        let leased = sqlx::query_scalar!(
            "UPDATE notice_channels SET busy_until = $2 WHERE id IN (
                 SELECT id FROM notice_channels AS channel
                 WHERE busy_until <= $1
                   AND EXISTS (SELECT FROM notice_deliveries WHERE channel_id = channel.id AND next_try_at <= $1)
                 FOR NO KEY UPDATE SKIP LOCKED)
             RETURNING id",
            now,
            lease,
        );
        let start = |channel| {
            let admin = self.clone();
            tokio::spawn(async move {
                if let Err(problem) = admin.take_turn(channel, lease, began).await {
                    tracing::warn!(%channel, "sending notices stopped: {}", problem.detail);
                }
            })
        };
        Ok(leased.fetch_all(self.pool()).await?.into_iter().map(start).collect())
    }

    /// Ends at the first failure, so a receiver that is down is not sent the whole backlog.
    async fn take_turn(&self, channel_id: Uuid, lease: Time, began: Instant) -> Result<()> {
        let mut pause = TimeDelta::zero();
        while began.elapsed() < TURN {
            self.drop_outdated(channel_id).await?;
            let Some((number, tries, message)) = self.next_due(channel_id, lease).await? else { break };
            // Read for each, so that a changed URL or secret applies at once.
            let channel = Stored::find(self.pool(), &channel_id.to_string()).await?;
            let outcome = self.send_notice(&channel, &message).await;
            self.note_outcome(number, tries, &outcome).await?;
            if !outcome.delivered {
                pause = outcome.pause;
                break;
            }
        }
        let release = sqlx::query!(
            "UPDATE notice_channels SET busy_until = $3 WHERE id = $1 AND busy_until = $2",
            channel_id,
            lease,
            self.now() + pause,
        );
        Ok(release.execute(self.pool()).await.map(drop)?)
    }

    /// Nobody is told that a call is waiting once it no longer is.
    async fn drop_outdated(&self, channel_id: Uuid) -> Result<()> {
        let end = sqlx::query!(
            "UPDATE notice_deliveries
             SET next_try_at = NULL, outcome = 'Dropped, because the call has expired or been answered.'
             WHERE channel_id = $1 AND next_try_at IS NOT NULL AND event = 'call.held' AND NOT EXISTS (
                 SELECT FROM approvals
                 WHERE approvals.id = (details ->> 'approval_id')::uuid AND status = 'pending' AND expires_at > $2)",
            channel_id,
            self.now(),
        );
        Ok(end.execute(self.pool()).await.map(drop)?)
    }

    /// Counts the try before it is made. If its outcome is never noted, it is due again with the lease's end.
    async fn next_due(&self, channel_id: Uuid, lease: Time) -> Result<Option<(i64, i32, Message)>> {
        let next = sqlx::query!(
            "UPDATE notice_deliveries SET tries = tries + 1, next_try_at = $3 WHERE number = (
                 SELECT number FROM notice_deliveries WHERE channel_id = $1 AND next_try_at <= $2
                 ORDER BY next_try_at, number LIMIT 1 FOR UPDATE SKIP LOCKED)
             RETURNING number, tries, id, at, event, text, path, details",
            channel_id,
            self.now(),
            lease,
        );
        Ok(next.fetch_optional(self.pool()).await?.map(|row| {
            let (event, text, path, details) = (row.event, row.text, row.path, row.details);
            (row.number, row.tries, Message { id: row.id, at: row.at, event, text, path, details })
        }))
    }

    async fn note_outcome(&self, number: i64, tries: i32, outcome: &Outcome) -> Result<()> {
        let wait = usize::try_from(tries - 1).ok().and_then(|failures| WAITS.get(failures));
        let wait = wait.filter(|_| !outcome.delivered && !outcome.is_gone);
        let note = sqlx::query!(
            "UPDATE notice_deliveries SET delivered = $3, outcome = $4, next_try_at = $5
             WHERE number = $1 AND (tries = $2 OR $3) AND NOT delivered",
            number,
            tries,
            outcome.delivered,
            outcome.words,
            wait.map(|seconds| self.now() + TimeDelta::seconds(*seconds).max(outcome.pause)),
        );
        Ok(note.execute(self.pool()).await.map(drop)?)
    }
}

/// For a channel with a new URL: what the old one did is no reason to wait.
pub(super) async fn hasten(tx: &mut PgConnection, channel_id: Uuid, now: Time) -> Result<()> {
    let hasten = sqlx::query!(
        "WITH freed AS (UPDATE notice_channels SET busy_until = $2 WHERE id = $1)
         UPDATE notice_deliveries SET next_try_at = $2 WHERE channel_id = $1 AND next_try_at > $2",
        channel_id,
        now,
    );
    Ok(hasten.execute(tx).await.map(drop)?)
}
