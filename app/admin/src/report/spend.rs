use capstan_contract::UsageQuery;
use capstan_engine::{Group, Order, Selection};
use capstan_rules::Dollars;

use super::usage::totals;
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    /// Reads only these agents, so a page of them costs the same in a fleet of any size.
    pub async fn spend_this_month(&self, actor: &Actor, agents: &[&str]) -> Result<Vec<(String, Dollars)>> {
        let agents =
            agents.iter().map(|id| Ok(actor.agent_to_read(id)?.to_string())).collect::<Result<_>>()?;
        let month =
            Selection { agents: Some(agents), ..self.selection(actor, &UsageQuery::default()).await? };
        let rows = self.engine().usage(&month, &[Group::Agent], Order::Calls, (0, i64::MAX)).await;
        let spend = rows.map_err(engine_failed)?.into_iter();
        Ok(spend.filter_map(|row| Some((row.agent?, totals(row.sums).dollars))).collect())
    }
}
