//! Live counts. They come from the rules and the rows that enforce, so the count shown is the count enforced.

use capstan_rules::ledger::{Facts, Ledger};
use capstan_rules::meter::{self, Busiest};
use capstan_rules::{AgentId, Caller, Meter};
use futures::TryStreamExt;

use crate::error::unreadable;
use crate::{Engine, Result, store};

/// A rate or budget of a key, or of the person that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyMeter {
    pub key: Caller,
    pub meter: Meter,
}

impl Engine {
    /// For each agent in order, every limit that applies: the organization's caps, its own, rates, then budgets.
    /// An unknown agent has none.
    pub async fn meters(&self, agents: &[AgentId]) -> Result<Vec<Vec<Meter>>> {
        let policy = self.policy().await?;
        let agents: Vec<_> = agents.iter().map(|id| policy.agents.get(id)).collect();
        let read_all = |ledger: &mut Ledger| -> Vec<_> {
            agents
                .iter()
                .map(|agent| agent.map(|agent| meter::of_agent(&policy, agent, ledger)).unwrap_or_default())
                .collect()
        };
        let mut meters = self.peek(read_all).await?;
        let now = self.now();
        let searches = agents.iter().zip(&mut meters).filter_map(|(agent, meters)| {
            Busiest::new(&policy, (*agent)?, now).map(|busiest| (busiest.series(), (busiest, meters)))
        });
        self.find_busiest(searches.collect()).await?;
        Ok(meters)
    }

    /// Two keys of one person give that person's meter twice.
    pub async fn key_meters(&self) -> Result<Vec<KeyMeter>> {
        let snapshot = self.node.snapshots.fresh(self.pool()).await?;
        let read_all = |ledger: &mut Ledger| {
            let of_key = |key: &Caller| {
                let key = key.clone();
                meter::of_key(&snapshot.policy, &key, ledger)
                    .into_iter()
                    .map(move |meter| KeyMeter { key: key.clone(), meter })
            };
            snapshot.keys.values().flat_map(of_key).collect()
        };
        self.peek(read_all).await
    }

    /// Runs rules on the stored state, and drops their effects.
    pub(crate) async fn peek<T>(&self, rules: impl FnMut(&mut Ledger) -> T) -> Result<T> {
        let mut connection = self.pool().acquire().await?;
        Ok(store::evaluate(&mut connection, &mut Facts::default(), self.now(), rules).await?.0)
    }

    async fn find_busiest(
        &self,
        mut searches: foldhash::HashMap<String, (Busiest<'_>, &mut Vec<Meter>)>,
    ) -> Result<()> {
        let Some(kept_until) = searches.values().map(|(busiest, _)| busiest.kept_until()).min() else {
            return Ok(());
        };
        let series: Vec<_> = searches.keys().cloned().collect();
        // Naming the days lets the index narrow by series too. Today spans at most three of UTC's.
        let today = sqlx::query!(
            "SELECT series, subject, value FROM cells
             WHERE keep_until = ANY(ARRAY[$1, $1::timestamptz + '24 hours', $1::timestamptz + '48 hours']) AND series = ANY($2)",
            kept_until,
            &series,
        );
        let mut rows = today.fetch(self.pool());
        while let Some(row) = rows.try_next().await? {
            if let Some((busiest, meters)) = searches.get_mut(&row.series) {
                busiest.offer(&row.subject, &serde_json::from_str(&row.value).map_err(unreadable)?, meters);
            }
        }
        Ok(())
    }
}
