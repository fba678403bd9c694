//! Reading the audit.

use capstan_contract::{AuditEntry, AuditQuery, Page, Side};
use capstan_rules::{FieldError, Time};
use serde_json::Value;

use super::Action;
use super::restore::Document;
use super::words::{Words, describe};
use crate::paging::Paging;
use crate::report::{agents_of, filter, range::moment};
use crate::search::search_text;
use crate::{Actor, Admin, Result};

struct Row {
    id: i64,
    at: Time,
    actor: Option<String>,
    action: String,
    subject: String,
    agent_id: Option<String>,
    before: Option<Value>,
    after: Option<Value>,
}

impl Admin {
    /// Newest first. A member gets the entries about their own agents.
    pub async fn audit(&self, actor: &Actor, query: &AuditQuery) -> Result<Page<AuditEntry>> {
        let agents = agents_of(actor, &query.agent)?;
        let paging = Paging::read(query.cursor.as_deref(), query.limit)?;
        let actions = filter("action", &query.action)?.as_deref().map(actions_named).transpose()?;
        let by = filter("actor", &query.actor)?;
        let search = search_text("search", query.search.as_deref().unwrap_or_default())?;
        let zone = self.policy().await?.zone;
        let (from, to) = (moment("from", &query.from, zone)?, moment("to", &query.to, zone)?);
        let rows = sqlx::query_as!(
            Row,
            "SELECT id, at, actor, action, subject, agent_id, before, after FROM audit
             WHERE id < $1 AND ($2::text[] IS NULL OR agent_id = ANY($2))
               AND ($3::text[] IS NULL OR action = ANY($3)) AND ($4::text IS NULL OR actor = lower($4))
               AND ($5 = '' OR strpos(lower(concat_ws(' ', actor, subject, agent_id)), lower($5)) > 0)
               AND ($6::timestamptz IS NULL OR at >= $6) AND ($7::timestamptz IS NULL OR at < $7)
             ORDER BY id DESC LIMIT $8",
            paging.after.unwrap_or(i64::MAX),
            agents.as_deref(),
            actions.as_deref(),
            by,
            search,
            from,
            to,
            paging.rows_to_fetch(),
        );
        let entries = rows.fetch_all(self.pool()).await?.into_iter().map(|row| present(row, actor)).collect();
        Ok(paging.page(entries, |entry| entry.id))
    }
}

fn actions_named(wanted: &str) -> Result<Vec<String>> {
    let is_wanted = |action: &&Action| {
        let name = action.as_str();
        name == wanted
            || name.split('.').next() == Some(wanted)
            || wanted == "limits" && Document::of(**action).is_some_and(|of| of != Document::Prices)
    };
    let names: Vec<_> =
        Action::ALL.iter().filter(is_wanted).map(|action| action.as_str().to_owned()).collect();
    if names.is_empty() {
        let advice = "Expected an action such as key.revoked, its first word, or limits.";
        return Err(FieldError::new("action", "INVALID", advice).into());
    }
    Ok(names)
}

fn present(row: Row, reader: &Actor) -> AuditEntry {
    let Row { id, at, actor, action, subject, agent_id, before, after } = row;
    let known = Action::parse(&action);
    let Words { about, summary: words, changes } = match known {
        Some(known) => describe(known, &subject, agent_id.as_deref(), before.as_ref(), after.as_ref()),
        // A newer release on another node wrote it.
        None => Words { about: subject.clone(), summary: action.clone(), changes: Vec::new() },
    };
    let may_restore =
        known.and_then(Document::of).is_some_and(|document| document.check_editor(reader, &subject).is_ok());
    let sides = [before.as_ref().map(|_| Side::Before), after.as_ref().map(|_| Side::After)];
    let restorable = sides.into_iter().flatten().filter(|_| may_restore).collect();
    AuditEntry { id, at, actor, action, subject, agent_id, about, words, changes, restorable, before, after }
}
