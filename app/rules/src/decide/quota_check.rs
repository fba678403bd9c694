//! Using one of a tenant's quotas directly, for work that is neither a tool call nor a model request.

use uuid::Uuid;

use super::{Checks, admit};
use crate::ledger::Ledger;
use crate::tally::Tally;
use crate::{Account, Agent, Caller, Decision, Dimension, Policy, QuotaCheck, TenantId, Usage, tenant};

/// As an agent asks it. An internal agent is outside quotas.
pub fn check_quota(
    policy: &Policy,
    agent: &Agent,
    caller: &Caller,
    check: &QuotaCheck,
    id: Uuid,
    ledger: &mut Ledger,
) -> Decision {
    admit(agent, caller, check.tenant.as_ref(), id, ledger, |tenant, ledger| match tenant {
        Some(tenant) => check_tenant_quota(policy, tenant, check, id, ledger),
        None => Decision::allow(id),
    })
}

/// For a tenant that the caller vouches for.
pub fn check_tenant_quota(
    policy: &Policy,
    tenant: &TenantId,
    check: &QuotaCheck,
    id: Uuid,
    ledger: &mut Ledger,
) -> Decision {
    let Some(dimension) = check.dimension else { return Decision::allow(id) };
    ledger.saw_tenant(tenant);
    let mut checks = Checks::default();
    checks.add([tenant::check(policy, tenant, dimension, check.amount, ledger).for_exactly()]);
    let decision = checks.refuse(id, ledger).unwrap_or_else(|| {
        let usage = match dimension {
            Dimension::Tokens => Some(Usage { input: check.amount, ..Usage::default() }),
            Dimension::Cost => Some(Usage { cost: check.amount, ..Usage::default() }),
            Dimension::Queries => Some(Usage { queries: check.amount, ..Usage::default() }),
            Dimension::Qps | Dimension::Storage => None,
        };
        if let Some(usage) = usage {
            let tally = Tally::new(
                Account::Tenant(tenant.clone()).name(),
                ledger.now,
                (String::new(), policy.version),
            );
            ledger.tally_usage(tally, usage);
        }
        checks.take(id, ledger)
    });
    Decision { tenant: Some(tenant.clone()), ..decision }
}
