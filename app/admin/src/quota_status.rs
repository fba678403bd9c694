//! A tenant's counts as `/v1` shows them, and resetting them.

use std::collections::BTreeMap;

use capstan_contract::{DimensionStatus, Problem, QuotaResetQuery, QuotaStatus, whole_unit};
use capstan_engine::PolicyChange;
use capstan_rules::input::{self, Input};
use capstan_rules::{Amount, Caller, Code, Dimension, TenantId, TenantMeter};
use serde_json::json;

use crate::audit::{Action, Entry};
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result, problem_of, tenant};

impl Admin {
    /// A tenant that nobody has listed or seen has the default quotas, and nothing used.
    pub async fn quota_status(&self, actor: &Actor, tenant: Option<TenantId>) -> Result<QuotaStatus> {
        actor.require_reader("see tenants")?;
        self.status_of(tenant.unwrap_or_else(TenantId::fallback)).await
    }

    /// The same, for an agent that may act for the tenant.
    pub async fn quota_status_for_key(
        &self,
        caller: &Caller,
        tenant: Option<TenantId>,
    ) -> Result<QuotaStatus> {
        self.engine().confirm(caller).await.map_err(problem_of)?;
        let policy = self.policy().await?;
        let agent = policy.agents.get(&caller.agent).ok_or_else(|| Problem::not_found("agent"))?;
        let mismatch = |why| Problem::new(403, Code::TenantMismatch.as_str(), why);
        match agent.tenant_for(caller, tenant.as_ref()).map_err(mismatch)? {
            Some(tenant) => self.status_of(tenant).await,
            // An internal agent is outside tenant quotas.
            None => Ok(QuotaStatus { tenant_id: TenantId::fallback(), dimensions: BTreeMap::new() }),
        }
    }

    pub async fn reset_tenant(
        &self,
        actor: &Actor,
        id: &str,
        query: &QuotaResetQuery,
    ) -> Result<QuotaStatus> {
        actor.require_admin("reset a tenant's counts")?;
        let id = tenant::known_id(id)?;
        let dimension = input::read_value(|at| {
            Option::<Dimension>::read(&json!(query.dimension), at.field("dimension"))
        })?;
        let mut before = self.status_of(id.clone()).await?.dimensions;
        if before.is_empty() {
            return Err(Problem::new(
                404,
                "QUOTAS_DISABLED",
                "Quotas are disabled, so there is nothing to reset.",
            ));
        }
        before.retain(|known, _| dimension.is_none_or(|chosen| chosen == *known));

        let mut change = PolicyChange::begin(self.pool()).await?;
        self.engine().reset_tenant(&mut change, &id, dimension).await.map_err(engine_failed)?;
        let counts = |used: fn(&DimensionStatus) -> i64| -> BTreeMap<_, _> {
            before
                .iter()
                .map(|(dimension, status)| (dimension, json!({ "used": used(status), "unit": status.unit })))
                .collect()
        };
        let entry =
            Entry::new(Action::TenantReset, &id).before(counts(|status| status.used)).after(counts(|_| 0));
        self.record(change.connection(), actor.email(), entry).await?;
        change.commit().await?;
        self.status_of(id).await
    }

    async fn status_of(&self, tenant_id: TenantId) -> Result<QuotaStatus> {
        let mut dimensions = BTreeMap::new();
        if self.policy().await?.quotas.enabled {
            let meters = self.tenant_meters(std::slice::from_ref(&tenant_id)).await?;
            dimensions.extend(meters.iter().flatten().map(|meter| (meter.dimension, status(meter))));
        }
        Ok(QuotaStatus { tenant_id, dimensions })
    }
}

fn status(meter: &TenantMeter) -> DimensionStatus {
    let (unit, scale) = whole_unit(meter.dimension.unit());
    let (used, limit) = (meter.used.value(), meter.limit.map(Amount::value));
    // Use rounds up and room rounds down, so that a check for all that remains passes.
    DimensionStatus {
        unit: unit.to_owned(),
        used: used.saturating_add(scale - 1) / scale,
        limit: limit.map(|limit| limit / scale),
        remaining: limit.map(|limit| limit.saturating_sub(used).max(0) / scale),
    }
}
