//! Tenant quotas inside another program, with no HTTP: `DATABASE_URL=… cargo run --example embed`.
//! Give it a database of its own, since it saves quotas there.

use capstan_engine::policy_engine::{PolicyEngine, QUOTA_CHECK, Question, RATE_LIMIT, Ruling, WithQuotas};
use capstan_engine::{Clock, Engine, MIGRATOR, PolicyChange};
use capstan_rules::{Allowance, Amount, Quota, QuotaCheck, Quotas, TenantId};
use sqlx::PgPool;

/// The host's own rules, which know nothing of quotas.
struct HostPolicy;

impl PolicyEngine for HostPolicy {
    async fn decide(&self, question: &Question<'_>) -> Ruling {
        match (question.decision, question.subject) {
            ("read_chunk", "payroll") => {
                Ruling::Deny { reason: "Payroll is private.".into(), retry_after_seconds: None }
            }
            _ => Ruling::Allow,
        }
    }

    async fn is_healthy(&self) -> bool {
        true
    }
}

fn at_most(count: i64) -> Option<Allowance> {
    Some(Allowance::Limit(Amount::Count(count)))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = PgPool::connect(&std::env::var("DATABASE_URL")?).await?;
    MIGRATOR.run(&pool).await?;

    let vip = TenantId::parse("vip")?;
    let default = Quota { qps: at_most(50), tokens_per_month: at_most(5_000_000), ..Quota::default() };
    let mut change = PolicyChange::begin(&pool).await?;
    change.save_quotas(&Quotas { default, ..Quotas::default() }).await?;
    change.save_tenant(&vip, "VIP", &Quota { qps: at_most(500), ..Quota::default() }).await?;
    change.commit().await?;

    // A program that runs for long also calls `engine.tick()` about once a second.
    let engine = Engine::start(pool, Clock::system()).await?;
    let decision = engine.check_tenant_quota(QuotaCheck::new("tokens", 1200, Some(vip.clone()))?).await?;
    println!("1,200 tokens: {}", decision.message);

    let policy = WithQuotas { engine, inner: HostPolicy };
    for (decision, subject, amount) in [
        (RATE_LIMIT, "", 1),
        (QUOTA_CHECK, "tokens", 4_000_000),
        (QUOTA_CHECK, "tokens", 2_000_000),
        ("read_chunk", "handbook", 0),
        ("read_chunk", "payroll", 0),
    ] {
        let ruling = policy.decide(&Question { decision, tenant: &vip, subject, amount }).await;
        println!("{decision} {subject}: {ruling:?}");
    }
    Ok(())
}
