//! Finding an agent or a tenant by part of its name or id.

use capstan_contract::{Match, Matches, SearchQuery};
use capstan_rules::FieldError;

use crate::{Actor, Admin, Result};

const MATCHES_OF_A_KIND: i64 = 6;
const MAX_CHARACTERS: usize = 256;

impl Admin {
    pub async fn search(&self, actor: &Actor, query: &SearchQuery) -> Result<Matches> {
        let text = search_text("search", &query.search)?;
        if text.is_empty() {
            return Ok(Matches::default());
        }
        let readable = actor.readable_agents();
        let agents = sqlx::query_as!(
            Match,
            "SELECT id, name FROM agents
             WHERE ($2::text[] IS NULL OR id = ANY($2))
               AND (strpos(lower(id), lower($1)) > 0 OR strpos(lower(name), lower($1)) > 0)
             ORDER BY lower($1) IN (lower(id), lower(name)) DESC,
                      starts_with(lower(id), lower($1)) OR starts_with(lower(name), lower($1)) DESC, id
             LIMIT $3",
            text,
            readable.as_deref(),
            MATCHES_OF_A_KIND,
        );
        let tenants = sqlx::query_as!(
            Match,
            r#"SELECT id, name FROM tenants, lower(id COLLATE "default") AS folded
               WHERE $2 AND (strpos(folded, lower($1)) > 0 OR strpos(lower(name), lower($1)) > 0)
               ORDER BY lower($1) IN (folded, lower(name)) DESC,
                        starts_with(folded, lower($1)) OR starts_with(lower(name), lower($1)) DESC, id
               LIMIT $3"#,
            text,
            actor.reads_all(),
            MATCHES_OF_A_KIND,
        );
        let (agents, tenants) =
            futures::try_join!(agents.fetch_all(self.pool()), tenants.fetch_all(self.pool()))?;
        Ok(Matches { agents, tenants })
    }
}

/// Trims what somebody typed to narrow a list, and refuses what could match nothing.
pub(crate) fn search_text<'a>(field: &str, text: &'a str) -> Result<&'a str> {
    let objection = match text.trim() {
        text if text.contains('\0') => "Text cannot hold a NUL character.".to_owned(),
        text if text.chars().count() > MAX_CHARACTERS => format!("Use at most {MAX_CHARACTERS} characters."),
        text => return Ok(text),
    };
    Err(FieldError::new(field, "INVALID", objection).into())
}
