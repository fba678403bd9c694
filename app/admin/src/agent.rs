//! Agents, and what an admin sets for each.

use capstan_contract::{Agent, AgentSettings, Pause, Problem};
use capstan_engine::PolicyChange;
use capstan_rules::input::{self, Fields, Input};
use capstan_rules::{AgentId, Email, TenantId};
use serde_json::Value;
use sqlx::PgConnection;

use crate::audit::{Action, Entry};
use crate::failure::stored;
use crate::person::Roster;
use crate::{Actor, Admin, Result, form};

const MAX_OWNERS: usize = 100;

/// The agents with these ids, or all of them, as this actor sees them.
pub(crate) async fn load_many(
    db: &mut PgConnection,
    actor: &Actor,
    ids: Option<&[String]>,
) -> Result<Vec<Agent>> {
    let rows = sqlx::query!(
        r#"SELECT id, name, tenants, require_person, paused_by, paused_by_admin, created_at,
                  ARRAY(SELECT email FROM agent_owners WHERE agent_id = id ORDER BY email) AS "owners!"
           FROM agents WHERE $1::text[] IS NULL OR id = ANY($1) ORDER BY lower(name), id"#,
        ids,
    )
    .fetch_all(db)
    .await?;
    rows.into_iter()
        .map(|row| {
            let id = stored(&row.id)?;
            let paused_by = row.paused_by.as_deref().map(stored).transpose()?;
            Ok(Agent {
                name: row.name,
                owners: stored_list(&row.owners)?,
                tenants: row.tenants.as_deref().map(stored_list).transpose()?,
                require_person: row.require_person,
                paused: paused_by.map(|by| Pause { by, by_admin: row.paused_by_admin }),
                created_at: row.created_at,
                can_edit: actor.may_edit(&id),
                can_resume: actor.may_edit(&id) && (actor.is_admin() || !row.paused_by_admin),
                id,
            })
        })
        .collect()
}

pub(crate) async fn load(db: &mut PgConnection, actor: &Actor, id: &AgentId) -> Result<Agent> {
    load_many(db, actor, Some(&[id.to_string()])).await?.pop().ok_or_else(|| Problem::not_found("agent"))
}

pub(crate) fn ids(agents: &[Agent]) -> Vec<AgentId> {
    agents.iter().map(|agent| agent.id.clone()).collect()
}

impl Admin {
    /// By name.
    pub(crate) async fn readable_agents(&self, actor: &Actor) -> Result<Vec<Agent>> {
        load_many(&mut *self.pool().acquire().await?, actor, actor.readable_agents().as_deref()).await
    }

    pub async fn agent(&self, actor: &Actor, id: &str) -> Result<Agent> {
        let id = actor.agent_to_read(id)?;
        load(&mut *self.pool().acquire().await?, actor, &id).await
    }

    pub async fn create_agent(&self, actor: &Actor, body: &Value) -> Result<Agent> {
        actor.require_admin("create agents")?;
        let roster = Roster::load(&mut *self.pool().acquire().await?).await?;
        let (id, settings) = input::read(body, |fields| {
            let id = fields.required::<AgentId>("id");
            let name = id.as_ref().map(AgentId::to_string).unwrap_or_default();
            let settings = merge_settings(fields, AgentSettings { name, ..Default::default() }, &roster);
            Some((id?, settings))
        })?;

        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let inserted = sqlx::query!(
            "INSERT INTO agents (id, name, created_at) VALUES ($1, $1, $2) ON CONFLICT DO NOTHING",
            id.as_str(),
            self.now(),
        );
        if inserted.execute(&mut *tx).await?.rows_affected() == 0 {
            return Err(form::taken("id", format!("Another agent has the id {id}.")));
        }
        save_settings(tx, &id, &settings).await?;
        self.record(tx, actor.email(), Entry::new(Action::AgentCreated, &id).about(&id).after(settings))
            .await?;
        let agent = load(tx, actor, &id).await?;
        change.commit().await?;
        Ok(agent)
    }

    pub async fn update_agent(&self, actor: &Actor, id: &str, body: &Value) -> Result<Agent> {
        actor.require_admin("change an agent's settings")?;
        let id = actor.agent_to_edit(id)?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let (agent, roster) = (load(tx, actor, &id).await?, Roster::load(tx).await?);
        let before = settings_of(&agent);
        let after = input::read(body, |fields| {
            // Accepted so that a body from GET can be sent back.
            for read_only in ["paused", "created_at", "can_edit", "can_resume"] {
                fields.raw(read_only);
            }
            if fields.optional::<AgentId>("id").is_some_and(|sent| sent != id) {
                fields.reject("id", "INVALID", "An agent's id cannot change.");
            }
            Some(merge_settings(fields, before.clone(), &roster))
        })?;
        if after == before {
            return Ok(agent);
        }
        save_settings(tx, &id, &after).await?;
        self.record(
            tx,
            actor.email(),
            Entry::new(Action::AgentChanged, &id).about(&id).before(before).after(after),
        )
        .await?;
        let agent = load(tx, actor, &id).await?;
        change.commit().await?;
        Ok(agent)
    }
}

pub(crate) fn settings_of(agent: &Agent) -> AgentSettings {
    AgentSettings {
        name: agent.name.clone(),
        owners: sorted_texts(&agent.owners),
        tenants: agent.tenants.as_deref().map(sorted_texts),
        require_person: agent.require_person,
    }
}

fn merge_settings(fields: &mut Fields, mut settings: AgentSettings, roster: &Roster) -> AgentSettings {
    settings.name = form::name(fields).unwrap_or(settings.name);
    let owners_before = settings.owners.clone();
    fields.merge_with("owners", &mut settings.owners, |value, at| {
        let owners = at.list(value, MAX_OWNERS, |value, at| {
            let email = Email::read(value, at)?;
            // An owner deactivated since may stay, so that they block no other edit.
            if let Some(objection) =
                roster.objection_to(&email).filter(|_| !owners_before.contains(&email.to_string()))
            {
                at.reject("UNKNOWN_PERSON", objection);
            }
            Some(email)
        });
        owners.as_deref().map(sorted_texts)
    });
    fields.merge_with("tenants", &mut settings.tenants, |value, at| {
        Vec::<TenantId>::read(value, at).map(|tenants| Some(sorted_texts(&tenants)))
    });
    fields.merge("require_person", &mut settings.require_person);
    settings
}

async fn save_settings(tx: &mut PgConnection, id: &AgentId, settings: &AgentSettings) -> Result<()> {
    sqlx::query!(
        "UPDATE agents SET name = $2, tenants = $3, require_person = $4 WHERE id = $1",
        id.as_str(),
        settings.name,
        settings.tenants.as_deref(),
        settings.require_person,
    )
    .execute(&mut *tx)
    .await?;
    sqlx::query!("DELETE FROM agent_owners WHERE agent_id = $1", id.as_str()).execute(&mut *tx).await?;
    sqlx::query!(
        "INSERT INTO agent_owners (agent_id, email) SELECT $1, unnest($2::text[])",
        id.as_str(),
        &settings.owners
    )
    .execute(tx)
    .await?;
    Ok(())
}

fn sorted_texts<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn stored_list<T: std::str::FromStr<Err = String>>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().map(|text| stored(text)).collect()
}
