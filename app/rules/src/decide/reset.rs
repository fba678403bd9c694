//! An admin empties a count. `version` is the policy version that the reset makes.

use crate::ledger::Ledger;
use crate::{Account, Budget, Dimension, Policy, TenantId, tenant};

/// Budgets with the same unit and window share an account's count, so they are emptied together.
pub fn budget(policy: &Policy, budget: &Budget, account: &Account, version: i64, ledger: &mut Ledger) {
    budget.count(policy, None, account, ledger).reset(ledger, version);
}

/// One dimension, or all five.
pub fn tenant(policy: &Policy, id: &TenantId, only: Option<Dimension>, version: i64, ledger: &mut Ledger) {
    for &dimension in Dimension::ALL.iter().filter(|dimension| only.is_none_or(|only| only == **dimension)) {
        tenant::count(policy, id, dimension, ledger).reset(ledger, version);
    }
}
