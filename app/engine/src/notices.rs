//! The outbox's way in. Sending what is in it takes HTTP, and is left to the program.

use capstan_rules::{Listeners, Notice, NoticeEvent, Time};
use sqlx::PgConnection;
use sqlx::types::Json;

/// Files each notice for every channel that takes it. Call it in the transaction of their cause.
pub async fn post_notices(transaction: &mut PgConnection, now: Time, notices: &[Notice]) -> sqlx::Result<()> {
    // The lock skips a channel that is being deleted, where the foreign key would fail.
    let post = sqlx::query!(
        "WITH channels AS (SELECT id, events FROM notice_channels FOR KEY SHARE)
         INSERT INTO notice_deliveries (channel_id, at, next_try_at, event, text, path, details)
         SELECT channels.id, $1, $1, notice->>'event', notice->>'text', notice->>'path', notice->'details'
         FROM jsonb_array_elements($2) WITH ORDINALITY AS notices(notice, place)
         JOIN channels ON events && ARRAY[notice->>'event', notice->>'stands_in_for']
         ORDER BY place",
        now,
        Json(notices) as _,
    );
    post.execute(transaction).await.map(drop)
}

pub(crate) async fn listeners(connection: &mut PgConnection) -> sqlx::Result<Listeners> {
    let events = sqlx::query_scalar!(r#"SELECT DISTINCT unnest(events) AS "event!" FROM notice_channels"#);
    let events = events.fetch_all(connection).await?;
    Ok(Listeners::to(&events.iter().filter_map(|event| NoticeEvent::parse(event)).collect::<Vec<_>>()))
}
