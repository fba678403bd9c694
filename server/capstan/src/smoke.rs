//! `capstan quota`: the real rules, on counts in memory and a fake clock.

use std::io::{Write, stdout};

use anyhow::{Result, anyhow};
use capstan_rules::memory::Memory;
use capstan_rules::{
    Agent, Allowance, Amount, Ask, Caller, Code, Decision, Dimension, ModelRequest, Policy, QuotaCheck,
    Request, TenantId, Time, Unit, decide, tenant,
};
use chrono::TimeDelta;
use uuid::Uuid;

use crate::cli::Smoke;

const PAST_THE_CAP: i64 = 2;

struct Bench {
    policy: Policy,
    memory: Memory,
    now: Time,
    tenant: TenantId,
}

pub fn run(options: &Smoke) -> Result<()> {
    let mut policy = Policy::default();
    policy.quotas.dollars_per_1k_tokens = Some(options.price);
    for (dimension, limit) in [
        (Dimension::Qps, options.qps),
        (Dimension::Tokens, options.tokens),
        (Dimension::Storage, options.storage),
    ] {
        policy.quotas.default.set(dimension, Some(Allowance::Limit(Amount::Count(limit))));
    }
    let mut bench =
        Bench { policy, memory: Memory::default(), now: Time::UNIX_EPOCH, tenant: TenantId::fallback() };
    let mut out = stdout().lock();

    writeln!(out, "A burst against {} a second", Unit::Requests.phrase(options.qps))?;
    for number in 1..=options.qps + PAST_THE_CAP {
        report(&mut out, &format!("request {number}"), &bench.check(Dimension::Qps, 1))?;
    }
    bench.let_the_window_pass();
    writeln!(out, "Two seconds later")?;
    report(&mut out, "request 1", &bench.check(Dimension::Qps, 1))?;

    writeln!(out, "Models against {} a month", Unit::Tokens.phrase(options.tokens))?;
    let most = options.tokens - options.tokens / 4;
    for _ in 0..2 {
        bench.let_the_window_pass();
        report(&mut out, &Unit::Tokens.phrase(most), &bench.use_model(most)?)?;
    }

    writeln!(out, "Storage against {}", Unit::Bytes.phrase(options.storage))?;
    for bytes in [options.storage, 1, -(options.storage / 2)] {
        let verb = if bytes < 0 { "free" } else { "store" };
        report(
            &mut out,
            &format!("{verb} {}", Unit::Bytes.phrase(bytes.abs())),
            &bench.check(Dimension::Storage, bytes),
        )?;
    }

    writeln!(out, "Usage")?;
    for meter in bench.memory.run(bench.now, |ledger| tenant::meters(&bench.policy, &bench.tenant, ledger)) {
        let show = |amount: Amount| meter.dimension.unit().exact(amount.value());
        writeln!(
            out,
            "  {:<16} {} of {}",
            meter.dimension.as_str(),
            show(meter.used),
            meter.limit.map_or("unlimited".into(), show)
        )?;
    }
    Ok(())
}

impl Bench {
    /// Both slots of the sliding second.
    fn let_the_window_pass(&mut self) {
        self.now += TimeDelta::seconds(2);
    }

    fn check(&mut self, dimension: Dimension, amount: i64) -> Decision {
        let check = QuotaCheck { dimension: Some(dimension), amount, tenant: None };
        self.memory.run(self.now, |ledger| {
            decide::check_tenant_quota(&self.policy, &self.tenant, &check, Uuid::nil(), ledger)
        })
    }

    fn use_model(&mut self, tokens: i64) -> Result<Decision> {
        let agent = Agent::new("smoke".parse().map_err(|error| anyhow!("{error}"))?);
        let caller = Caller {
            key_id: Uuid::nil(),
            agent: agent.id.clone(),
            person: None,
            tenant: None,
            expires_at: None,
        };
        let model = "any".parse().map_err(|error| anyhow!("{error}"))?;
        let request = Request::new(Ask::Model(ModelRequest {
            by_gateway: false,
            model,
            input_tokens: Some(tokens),
            max_output_tokens: None,
        }));
        Ok(self.memory.run(self.now, |ledger| {
            decide::authorize(&self.policy, &agent, &caller, &request, Uuid::nil(), ledger)
        }))
    }
}

fn report(out: &mut impl Write, what: &str, decision: &Decision) -> std::io::Result<()> {
    match decision.code {
        None => writeln!(out, "  {what:<16} ALLOW"),
        Some(Code::TenantRateLimit) => writeln!(out, "  {what:<16} THROTTLE  {}", decision.message),
        Some(_) => writeln!(out, "  {what:<16} DENY      {}", decision.message),
    }
}
