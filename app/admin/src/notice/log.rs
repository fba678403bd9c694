//! The delivery log, the test that adds a line to it, and its bounds.

use capstan_contract::{Delivery, DeliveryQuery, DeliveryStatus, Page};
use capstan_rules::words::span;
use chrono::TimeDelta;
use serde_json::json;
use uuid::Uuid;

use super::message::Message;
use super::stored::Stored;
use crate::paging::Paging;
use crate::{Actor, Admin, Result};

/// For each channel and event, so that a flood of one kind pushes out no other.
const MAX_WAITING: i64 = 1000;
const MAX_LOGGED: i64 = 5000;
const KEPT_FOR: TimeDelta = TimeDelta::days(30);

impl Admin {
    /// Newest first. For admins alone, since it tells of held calls, which viewers do not see.
    pub async fn deliveries(&self, actor: &Actor, query: &DeliveryQuery) -> Result<Page<Delivery>> {
        actor.require_admin("see the delivery log")?;
        let paging = Paging::<i64>::read(query.cursor.as_deref(), query.limit)?;
        let rows = sqlx::query!(
            r#"SELECT number, delivery.id, name, at, event, text, tries, delivered, outcome,
                      CASE WHEN next_try_at IS NOT NULL THEN greatest(next_try_at, busy_until) END AS "next_try_at?"
               FROM notice_deliveries AS delivery JOIN notice_channels AS channel ON channel.id = channel_id
               WHERE number < $1 AND ($2::uuid IS NULL OR channel_id = $2) ORDER BY number DESC LIMIT $3"#,
            paging.after.unwrap_or(i64::MAX),
            query.channel,
            paging.rows_to_fetch(),
        );
        let Page { items, next } = paging.page(rows.fetch_all(self.pool()).await?, |row| row.number);
        let items = items.into_iter().map(|row| {
            let (status, outcome) = match row.next_try_at.map(|at| (at - self.now()).num_seconds()) {
                Some(wait @ 1..) => {
                    (DeliveryStatus::Waiting, format!("{} Next try in {}.", row.outcome, span(wait)))
                }
                Some(_) => (DeliveryStatus::Waiting, row.outcome),
                None if row.tries > 1 => {
                    (ended(row.delivered), format!("{} It was tried {} times.", row.outcome, row.tries))
                }
                None => (ended(row.delivered), row.outcome),
            };
            let (channel, event, text, tries) = (row.name, row.event, row.text, row.tries.into());
            Delivery { id: row.id, channel, at: row.at, event, text, status, tries, outcome }
        });
        Ok(Page { items: items.collect(), next })
    }

    /// Sends a notice now, once. A test that fails is still an answer, not an error.
    pub async fn test_channel(&self, actor: &Actor, id: &str) -> Result<Delivery> {
        actor.require_admin("test channels")?;
        let channel = Stored::find(self.pool(), id).await?;
        let message = Message {
            id: Uuid::now_v7(),
            at: self.now(),
            event: "test".into(),
            text: "This is a test. Capstan's notices will arrive here.".into(),
            path: "/settings/notifications".into(),
            details: json!({}),
        };
        let outcome = self.send_notice(&channel, &message).await;
        let Message { id, at, event, text, path, details } = message;
        let log = sqlx::query!(
            "INSERT INTO notice_deliveries (id, channel_id, at, event, text, path, details, tries, delivered, outcome)
             SELECT $1, id, $3, $4, $5, $6, $7, 1, $8, $9 FROM notice_channels WHERE id = $2 FOR KEY SHARE",
            id,
            channel.id,
            at,
            event,
            text,
            path,
            details,
            outcome.delivered,
            outcome.words,
        );
        log.execute(self.pool()).await?;
        let status = ended(outcome.delivered);
        Ok(Delivery { id, channel: channel.name, at, event, text, status, tries: 1, outcome: outcome.words })
    }

    /// Gives up the oldest of a backlog, and drops the oldest of the log. Locked rows wait for the next time.
    pub(crate) async fn prune_notices(&self) -> Result<()> {
        let give_up = sqlx::query!(
            "UPDATE notice_deliveries SET next_try_at = NULL, outcome = 'Too many newer notices were waiting.'
             WHERE number IN (
                 SELECT number FROM notice_deliveries WHERE next_try_at IS NOT NULL AND number IN (
                     SELECT number FROM (
                         SELECT number, row_number() OVER (PARTITION BY channel_id, event ORDER BY number DESC) AS place
                         FROM notice_deliveries WHERE next_try_at IS NOT NULL) AS waiting
                     WHERE place > $1)
                 FOR UPDATE SKIP LOCKED)",
            MAX_WAITING,
        );
        give_up.execute(self.pool()).await?;
        let forget = sqlx::query!(
            "DELETE FROM notice_deliveries WHERE number IN (
                 SELECT number FROM notice_deliveries WHERE at <= $1 OR number IN (
                     SELECT number FROM (
                         SELECT number, row_number() OVER (PARTITION BY channel_id ORDER BY number DESC) AS place
                         FROM notice_deliveries WHERE next_try_at IS NULL) AS ended
                     WHERE place > $2)
                 FOR UPDATE SKIP LOCKED)",
            self.now() - KEPT_FOR,
            MAX_LOGGED,
        );
        Ok(forget.execute(self.pool()).await.map(drop)?)
    }
}

fn ended(delivered: bool) -> DeliveryStatus {
    if delivered { DeliveryStatus::Delivered } else { DeliveryStatus::Failed }
}
