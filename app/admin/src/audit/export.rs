use capstan_contract::{AuditEntry, AuditQuery, Change};

use crate::csv::{self, Cell, Export};
use crate::{Actor, Admin, Result};

const HEADER: [&str; 10] =
    ["id", "time_utc", "actor", "action", "subject", "agent", "about", "words", "before", "after"];

impl Admin {
    /// Every entry that matches, whatever the query's cursor and limit.
    pub async fn audit_csv(&self, actor: &Actor, query: &AuditQuery) -> Result<Export> {
        // Once the file has begun, it is too late to refuse.
        self.audit(actor, &AuditQuery { cursor: None, limit: Some(1), ..query.clone() }).await?;
        let (admin, actor, query) = (self.clone(), actor.clone(), query.clone());
        let fetch = move |cursor| {
            let (admin, actor) = (admin.clone(), actor.clone());
            let query = AuditQuery { cursor, limit: None, ..query.clone() };
            async move { admin.audit(&actor, &query).await }
        };
        Ok(csv::export(&HEADER, csv::pages(fetch, cells)))
    }
}

fn cells(entry: AuditEntry) -> Vec<Cell> {
    let side = |pick: fn(&Change) -> &Option<String>| {
        let settings = entry
            .changes
            .iter()
            .filter_map(|change| Some(format!("{}: {}", change.what, pick(change).as_ref()?)));
        Cell::text(settings.collect::<Vec<_>>().join("; "))
    };
    vec![
        Cell::value(entry.id),
        Cell::time(entry.at),
        Cell::maybe(entry.actor.as_ref()),
        Cell::text(&entry.action),
        Cell::text(&entry.subject),
        Cell::maybe(entry.agent_id.as_ref()),
        Cell::text(&entry.about),
        Cell::text(&entry.words),
        side(|change| &change.before),
        side(|change| &change.after),
    ]
}
