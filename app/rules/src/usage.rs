//! What models have used, and whose account it goes on.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ledger::Ledger;
use crate::tally::TallyQuery;
use crate::{AgentId, Caller, Email, ModelName, Per, Policy, TenantId, Time, Unit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Input tokens that were neither read from nor written to a cache.
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    pub queries: i64,
    /// Nano-dollars.
    pub cost: i64,
}

impl Usage {
    pub(crate) const MAX_COST: i64 = 1_000_000_000_000_000_000;

    pub fn of(&self, unit: Unit) -> i64 {
        match unit {
            Unit::Tokens => [self.output, self.cache_read, self.cache_write]
                .into_iter()
                .fold(self.input, i64::saturating_add),
            Unit::Dollars => self.cost,
            Unit::Queries => self.queries,
            Unit::Calls | Unit::Requests | Unit::Bytes => 0,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, i64::saturating_add)
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        self.combine(other, i64::saturating_sub)
    }

    fn combine(self, other: Self, both: fn(i64, i64) -> i64) -> Self {
        Self {
            input: both(self.input, other.input),
            output: both(self.output, other.output),
            cache_read: both(self.cache_read, other.cache_read),
            cache_write: both(self.cache_write, other.cache_write),
            queries: both(self.queries, other.queries),
            cost: both(self.cost, other.cost),
        }
    }
}

/// Something that usage is summed for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Account {
    Org,
    Agent(AgentId),
    Person(Email),
    Key(Uuid),
    Tenant(TenantId),
}

impl Account {
    /// Which budgets it has a count of.
    pub fn per(&self) -> Option<Per> {
        match self {
            Self::Org => Some(Per::Org),
            Self::Agent(_) => Some(Per::Agent),
            Self::Person(_) => Some(Per::Person),
            Self::Key(_) => Some(Per::Key),
            Self::Tenant(_) => None,
        }
    }

    pub fn id(&self) -> Option<String> {
        match self {
            Self::Org => None,
            Self::Agent(id) => Some(id.to_string()),
            Self::Person(email) => Some(email.to_string()),
            Self::Key(id) => Some(id.to_string()),
            Self::Tenant(id) => Some(id.to_string()),
        }
    }

    pub fn name(&self) -> String {
        let kind = self.per().map_or("tenant", Per::as_str);
        self.id().map_or_else(|| kind.to_owned(), |id| format!("{kind} {id}"))
    }

    /// Its tallied usage from `since` on, at today's cost, leaving out requests from before `first_era`.
    pub(crate) fn recorded(
        &self,
        policy: &Policy,
        unit: Unit,
        since: Time,
        first_era: i64,
        ledger: &Ledger,
    ) -> i64 {
        let sums = ledger.usage(TallyQuery { scope: self.name(), since }).into_iter();
        let counted = sums.filter(|((_, era), _)| *era >= first_era);
        let amounts = counted.map(|((model, era), usage)| policy.recounts.apply(&model, era, usage).of(unit));
        amounts.fold(0, i64::saturating_add).max(0)
    }
}

/// A model request as its usage is filed: by whom, for what, and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub agent: AgentId,
    pub key_id: Uuid,
    pub person: Option<Email>,
    pub tenant: Option<TenantId>,
    pub model: ModelName,
    pub at: Time,
    /// The policy version then, which says whether it came before a reset or a repricing.
    pub era: i64,
    /// The decision that reserved it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Uuid>,
}

impl Charge {
    pub(crate) fn new(
        policy: &Policy,
        caller: &Caller,
        tenant: Option<TenantId>,
        model: ModelName,
        at: Time,
    ) -> Self {
        let (agent, person) = (caller.agent.clone(), caller.person.clone());
        Self { agent, key_id: caller.key_id, person, tenant, model, at, era: policy.version, request: None }
    }

    pub(crate) fn accounts(&self) -> Vec<Account> {
        let always = [Account::Org, Account::Agent(self.agent.clone()), Account::Key(self.key_id)];
        let named = [self.person.clone().map(Account::Person), self.tenant.clone().map(Account::Tenant)];
        always.into_iter().chain(named.into_iter().flatten()).collect()
    }
}

/// One line of the books. Settling a reservation enters its negative, then what was really used.
#[derive(Clone, Debug)]
pub struct UsageRecord {
    pub charge: Charge,
    pub usage: Usage,
    pub estimated: bool,
    /// It is a request's reservation, and no part of settling one.
    pub reserves: bool,
    /// Its place among the records of its batch.
    pub place: i64,
}
