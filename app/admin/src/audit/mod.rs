//! Who changed what.

mod action;
mod channel;
mod exception_words;
mod export;
mod list;
mod planned;
mod restore;
mod retention;
mod setting;
mod settings_of;
mod sso;
mod words;

use capstan_rules::{AgentId, Email};
use serde::Serialize;
use serde_json::{Value, json};
use sqlx::PgConnection;

pub(crate) use self::action::Action;
pub(crate) use self::planned::fingerprint;
use crate::{Admin, Result};

/// An entry on its way to the audit. Viewers read these, so they hold no secret and no call's arguments.
pub(crate) struct Entry {
    action: Action,
    subject: String,
    agent: Option<AgentId>,
    before: Option<Value>,
    after: Option<Value>,
}

impl Entry {
    pub fn new(action: Action, subject: impl ToString) -> Self {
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
        self.record_all(tx, by, &[entry]).await
    }

    pub(crate) async fn record_all(
        &self,
        tx: &mut PgConnection,
        by: Option<&Email>,
        entries: &[Entry],
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO audit (at, actor, action, subject, agent_id, before, after)
             SELECT $1, $2, * FROM unnest($3::text[], $4::text[], $5::text[], $6::jsonb[], $7::jsonb[])",
            self.now(),
            by.map(Email::as_str),
            entries.iter().map(|entry| entry.action.as_str()).collect::<Vec<_>>() as _,
            entries.iter().map(|entry| entry.subject.as_str()).collect::<Vec<_>>() as _,
            entries.iter().map(|entry| entry.agent.as_ref().map(AgentId::as_str)).collect::<Vec<_>>() as _,
            entries.iter().map(|entry| entry.before.as_ref()).collect::<Vec<_>>() as _,
            entries.iter().map(|entry| entry.after.as_ref()).collect::<Vec<_>>() as _,
        )
        .execute(tx)
        .await?;
        Ok(())
    }
}
