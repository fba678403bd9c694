//! Tenants' quotas: using, reading and resetting them.

use std::time::Instant;

use capstan_rules::decide::{self, outage, reset};
use capstan_rules::ledger::Ledger;
use capstan_rules::{Caller, Code, Decision, Dimension, QuotaCheck, TenantId, TenantMeter, tenant};

use crate::places::Claim;
use crate::snapshot::Snapshot;
use crate::{Engine, PolicyChange, Result};

impl Engine {
    /// Takes an amount from a quota of the tenant that an agent acts for, if it fits.
    pub async fn check_quota(&self, caller: &Caller, check: QuotaCheck) -> Result<Decision> {
        self.use_quota(Some(caller.clone()), check).await
    }

    /// The same for a program that embeds the engine, and so needs no agent or key. A check that names
    /// no tenant is for `default`.
    pub async fn check_tenant_quota(&self, check: QuotaCheck) -> Result<Decision> {
        self.use_quota(None, check).await
    }

    async fn use_quota(&self, caller: Option<Caller>, check: QuotaCheck) -> Result<Decision> {
        let (id, claim, asked) =
            (self.new_id(), Claim::new(caller.as_ref().map(|caller| &caller.agent), 0), check.clone());
        let rules = move |snapshot: &Snapshot, ledger: &mut Ledger| {
            Ok(match &caller {
                Some(caller) => decide::check_quota(
                    &snapshot.policy,
                    snapshot.agent_of(caller, ledger.now)?,
                    caller,
                    &asked,
                    id,
                    ledger,
                ),
                None => {
                    let tenant = asked.tenant.clone().unwrap_or_else(TenantId::fallback);
                    decide::check_tenant_quota(&snapshot.policy, &tenant, &asked, id, ledger)
                }
            })
        };
        let began = Instant::now();
        let decided = self.node.queue.submit(claim, rules.clone()).await;
        let decision = self.or_in_outage(decided, |snapshot, now| {
            outage::check_quota(&snapshot.policy, &check, now, |ledger| rules(snapshot, ledger))
        });
        self.node.metrics.decided(&decision, began);
        decision.inspect(announce_exceeded)
    }

    /// For each tenant in order, its five meters.
    pub async fn tenant_meters(&self, tenants: &[TenantId]) -> Result<Vec<Vec<TenantMeter>>> {
        let policy = self.policy().await?;
        self.peek(|ledger| tenants.iter().map(|id| tenant::meters(&policy, id, ledger)).collect()).await
    }

    /// Empties one of a tenant's counts, or all five. Call it first in `change`.
    pub async fn reset_tenant(
        &self,
        change: &mut PolicyChange,
        tenant: &TenantId,
        only: Option<Dimension>,
    ) -> Result<()> {
        self.reset(change, |policy, version, ledger| reset::tenant(policy, tenant, only, version, ledger))
            .await
    }
}

/// Emits `quota.exceeded` for a refusal by a tenant's quota. It names no person, key or conversation.
pub(crate) fn announce_exceeded(decision: &Decision) {
    if let (Some(Code::TenantRateLimit | Code::TenantQuotaExceeded), Some(quota)) =
        (decision.code, &decision.limit_id)
    {
        let tenant = decision.tenant.as_ref().map(TenantId::as_str);
        tracing::info!(target: "quota", tenant, quota = quota.as_str(), retry_after = decision.retry_after_seconds, "quota.exceeded");
    }
}
