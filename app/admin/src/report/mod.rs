//! Usage reports and the log of calls. A member gets their own agents' share.

mod calls;
pub(crate) mod range;
mod replay;
mod series;
mod spend;
mod usage;

use std::collections::HashMap;

use capstan_rules::FieldError;

use crate::{Actor, Admin, Result};

/// The agents that a report keeps to, or `None` for all.
pub(crate) fn agents_of(actor: &Actor, asked: &Option<String>) -> Result<Option<Vec<String>>> {
    Ok(match filter("agent", asked)? {
        Some(id) => Some(vec![actor.agent_to_read(&id)?.to_string()]),
        None => actor.readable_agents(),
    })
}

/// A form sends a filter that was left blank as empty text.
pub(crate) fn filter(field: &str, text: &Option<String>) -> Result<Option<String>> {
    match text.as_deref().map(str::trim) {
        None | Some("") => Ok(None),
        Some(text) if text.contains('\0') => {
            Err(FieldError::new(field, "INVALID", "Text cannot hold a NUL character.").into())
        }
        Some(text) => Ok(Some(text.to_owned())),
    }
}

impl Admin {
    /// The names of agents and of keys, by id.
    async fn names(&self, agents: Vec<String>, keys: Vec<uuid::Uuid>) -> Result<Names> {
        let rows = sqlx::query!(
            r#"SELECT true AS "is_agent!", id AS "id!", name AS "name!" FROM agents WHERE id = ANY($1)
               UNION ALL SELECT false, id::text, name FROM runtime_keys WHERE id = ANY($2)"#,
            &agents,
            &keys,
        );
        let mut names = Names::default();
        for row in rows.fetch_all(self.pool()).await? {
            if row.is_agent { &mut names.agents } else { &mut names.keys }.insert(row.id, row.name);
        }
        Ok(names)
    }
}

#[derive(Default)]
struct Names {
    agents: HashMap<String, String>,
    keys: HashMap<String, String>,
}
