//! Notices: the channels that they go to, and the outbox that takes them there.

mod channels;
mod draft;
mod log;
mod message;
mod outbox;
mod send;
mod signature;
mod stored;

use capstan_rules::{AgentId, Notice, NoticeEvent, Time};
use serde_json::json;
use sqlx::PgConnection;

use crate::Result;

/// Call it in the transaction that files the request.
pub(crate) async fn exception_requested(
    tx: &mut PgConnection,
    now: Time,
    agent: &AgentId,
    limit_in_words: &str,
    link_path: &str,
) -> Result<()> {
    let notice = Notice {
        event: NoticeEvent::ExceptionRequested,
        stands_in_for: None,
        text: format!(
            "An exception is requested for the agent {agent}: {}.",
            limit_in_words.trim_end_matches('.')
        ),
        path: link_path.to_owned(),
        details: json!({ "agent": agent }),
    };
    Ok(capstan_engine::post_notices(tx, now, &[notice]).await?)
}
