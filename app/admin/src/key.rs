//! Runtime keys.

use capstan_contract::{Agent, CreatedKey, Key, KeyStatus, Page, PageQuery, Problem};
use capstan_engine::{PolicyChange, Secret};
use capstan_rules::input::{self, Fields};
use capstan_rules::{Email, TenantId, Time};
use serde_json::Value;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::actor::require;
use crate::audit::{Action, Entry};
use crate::failure::stored;
use crate::paging::Paging;
use crate::person::Roster;
use crate::{Actor, Admin, Result, agent, form};

const PREFIX: &str = "cpk_";

/// Which keys to load. What is left out does not narrow them.
#[derive(Default)]
struct Filter<'a> {
    id: Option<Uuid>,
    agent: Option<&'a str>,
    person: Option<&'a str>,
    older_than: Option<Uuid>,
    limit: Option<i64>,
}

async fn load(db: &mut PgConnection, now: Time, filter: Filter<'_>) -> Result<Vec<Key>> {
    let rows = sqlx::query!(
        "SELECT id, agent_id, name, hint, person, tenant, created_by, created_at, expires_at, revoked_at, last_used_at
         FROM runtime_keys
         WHERE ($1::uuid IS NULL OR id = $1) AND ($2::text IS NULL OR agent_id = $2)
           AND ($3::text IS NULL OR person = $3) AND ($4::uuid IS NULL OR id < $4)
         ORDER BY id DESC LIMIT $5",
        filter.id,
        filter.agent,
        filter.person,
        filter.older_than,
        filter.limit,
    )
    .fetch_all(db)
    .await?;
    rows.into_iter()
        .map(|row| {
            Ok(Key {
                id: row.id,
                agent_id: stored(&row.agent_id)?,
                name: row.name,
                hint: row.hint,
                status: match (row.revoked_at, row.expires_at) {
                    (Some(_), _) => KeyStatus::Revoked,
                    (None, Some(expiry)) if expiry <= now => KeyStatus::Expired,
                    (None, _) => KeyStatus::Active,
                },
                person: row.person.as_deref().map(stored).transpose()?,
                tenant: row.tenant.as_deref().map(stored).transpose()?,
                created_by: row.created_by.as_deref().map(stored).transpose()?,
                created_at: row.created_at,
                expires_at: row.expires_at,
                last_used_at: row.last_used_at,
            })
        })
        .collect()
}

impl Admin {
    /// Newest first.
    pub async fn keys(&self, actor: &Actor, agent_id: &str, query: &PageQuery) -> Result<Page<Key>> {
        let agent = self.agent(actor, agent_id).await?;
        let paging = Paging::read(query.cursor.as_deref(), query.limit)?;
        let (agent, limit) = (Some(agent.id.as_str()), Some(paging.rows_to_fetch()));
        let filter = Filter { agent, older_than: paging.after, limit, ..Default::default() };
        let keys = load(&mut *self.pool().acquire().await?, self.now(), filter).await?;
        Ok(paging.page(keys, |key| key.id))
    }

    pub async fn create_key(&self, actor: &Actor, agent_id: &str, body: &Value) -> Result<CreatedKey> {
        let agent_id = actor.agent_to_edit(agent_id)?;
        let named = body.get("person").and_then(Value::as_str).and_then(|email| Email::parse(email).ok());
        require(actor.is_admin() || named.is_none() || named == actor.email, || {
            "A member's key names that member or nobody.".into()
        })?;

        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let (agent, roster) = (agent::load(tx, actor, &agent_id).await?, Roster::load(tx).await?);
        let now = self.now();
        let (name, person, tenant, expires_at) = input::read(body, |fields| {
            let (person, tenant) = (read_person(fields, &agent, &roster), read_tenant(fields, &agent));
            Some((form::name(fields), person, tenant, form::expiry(fields, now)))
        })?;
        let (id, secret) = (self.engine().new_id(), Secret::generate(PREFIX));
        sqlx::query!(
            "INSERT INTO runtime_keys (id, agent_id, name, secret_hash, hint, person, tenant, created_by, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            id,
            agent_id.as_str(),
            name.as_deref().unwrap_or("Key"),
            &Secret::hash(secret.expose()),
            secret.hint(),
            person.as_ref().map(Email::as_str),
            tenant.as_ref().map(TenantId::as_str),
            actor.email().map(Email::as_str),
            now,
            expires_at,
        )
        .execute(&mut *tx)
        .await?;
        let key = self.key(tx, id).await?;
        self.record(tx, actor.email(), Entry::new(Action::KeyCreated, id).about(&agent_id).after(key))
            .await?;
        change.commit().await?;
        Ok(CreatedKey { id, key: secret.expose().to_owned() })
    }

    pub async fn revoke_key(&self, actor: &Actor, id: &str) -> Result<()> {
        let id = id.parse().map_err(|_| Problem::not_found("key"))?;
        // Checked before the change begins, since a change holds up decisions.
        let agent_id = self.key(&mut *self.pool().acquire().await?, id).await?.agent_id;
        require(actor.may_edit(&agent_id), || {
            "Only an admin or the agent's owner can revoke its keys.".into()
        })?;

        let mut change = PolicyChange::begin(self.pool()).await?;
        let key = self.key(change.connection(), id).await?;
        self.revoke(change.connection(), actor, key).await?;
        change.commit().await?;
        Ok(())
    }

    pub(crate) async fn keys_of(&self, db: &mut PgConnection, person: &Email) -> Result<Vec<Key>> {
        load(db, self.now(), Filter { person: Some(person.as_str()), ..Default::default() }).await
    }

    pub(crate) async fn revoke_keys_of(
        &self,
        tx: &mut PgConnection,
        actor: &Actor,
        person: &Email,
    ) -> Result<()> {
        for key in self.keys_of(tx, person).await? {
            self.revoke(tx, actor, key).await?;
        }
        Ok(())
    }

    async fn revoke(&self, tx: &mut PgConnection, actor: &Actor, key: Key) -> Result<()> {
        if key.status == KeyStatus::Revoked {
            return Ok(());
        }
        sqlx::query!("UPDATE runtime_keys SET revoked_at = $2 WHERE id = $1", key.id, self.now())
            .execute(&mut *tx)
            .await?;
        let entry = Entry::new(Action::KeyRevoked, key.id).about(&key.agent_id).before(&key);
        self.record(tx, actor.email(), entry.after(Key { status: KeyStatus::Revoked, ..key })).await
    }

    async fn key(&self, db: &mut PgConnection, id: Uuid) -> Result<Key> {
        let mut keys = load(db, self.now(), Filter { id: Some(id), ..Default::default() }).await?;
        keys.pop().ok_or_else(|| Problem::not_found("key"))
    }
}

fn read_person(fields: &mut Fields, agent: &Agent, roster: &Roster) -> Option<Email> {
    if agent.require_person && !fields.has("person") {
        fields.reject("person", "REQUIRED", "This agent's keys must name a person.");
    }
    let person = fields.optional("person")?;
    if let Some(objection) = roster.objection_to(&person) {
        fields.reject("person", "UNKNOWN_PERSON", objection);
    }
    Some(person)
}

fn read_tenant(fields: &mut Fields, agent: &Agent) -> Option<TenantId> {
    let tenant = fields.optional("tenant")?;
    if agent.tenants.as_ref().is_some_and(|allowed| !allowed.contains(&tenant)) {
        fields.reject(
            "tenant",
            "TENANT_MISMATCH",
            format!("This agent may not act for the tenant {tenant}."),
        );
    }
    Some(tenant)
}
