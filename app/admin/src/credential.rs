//! The secrets that stand for a person: sign-ins, personal tokens and one-time links.

use capstan_contract::{Problem, Role};
use capstan_engine::Secret;
use capstan_rules::{Email, Time};
use chrono::TimeDelta;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::actor::require;
use crate::failure::{stored, unexpected};
use crate::{Actor, Admin, Result};

/// Noting every use would turn each read into a write.
const LAST_USE_PRECISION: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Session,
    Token,
    Link,
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Token => "token",
            Self::Link => "link",
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Session => "cps_",
            Self::Token => "cpt_",
            Self::Link => "cpl_",
        }
    }
}

pub(crate) struct NewCredential<'a> {
    pub kind: Kind,
    pub email: Option<&'a Email>,
    pub name: &'a str,
    pub expires_at: Option<Time>,
}

impl Admin {
    pub(crate) async fn issue(
        &self,
        tx: &mut PgConnection,
        new: NewCredential<'_>,
    ) -> Result<(Uuid, Secret)> {
        let (id, secret) = (self.engine().new_id(), Secret::generate(new.kind.prefix()));
        sqlx::query!(
            "INSERT INTO credentials (id, secret_hash, kind, email, name, hint, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            id,
            &Secret::hash(secret.expose()),
            new.kind.as_str(),
            new.email.map(Email::as_str),
            new.name,
            secret.hint(),
            self.now(),
            new.expires_at,
        )
        .execute(tx)
        .await?;
        Ok((id, secret))
    }

    pub async fn actor_by_session(&self, cookie: &str) -> Result<Option<Actor>> {
        self.actor_by_secret(Kind::Session, cookie).await
    }

    pub async fn actor_by_token(&self, token: &str) -> Result<Option<Actor>> {
        self.actor_by_secret(Kind::Token, token).await
    }

    async fn actor_by_secret(&self, kind: Kind, secret: &str) -> Result<Option<Actor>> {
        let now = self.now();
        let id = sqlx::query_scalar!(
            "WITH found AS (SELECT id FROM credentials WHERE secret_hash = $1 AND kind = $2),
                  noted AS (UPDATE credentials SET last_used_at = $3 FROM found
                            WHERE credentials.id = found.id AND (expires_at IS NULL OR expires_at > $3)
                              AND (last_used_at IS NULL OR last_used_at <= $4))
             SELECT id FROM found",
            &Secret::hash(secret),
            kind.as_str(),
            now,
            now - LAST_USE_PRECISION,
        )
        .fetch_optional(self.pool())
        .await?;
        let Some(id) = id else { return Ok(None) };
        Ok(self.actors_by_credential(&[id]).await?.pop())
    }

    /// The people behind those of these credentials that still hold, with their present roles.
    pub(crate) async fn actors_by_credential(&self, ids: &[Uuid]) -> Result<Vec<Actor>> {
        let rows = sqlx::query!(
            r#"SELECT id, people.email, role,
                      ARRAY(SELECT agent_id FROM agent_owners WHERE email = people.email) AS "owned!"
               FROM credentials JOIN people USING (email)
               WHERE id = ANY($1) AND deactivated_at IS NULL AND (expires_at IS NULL OR expires_at > $2)"#,
            ids,
            self.now(),
        )
        .fetch_all(self.pool())
        .await?;
        rows.iter().map(|row| actor(&row.email, &row.role, &row.owned, Some(row.id))).collect()
    }

    /// Lets the operator act as a person, as `capstan token create` does.
    pub async fn actor_for(&self, operator: &Actor, email: &str) -> Result<Actor> {
        require(operator.email.is_none(), || "Only the operator can act as somebody else.".into())?;
        let email = Email::parse(email).map_err(|_| Problem::not_found("person"))?;
        let row = sqlx::query!(
            r#"SELECT role, ARRAY(SELECT agent_id FROM agent_owners WHERE email = $1) AS "owned!"
               FROM people WHERE email = $1 AND deactivated_at IS NULL"#,
            email.as_str(),
        )
        .fetch_optional(self.pool())
        .await?;
        let row = row.ok_or_else(|| {
            Problem::new(404, "NOT_FOUND", format!("No active person has the email {email}."))
        })?;
        actor(email.as_str(), &row.role, &row.owned, None)
    }
}

fn actor(email: &str, role: &str, owned: &[String], credential: Option<Uuid>) -> Result<Actor> {
    let role = stored_role(role)?;
    // A viewer may be listed as an owner, but gets none of an owner's powers.
    let owned = if role == Role::Viewer { &[] } else { owned };
    let owned_agents = owned.iter().map(|id| stored(id)).collect::<Result<_>>()?;
    Ok(Actor { email: Some(stored(email)?), role, owned_agents, credential })
}

pub(crate) fn stored_role(role: &str) -> Result<Role> {
    Role::parse(role).ok_or_else(|| unexpected(role))
}
