//! The exceptions that decisions obey.

use capstan_rules::{AgentId, Exception, LimitKind};
use sqlx::PgConnection;

/// Those of one agent, or of all. Some may have expired: the rules compare each with the time.
pub async fn granted_exceptions(
    connection: &mut PgConnection,
    only: Option<&AgentId>,
) -> sqlx::Result<Vec<(AgentId, Exception)>> {
    let rows = sqlx::query!(
        "SELECT agent_id, kind, limit_id, counts, value, expires_at FROM exceptions
         WHERE status = 'active' AND ($1::text IS NULL OR agent_id = $1)",
        only.map(AgentId::as_str),
    );
    let unreadable = |why: String| sqlx::Error::Decode(why.into());
    let mut exceptions = Vec::new();
    for row in rows.fetch_all(connection).await? {
        let exception = Exception {
            kind: LimitKind::parse(&row.kind).ok_or_else(|| unreadable(row.kind))?,
            limit_id: row.limit_id.parse().map_err(unreadable)?,
            counts: row.counts,
            value: row.value,
            expires_at: row.expires_at,
        };
        exceptions.push((row.agent_id.parse().map_err(unreadable)?, exception));
    }
    Ok(exceptions)
}
