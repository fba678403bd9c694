//! A tenant's five counts. They are kept whether or not a quota caps them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::counter::{Count, Seed, Shape};
use crate::decide::{About, Check};
use crate::input::{self, MAX_COUNT};
use crate::ledger::{Key, Ledger};
use crate::{
    Account, Amount, Code, Dimension, FieldError, LimitId, LimitKind, Meter, Policy, Seconds, Source,
    TenantId,
};

const NANOS_PER_MICRO: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TenantMeter {
    pub dimension: Dimension,
    pub used: Amount,
    /// Null when uncapped.
    pub limit: Option<Amount>,
    /// Whether the limit is the tenant's own rather than the default.
    pub overridden: bool,
}

/// Asks to use an amount of one of a tenant's quotas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaCheck {
    /// `None` for a kind that Capstan does not know, which is allowed.
    pub dimension: Option<Dimension>,
    /// In the dimension's unit, so nano-dollars for cost.
    pub amount: i64,
    pub tenant: Option<TenantId>,
}

impl QuotaCheck {
    /// `kind` maps to a dimension by its prefix. A cost is in micro-dollars.
    pub fn new(kind: &str, amount: i64, tenant: Option<TenantId>) -> Result<Self, FieldError> {
        let kind = kind.trim().to_ascii_lowercase();
        let dimension = Dimension::ALL.iter().copied().find(|dimension| kind.starts_with(dimension.as_str()));
        if amount < 0 && dimension != Some(Dimension::Storage) {
            return Err(FieldError::new("amount", "INVALID", "Only storage takes a negative amount."));
        }
        let scale = if dimension == Some(Dimension::Cost) { NANOS_PER_MICRO } else { 1 };
        Ok(Self { dimension, amount: amount.saturating_mul(scale), tenant })
    }

    /// Reads the body of `POST /v1/quotas/check`. The amount is 1 if it is left out.
    pub fn read(body: &Value) -> Result<Self, Vec<FieldError>> {
        input::read(body, |fields| {
            let (kind, tenant) = (fields.required::<String>("kind"), fields.optional("tenant_id"));
            let amount = fields.optional_with("amount", |value, at| {
                let amount =
                    input::whole(value).filter(|amount| amount.unsigned_abs() <= MAX_COUNT.unsigned_abs());
                at.check(amount.ok_or_else(|| format!("Expected a whole number, up to {MAX_COUNT}.")))
            });
            let check = Self::new(&kind?, amount.unwrap_or(1), tenant);
            check.map_err(|error| fields.reject(&error.field, &error.code, error.message)).ok()
        })
    }
}

/// The tenant's limit, if it has one, and whose it is.
pub(crate) fn limit(policy: &Policy, tenant: &TenantId, dimension: Dimension) -> (Option<i64>, Source) {
    match policy.tenants.get(tenant).and_then(|own| own.get(dimension)) {
        Some(own) => (own.limit(), Source::Tenant),
        None => (policy.quotas.default.get(dimension).and_then(|default| default.limit()), Source::Org),
    }
}

pub(crate) fn is_capped(policy: &Policy, tenant: &TenantId, dimension: Dimension) -> bool {
    policy.quotas.enabled && limit(policy, tenant, dimension).0.is_some()
}

fn window(policy: &Policy, dimension: Dimension) -> Option<Seconds> {
    match dimension {
        Dimension::Qps => Some(policy.quotas.qps_window_seconds),
        Dimension::Storage => None,
        _ => Some(policy.quotas.monthly_window_seconds),
    }
}

pub(crate) fn count(policy: &Policy, tenant: &TenantId, dimension: Dimension, ledger: &mut Ledger) -> Count {
    let key = Key::new(dimension.field(), tenant.as_str());
    let shape = window(policy, dimension).map_or(Shape::Gauge, |window| Shape::Sliding(window.0));
    if matches!(dimension, Dimension::Qps | Dimension::Storage) {
        return Count::read(ledger, key, shape);
    }
    let (account, unit) = (Account::Tenant(tenant.clone()), dimension.unit());
    let seed = Seed {
        counting_since: policy.recounts.month_changed.max(policy.recounts.since(unit)),
        policy_version: policy.version,
        recorded: |ledger: &Ledger, since, era| account.recorded(policy, unit, since, era, ledger),
    };
    Count::seeded(ledger, key, shape, seed)
}

pub(crate) fn check(
    policy: &Policy,
    tenant: &TenantId,
    dimension: Dimension,
    amount: i64,
    ledger: &mut Ledger,
) -> Check<'static> {
    let (limit, source) = limit(policy, tenant, dimension);
    let size = limit.filter(|_| policy.quotas.enabled).unwrap_or(Check::UNCAPPED);
    let meter = Meter::new(
        LimitId::of_field(dimension.field()),
        LimitKind::TenantQuota,
        source,
        dimension.unit(),
        size,
    );
    let code = if dimension == Dimension::Qps { Code::TenantRateLimit } else { Code::TenantQuotaExceeded };
    let about = About::Quota(window(policy, dimension));
    let meter = Meter { subject: Some(tenant.to_string()), ..meter };
    Check::on(count(policy, tenant, dimension, ledger), meter, (code, about), amount)
}

/// All five dimensions, in order.
pub fn meters(policy: &Policy, tenant: &TenantId, ledger: &mut Ledger) -> Vec<TenantMeter> {
    let meter = |&dimension: &Dimension| {
        let ((limit, source), unit) = (limit(policy, tenant, dimension), dimension.unit());
        let used = unit.amount(count(policy, tenant, dimension, ledger).used());
        TenantMeter {
            dimension,
            used,
            limit: limit.map(|limit| unit.amount(limit)),
            overridden: source == Source::Tenant,
        }
    };
    Dimension::ALL.iter().map(meter).collect()
}
