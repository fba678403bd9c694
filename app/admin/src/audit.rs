//! Who changed what.

use capstan_contract::{AuditEntry, AuditQuery, Page};
use capstan_rules::{AgentId, Email};
use serde::Serialize;
use serde_json::{Value, json};
use sqlx::PgConnection;

use crate::paging::Paging;
use crate::{Actor, Admin, Result};

/// An entry on its way to the audit. Viewers read these, so they hold no secret and no call's arguments.
pub(crate) struct Entry {
    action: &'static str,
    subject: String,
    agent: Option<AgentId>,
    before: Option<Value>,
    after: Option<Value>,
}

impl Entry {
    pub fn new(action: &'static str, subject: impl ToString) -> Self {
        Self { action, subject: subject.to_string(), agent: None, before: None, after: None }
    }

    /// Lets the agent's owners read the entry.
    pub fn about(self, agent: &AgentId) -> Self {
        Self { agent: Some(agent.clone()), ..self }
    }

    pub fn before(self, state: impl Serialize) -> Self {
        Self { before: Some(json!(state)), ..self }
    }

    pub fn after(self, state: impl Serialize) -> Self {
        Self { after: Some(json!(state)), ..self }
    }
}

impl Admin {
    pub(crate) async fn record(&self, tx: &mut PgConnection, by: Option<&Email>, entry: Entry) -> Result<()> {
        sqlx::query!(
            "INSERT INTO audit (at, actor, action, subject, agent_id, before, after)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.now(),
            by.map(Email::as_str),
            entry.action,
            entry.subject,
            entry.agent.as_ref().map(AgentId::as_str),
            entry.before,
            entry.after,
        )
        .execute(tx)
        .await?;
        Ok(())
    }

    /// Newest first. A member gets the entries about their own agents.
    pub async fn audit(&self, actor: &Actor, query: &AuditQuery) -> Result<Page<AuditEntry>> {
        let agents = match &query.agent {
            Some(id) => Some(vec![actor.agent_to_read(id)?.to_string()]),
            None => actor.readable_agents(),
        };
        let paging = Paging::read(query.cursor.as_deref(), query.limit)?;
        let entries = sqlx::query_as!(
            AuditEntry,
            "SELECT id, at, actor, action, subject, agent_id, before, after FROM audit
             WHERE id < $1 AND ($2::text[] IS NULL OR agent_id = ANY($2))
             ORDER BY id DESC LIMIT $3",
            paging.after.unwrap_or(i64::MAX),
            agents.as_deref(),
            paging.rows_to_fetch(),
        )
        .fetch_all(self.pool())
        .await?;
        Ok(paging.page(entries, |entry| entry.id))
    }
}
