//! The transaction for any change that decisions must obey.

use capstan_rules::{
    AgentId, AgentLimits, CountedSince, OrgLimits, Prices, Quota, Quotas, Recounts, TenantId,
};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, PgTransaction};

use crate::store;

/// Once this commits, no node decides by the state before it. Decisions wait while it is open, so do
/// slow work first. Dropping it rolls it back.
pub struct PolicyChange {
    transaction: PgTransaction<'static>,
    version: i64,
}

impl PolicyChange {
    pub async fn begin(pool: &PgPool) -> sqlx::Result<Self> {
        let mut transaction = pool.begin_with(store::BEGIN).await?;
        let advance = sqlx::query_scalar!(
            "UPDATE ledger SET turn = turn + 1, policy_version = policy_version + 1 RETURNING policy_version"
        );
        let version = advance.fetch_one(&mut *transaction).await?;
        Ok(Self { transaction, version })
    }

    pub fn connection(&mut self) -> &mut PgConnection {
        &mut self.transaction
    }

    /// The policy version that this change makes, and the `limits_version` of what it saves.
    pub fn version(&self) -> i64 {
        self.version
    }

    pub async fn save_org_limits(&mut self, limits: &OrgLimits) -> sqlx::Result<()> {
        let before =
            sqlx::query_scalar!(r#"SELECT counted_since AS "since: Json<CountedSince>" FROM organization"#);
        let since = before.fetch_one(self.connection()).await?.after_org_save(limits, self.version);
        let save = sqlx::query!(
            "UPDATE organization SET limits = $1, counted_since = $2, limits_version = $3",
            Json(limits) as _,
            Json(since) as _,
            self.version,
        );
        save.execute(self.connection()).await.map(drop)
    }

    pub async fn save_agent_limits(&mut self, agent: &AgentId, limits: &AgentLimits) -> sqlx::Result<()> {
        self.save_limits_of_agents(&[(agent.clone(), limits.clone())]).await
    }

    /// Two statements, however many agents. Each must exist, and be named once.
    pub async fn save_limits_of_agents(&mut self, agents: &[(AgentId, AgentLimits)]) -> sqlx::Result<()> {
        let (ids, limits): (Vec<_>, Vec<_>) =
            agents.iter().map(|(id, limits)| (id.as_str(), Json(limits))).unzip();
        let before = sqlx::query_scalar!(
            r#"SELECT counted_since AS "since: Json<CountedSince>"
               FROM unnest($1::text[]) WITH ORDINALITY AS named (id, place) JOIN agents USING (id) ORDER BY place"#,
            &ids as _,
        );
        let before = before.fetch_all(self.connection()).await?;
        if before.len() != ids.len() {
            return Err(sqlx::Error::RowNotFound);
        }
        let since = before
            .iter()
            .zip(&limits)
            .map(|(since, limits)| Json(since.after_agent_save(limits, self.version)));
        let since: Vec<_> = since.collect();
        let save = sqlx::query!(
            "UPDATE agents SET limits = saved.limits, counted_since = saved.since, limits_version = $4
             FROM unnest($1::text[], $2::jsonb[], $3::jsonb[]) AS saved (id, limits, since) WHERE agents.id = saved.id",
            ids as _,
            limits as _,
            since as _,
            self.version,
        );
        save.execute(self.connection()).await.map(drop)
    }

    pub async fn save_quotas(&mut self, quotas: &Quotas) -> sqlx::Result<()> {
        let before = sqlx::query_scalar!(r#"SELECT quotas AS "quotas: Json<Quotas>" FROM organization"#);
        if before.fetch_one(self.connection()).await?.monthly_window_seconds != quotas.monthly_window_seconds
        {
            self.recount(|recounts, version| recounts.month_changed = version).await?;
        }
        let save = sqlx::query!(
            "UPDATE organization SET quotas = $1, quotas_version = $2",
            Json(quotas) as _,
            self.version
        );
        save.execute(self.connection()).await.map(drop)
    }

    /// Prices apply to usage from now on. [`crate::Engine::reprice`] applies one to earlier usage.
    pub async fn save_prices(&mut self, prices: &Prices) -> sqlx::Result<()> {
        let save = sqlx::query!(
            "UPDATE organization SET prices = $1, prices_version = $2",
            Json(prices) as _,
            self.version
        );
        save.execute(self.connection()).await.map(drop)
    }

    pub async fn save_tenant(&mut self, id: &TenantId, name: &str, overrides: &Quota) -> sqlx::Result<()> {
        self.save_tenants(&[(id.clone(), name.to_owned(), *overrides)]).await
    }

    /// Each with its name and overrides, in one statement.
    pub async fn save_tenants(&mut self, tenants: &[(TenantId, String, Quota)]) -> sqlx::Result<()> {
        let (ids, names, overrides): (Vec<_>, Vec<_>, Vec<_>) = tenants
            .iter()
            .map(|(id, name, overrides)| (id.as_str(), name.as_str(), Json(overrides)))
            .collect();
        let save = sqlx::query!(
            "INSERT INTO tenants (id, name, quota, version) SELECT *, $4 FROM unnest($1::text[], $2::text[], $3::jsonb[])
             ON CONFLICT (id) DO UPDATE SET name = excluded.name, quota = excluded.quota, version = $4",
            ids as _,
            names as _,
            overrides as _,
            self.version,
        );
        save.execute(self.connection()).await.map(drop)
    }

    /// Their counts stay, and each is listed again, on the defaults, when it next has traffic.
    pub async fn delete_tenants(&mut self, ids: &[TenantId]) -> sqlx::Result<()> {
        let ids: Vec<_> = ids.iter().map(TenantId::as_str).collect();
        sqlx::query!("DELETE FROM tenants WHERE id = ANY($1)", ids as _)
            .execute(self.connection())
            .await
            .map(drop)
    }

    pub(crate) async fn recount(&mut self, note: impl FnOnce(&mut Recounts, i64)) -> sqlx::Result<()> {
        let stored =
            sqlx::query_scalar!(r#"SELECT recounts AS "recounts: Json<Recounts>" FROM organization"#);
        let mut recounts = stored.fetch_one(self.connection()).await?;
        note(&mut recounts, self.version);
        sqlx::query!("UPDATE organization SET recounts = $1", recounts as _)
            .execute(self.connection())
            .await
            .map(drop)
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        self.transaction.commit().await
    }
}
