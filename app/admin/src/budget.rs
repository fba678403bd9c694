//! Emptying one count under a budget.

use capstan_contract::Problem;
use capstan_engine::PolicyChange;
use capstan_rules::{
    Account, AgentId, Budget, Email, FieldError, LimitId, LimitKind, Meter, Per, Policy, Source, input,
};
use serde_json::{Value, json};

use crate::audit::{Action, Entry};
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    pub async fn reset_budget(&self, actor: &Actor, body: &Value) -> Result<()> {
        actor.require_admin("reset a budget's count")?;
        let (id, source, subject) = input::read(body, |fields| {
            let (id, subject) = (fields.required::<LimitId>("id"), fields.optional::<String>("subject"));
            let source = fields.optional("source").unwrap_or(Source::Org);
            Some((id?, source, subject))
        })?;
        let policy = self.policy().await?;
        let budget = find(&policy, &id, source, subject.as_deref())?;
        let account = account_of(budget.per, subject.as_deref())?;
        let is_its = |meter: &Meter| {
            (meter.kind, &meter.id, meter.source, &meter.subject)
                == (LimitKind::Budget, &id, source, &account.id())
        };
        let meter = self.meters_of(&policy, &account).await?.into_iter().find(is_its);
        let meter = meter.ok_or_else(|| Problem::not_found("count under this budget"))?;

        let count =
            |used| json!({ "subject": meter.subject, "unit": meter.unit, "used": meter.unit.amount(used) });
        let mut entry = Entry::new(Action::BudgetReset, &id).before(count(meter.used)).after(count(0));
        if let Account::Agent(agent) = &account {
            entry = entry.about(agent);
        }
        let mut change = PolicyChange::begin(self.pool()).await?;
        self.engine().reset_budget(&mut change, budget, &account).await.map_err(engine_failed)?;
        self.record(change.connection(), actor.email(), entry).await?;
        Ok(change.commit().await?)
    }

    /// Meters among which are all of the account's.
    async fn meters_of(&self, policy: &Policy, account: &Account) -> Result<Vec<Meter>> {
        let agent = match account {
            Account::Agent(agent) => Some(agent),
            // Every agent shows the organization's count.
            Account::Org => policy.agents.keys().next(),
            _ => {
                let of_keys = self.engine().key_meters().await.map_err(engine_failed)?;
                return Ok(of_keys.into_iter().map(|of_key| of_key.meter).collect());
            }
        };
        Ok(self.meters(agent.cloned().as_slice()).await?.concat())
    }
}

fn find<'a>(policy: &'a Policy, id: &LimitId, source: Source, subject: Option<&str>) -> Result<&'a Budget> {
    let budgets = match source {
        Source::Org => Some(&policy.org.budgets),
        Source::Agent => {
            let agent = AgentId::parse(required(subject, Per::Agent)?).ok();
            agent.and_then(|agent| Some(&policy.agents.get(&agent)?.limits.budgets))
        }
        Source::Tenant => None,
    };
    budgets.into_iter().flatten().find(|budget| budget.id == *id).ok_or_else(|| Problem::not_found("budget"))
}

fn account_of(per: Per, subject: Option<&str>) -> Result<Account> {
    let account = match per {
        Per::Org if subject.is_none() => Ok(Account::Org),
        Per::Org => {
            Err("This budget has one count for the whole organization. Leave the subject out.".into())
        }
        Per::Agent => AgentId::parse(required(subject, per)?).map(Account::Agent),
        Per::Person => Email::parse(required(subject, per)?).map(Account::Person),
        Per::Key => {
            required(subject, per)?.trim().parse().map(Account::Key).or(Err("Expected a key's id.".into()))
        }
    };
    Ok(account.map_err(|message| FieldError::new("subject", "INVALID", message))?)
}

fn required(subject: Option<&str>, per: Per) -> Result<&str> {
    let message = format!("This budget has a count for {}. Say whose to reset.", per.phrase());
    Ok(subject.ok_or_else(|| FieldError::new("subject", "REQUIRED", message))?)
}
