use capstan_contract::{Holdings, KeyStatus, OwnedAgent};

use crate::{Actor, Admin, Result, person};

impl Admin {
    /// What [`Admin::deactivate`] would end, and what it would leave running.
    pub async fn holdings(&self, actor: &Actor, email: &str) -> Result<Holdings> {
        actor.require_admin("deactivate people")?;
        let db = &mut *self.pool().acquire().await?;
        let email = person::load(db, email).await?.email;
        let mut keys = self.keys_of(db, &email).await?;
        keys.retain(|key| key.status == KeyStatus::Active);
        let agents = sqlx::query_as!(
            OwnedAgent,
            r#"SELECT id, name, EXISTS (
                   SELECT FROM agent_owners AS other JOIN people USING (email)
                   WHERE other.agent_id = agents.id AND email <> $1 AND deactivated_at IS NULL
               ) AS "has_other_owner!"
               FROM agents JOIN agent_owners ON agent_id = id WHERE email = $1 ORDER BY lower(name), id"#,
            email.as_str(),
        );
        let agents = agents.fetch_all(&mut *db).await?;
        let counts = sqlx::query!(
            r#"SELECT (SELECT count(*) FROM credentials
                       WHERE email = $1 AND kind = 'token' AND coalesce(expires_at > $2, true)) AS "tokens!",
                      (SELECT count(*) FROM runtime_keys
                       WHERE created_by = $1 AND person IS DISTINCT FROM $1
                         AND revoked_at IS NULL AND coalesce(expires_at > $2, true)) AS "keys!""#,
            email.as_str(),
            self.now(),
        );
        let counts = counts.fetch_one(db).await?;
        Ok(Holdings { keys, agents, tokens: counts.tokens, other_keys_made: counts.keys })
    }
}
