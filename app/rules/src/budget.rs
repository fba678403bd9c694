//! A limit on the dollars or tokens that models use.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::counter::{Count, Seed, Shape};
use crate::decide::{About, Check};
use crate::input::{At, Input};
use crate::ledger::{Key, Ledger};
use crate::window::Period;
use crate::{
    Account, Agent, Amount, Code, LimitId, LimitKind, Meter, Mode, Policy, Source, Unit, Usage, word_enum,
};

word_enum!(
    /// Who has a count of their own.
    Per { Org = "org", Agent = "agent", Person = "person", Key = "key" }
);

impl Per {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Org => "the whole organization",
            Self::Agent => "each agent",
            Self::Person => "each person",
            Self::Key => "each key",
        }
    }
}

word_enum!(BudgetUnit { Dollars = "dollars", Tokens = "tokens" });

impl From<BudgetUnit> for Unit {
    fn from(unit: BudgetUnit) -> Self {
        match unit {
            BudgetUnit::Dollars => Self::Dollars,
            BudgetUnit::Tokens => Self::Tokens,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Budget {
    pub id: LimitId,
    pub per: Per,
    pub window: Period,
    pub unit: BudgetUnit,
    pub limit: Amount,
    #[serde(default, skip_serializing_if = "Mode::enforces")]
    pub mode: Mode,
    /// Let requests through, uncounted, while the database cannot be reached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fail_open: bool,
}

impl Input for Budget {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.object(value, |fields| {
            let (id, per) = (fields.required("id"), fields.optional("per").unwrap_or(Per::Agent));
            let (window, unit) = (fields.required("window"), fields.required::<BudgetUnit>("unit"));
            let limit = fields
                .required_with("limit", |value, at| unit.map_or(Unit::Dollars, Unit::from).read(value, at));
            let mode = fields.optional("mode").unwrap_or_default();
            let fail_open = fields.optional("fail_open").unwrap_or(false);
            Some(Self { id: id?, per, window: window?, unit: unit?, limit: limit?, mode, fail_open })
        })
    }
}

impl Budget {
    /// "$250 a month"
    pub fn allowance(&self) -> String {
        self.allowance_of(self.limit.value())
    }

    /// The same at another size, such as an exception's.
    pub fn allowance_of(&self, limit: i64) -> String {
        format!("{} {}", Unit::from(self.unit).phrase(limit), self.window.phrase())
    }

    /// What it counts, which leaves out its id and size.
    pub(crate) fn counter_name(&self) -> String {
        format!("budget {} {} {}", self.per.as_str(), self.unit.as_str(), self.window.as_str())
    }

    pub(crate) fn count(
        &self,
        policy: &Policy,
        agent: Option<&Agent>,
        account: &Account,
        ledger: &mut Ledger,
    ) -> Count {
        let (name, unit) = (self.counter_name(), self.unit.into());
        let seed = Seed {
            counting_since: policy.counting_since(agent, &name).max(policy.recounts.since(unit)),
            policy_version: policy.version,
            recorded: |ledger: &Ledger, since, era| account.recorded(policy, unit, since, era, ledger),
        };
        let window = Shape::Fixed(self.window.around(ledger.now, policy.zone));
        Count::seeded(ledger, Key::new(name, account.name()), window, seed)
    }
}

/// The budgets of these accounts, each as a request for `usage` meets it.
pub(crate) fn checks<'a>(
    policy: &'a Policy,
    agent: &'a Agent,
    accounts: &[Account],
    usage: &Usage,
    ledger: &mut Ledger,
) -> Vec<Check<'a>> {
    let check = |(source, budget): (Source, &'a Budget)| {
        let account = accounts.iter().find(|account| account.per() == Some(budget.per))?;
        let unit = budget.unit.into();
        let meter = Meter::new(budget.id.clone(), LimitKind::Budget, source, unit, budget.limit.value());
        let count = budget.count(policy, Some(agent), account, ledger);
        let meter = Meter { subject: account.id(), mode: budget.mode, ..meter };
        let check = Check::on(count, meter, (Code::BudgetExceeded, About::Budget(budget)), usage.of(unit));
        Some(check.excepted(agent.budget_exception(budget, ledger.now)))
    };
    policy.budgets(agent).filter_map(check).collect()
}
