use capstan_contract::{MAX_APPROVAL_TTL_SECONDS, MIN_APPROVAL_TTL_SECONDS, OrgSettings};
use capstan_engine::PolicyChange;
use capstan_rules::input;
use serde_json::Value;
use sqlx::PgConnection;

use crate::audit::{Action, Entry};
use crate::{Actor, Admin, Result};

impl Admin {
    /// Everybody may read these.
    pub async fn settings(&self, _: &Actor) -> Result<OrgSettings> {
        load(&mut *self.pool().acquire().await?).await
    }

    pub async fn save_settings(&self, actor: &Actor, body: &Value) -> Result<OrgSettings> {
        actor.require_admin("change settings")?;
        let ttl = input::read(body, |fields| {
            let ttl = fields.optional::<i64>("approval_ttl_seconds");
            let (min, max) = (MIN_APPROVAL_TTL_SECONDS.into(), MAX_APPROVAL_TTL_SECONDS.into());
            if ttl.is_some_and(|ttl| !(min..=max).contains(&ttl)) {
                fields.reject(
                    "approval_ttl_seconds",
                    "INVALID",
                    format!("Choose from {min} to {max} seconds (7 days)."),
                );
            }
            Some(ttl)
        })?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let before = load(tx).await?;
        sqlx::query!(
            "UPDATE organization SET approval_ttl_seconds = coalesce($1::bigint, approval_ttl_seconds)",
            ttl
        )
        .execute(&mut *tx)
        .await?;
        let after = load(tx).await?;
        if after != before {
            self.record(
                tx,
                actor.email(),
                Entry::new(Action::OrgSettingsSaved, "org").before(before).after(&after),
            )
            .await?;
            change.commit().await?;
        }
        Ok(after)
    }
}

async fn load(db: &mut PgConnection) -> Result<OrgSettings> {
    let ttl = sqlx::query_scalar!("SELECT approval_ttl_seconds FROM organization").fetch_one(db).await?;
    Ok(OrgSettings { approval_ttl_seconds: ttl.unsigned_abs() })
}

pub(crate) async fn is_demo(db: &mut PgConnection) -> Result<bool> {
    Ok(sqlx::query_scalar!("SELECT is_demo FROM organization").fetch_one(db).await?)
}
