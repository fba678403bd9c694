//! Who changed what.

mod action;
mod export;
mod list;
mod restore;
mod setting;
mod settings_of;
mod words;

use capstan_rules::{AgentId, Email};
use serde::Serialize;
use serde_json::{Value, json};
use sqlx::PgConnection;

pub(crate) use self::action::Action;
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
        sqlx::query!(
            "INSERT INTO audit (at, actor, action, subject, agent_id, before, after)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.now(),
            by.map(Email::as_str),
            entry.action.as_str(),
            entry.subject,
            entry.agent.as_ref().map(AgentId::as_str),
            entry.before,
            entry.after,
        )
        .execute(tx)
        .await?;
        Ok(())
    }
}
