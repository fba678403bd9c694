//! The quotas that every tenant inherits.

use capstan_contract::QuotasView;
use capstan_engine::PolicyChange;
use capstan_rules::Quotas;
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::audit::{Action, Entry};
use crate::document::{check_version, without};
use crate::{Actor, Admin, Result};

impl Admin {
    /// Everybody may read these, as they may the organization's limits.
    pub async fn quotas(&self, _: &Actor) -> Result<QuotasView> {
        load(&mut *self.pool().acquire().await?).await
    }

    pub async fn save_quotas(
        &self,
        actor: &Actor,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<QuotasView> {
        self.save_quotas_as(Action::OrgQuotasSaved, actor, body, if_match).await
    }

    pub(crate) async fn save_quotas_as(
        &self,
        action: Action,
        actor: &Actor,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<QuotasView> {
        actor.require_admin("change quotas")?;
        let body = without(body, &QuotasView::READ_ONLY);

        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = load(change.connection()).await?;
        check_version(if_match, before.version, "the quotas")?;
        let quotas = before.quotas.merged(&body)?;
        if quotas == before.quotas {
            return Ok(before);
        }
        change.save_quotas(&quotas).await?;
        let entry = Entry::new(action, "org").before(before.quotas).after(&quotas);
        self.record(change.connection(), actor.email(), entry).await?;
        let version = change.version();
        change.commit().await?;
        Ok(QuotasView { quotas, version })
    }
}

pub(crate) async fn load(db: &mut PgConnection) -> Result<QuotasView> {
    let org = sqlx::query!(r#"SELECT quotas AS "quotas: Json<Quotas>", quotas_version FROM organization"#);
    let org = org.fetch_one(db).await?;
    Ok(QuotasView { quotas: org.quotas.0, version: org.quotas_version })
}
