//! Puts tenant quotas in front of a host program's own policy engine.

use capstan_rules::{QuotaCheck, TenantId};

use crate::Engine;

/// Counts one request toward the tenant's `qps`, or `amount` of them.
pub const RATE_LIMIT: &str = "rate_limit";
/// Uses `amount` of the quota that `subject` names.
pub const QUOTA_CHECK: &str = "quota_check";

#[derive(Clone, Debug)]
pub struct Question<'a> {
    /// [`RATE_LIMIT`], [`QUOTA_CHECK`], or any decision of the host's own.
    pub decision: &'a str,
    pub tenant: &'a TenantId,
    /// For a quota check, its kind. Otherwise whatever the host asks about.
    pub subject: &'a str,
    pub amount: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    Deny { reason: String, retry_after_seconds: Option<i64> },
}

pub trait PolicyEngine {
    fn decide(&self, question: &Question) -> impl Future<Output = Ruling> + Send;

    fn is_healthy(&self) -> impl Future<Output = bool> + Send;
}

/// Answers the two quota decisions, and passes every other on to `inner`.
pub struct WithQuotas<Inner> {
    pub engine: Engine,
    pub inner: Inner,
}

impl<Inner: PolicyEngine + Sync> PolicyEngine for WithQuotas<Inner> {
    async fn decide(&self, question: &Question<'_>) -> Ruling {
        let (kind, amount) = match question.decision {
            RATE_LIMIT => ("qps", question.amount.max(1)),
            QUOTA_CHECK => (question.subject, question.amount),
            _ => return self.inner.decide(question).await,
        };
        let deny = |reason| Ruling::Deny { reason, retry_after_seconds: None };
        let check = match QuotaCheck::new(kind, amount, Some(question.tenant.clone())) {
            Ok(check) => check,
            Err(invalid) => return deny(invalid.message),
        };
        match self.engine.check_tenant_quota(check).await {
            Ok(decision) if decision.is_allowed() => Ruling::Allow,
            Ok(refusal) => {
                Ruling::Deny { reason: refusal.message, retry_after_seconds: refusal.retry_after_seconds }
            }
            Err(error) => deny(error.to_string()),
        }
    }

    /// Quotas have their own answer to an outage, so health is the host's.
    async fn is_healthy(&self) -> bool {
        self.inner.is_healthy().await
    }
}
