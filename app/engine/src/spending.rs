//! Usage reports, and an admin's corrections to what has been counted.

use capstan_rules::decide::{self, reset};
use capstan_rules::ledger::Ledger;
use capstan_rules::tally::UNPRICED;
use capstan_rules::window::Period;
use capstan_rules::{
    Account, Budget, Caller, Dollars, ModelName, Policy, Price, Receipt, Rejection, Settlement, Time,
    UsageReport,
};
use chrono::TimeDelta;

use crate::error::unreadable;
use crate::places::Claim;
use crate::{Engine, Error, PolicyChange, Result, store};

const UNPRICED_SINCE: TimeDelta = TimeDelta::days(30);
const MAX_UNPRICED: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnpricedModel {
    pub model: ModelName,
    pub requests: i64,
    /// To the quarter hour.
    pub last_seen_at: Time,
}

impl Engine {
    /// Records usage durably. In an outage this is an error, so that the sender tries again.
    pub async fn report_usage(
        &self,
        caller: &Caller,
        report: UsageReport,
    ) -> Result<Result<Receipt, Rejection>> {
        self.for_caller(caller, 0, move |policy, agent, caller, ledger| {
            decide::report(policy, agent, caller, &report, ledger)
        })
        .await
    }

    /// Ends a reservation that the gateway made. It is safe to repeat, and outlives the caller's key.
    pub async fn settle(&self, caller: &Caller, settlement: Settlement) -> Result<()> {
        let (claim, caller) = (Claim::new(Some(&caller.agent), 0), caller.clone());
        let settled = self.node.queue.submit(claim, move |snapshot, ledger| {
            let agent = snapshot.policy.agents.get(&caller.agent).ok_or(Error::InvalidKey)?;
            decide::settle(&snapshot.policy, agent, &caller, &settlement, ledger);
            Ok(())
        });
        settled.await
    }

    /// Models that met no price in the last 30 days and have none of their own yet, busiest first.
    pub async fn unpriced_models(&self) -> Result<Vec<UnpricedModel>> {
        let policy = self.policy().await?;
        let priced: Vec<_> = policy.prices.0.keys().map(ModelName::as_str).collect();
        let seen = sqlx::query!(
            r#"SELECT item, sum(amount)::bigint AS "requests!", max(slot) AS "last_seen_at!" FROM tallies
               WHERE scope = $1 AND slot >= $2 AND item <> ALL($3) GROUP BY item ORDER BY 2 DESC, 1 LIMIT $4"#,
            UNPRICED,
            self.now() - UNPRICED_SINCE,
            &priced as _,
            MAX_UNPRICED as i64,
        );
        let models = seen.fetch_all(self.with_counts().await?).await?.into_iter().map(|row| {
            Ok(UnpricedModel {
                model: row.item.parse().map_err(unreadable)?,
                requests: row.requests,
                last_seen_at: row.last_seen_at,
            })
        });
        models.collect()
    }

    /// Gives a model's usage in every current window its present price, which is returned. `None`, with
    /// nothing changed, if it has no price. Call it first in `change`.
    pub async fn reprice(&self, change: &mut PolicyChange, model: &ModelName) -> Result<Option<Price>> {
        let policy = self.policy_before(change).await?;
        let Some(price) = policy.price_of(model) else { return Ok(None) };
        change.recount(|recounts, version| recounts.reprice(model.clone(), price, version)).await?;
        let (now, zone) = (self.now(), policy.zone);
        let since = Period::Month.around(now, zone).start.min(Period::Week.around(now, zone).start);
        let [input, output, cache_read, cache_write] = price.rates().map(Dollars::nanos);
        // Reports follow in the background, as that takes a pass over the records.
        let queue = sqlx::query!(
            "INSERT INTO repricings VALUES ($1, $2, $3, $4, $5, $6, $7)",
            change.version(),
            model.as_str(),
            since,
            input,
            output,
            cache_read,
            cache_write,
        );
        queue.execute(change.connection()).await?;
        Ok(Some(price))
    }

    /// Empties one account's count of a budget. Call it first in `change`.
    pub async fn reset_budget(
        &self,
        change: &mut PolicyChange,
        budget: &Budget,
        account: &Account,
    ) -> Result<()> {
        self.reset(change, |policy, version, ledger| reset::budget(policy, budget, account, version, ledger))
            .await
    }

    pub(crate) async fn reset(
        &self,
        change: &mut PolicyChange,
        rules: impl Fn(&Policy, i64, &mut Ledger),
    ) -> Result<()> {
        let (policy, version) = (self.policy_before(change).await?, change.version());
        let position = store::lock(change.connection()).await?;
        store::apply(change.connection(), position, self.now(), |ledger| rules(&policy, version, ledger))
            .await
    }

    /// The change's own version is not committed, so it must not be what a node remembers.
    async fn policy_before(&self, change: &mut PolicyChange) -> Result<std::sync::Arc<Policy>> {
        let before = change.version() - 1;
        Ok(self.node.snapshots.at(change.connection(), before).await?.policy.clone())
    }
}
