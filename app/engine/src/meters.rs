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

struct StoredCell {
    series: String,
    subject: String,
    contents: String,
}

impl Engine {
    /// For each agent in order, every limit that applies: the organization's caps, its own, rates, then budgets.
    /// An unknown agent has none.
    pub async fn meters(&self, agents: &[AgentId]) -> Result<Vec<Vec<Meter>>> {
        self.meters_among(agents, None).await
    }

    /// As [`Self::meters`], but a cap per conversation looks only at the `conversations` named, if any
    /// list is given, and not at all of today's.
    pub async fn meters_among(
        &self,
        agents: &[AgentId],
        conversations: Option<&[(&AgentId, &str)]>,
    ) -> Result<Vec<Vec<Meter>>> {
        if agents.is_empty() {
            return Ok(Vec::new());
        }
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
            let busiest = Busiest::new(&policy, (*agent)?, now)?;
            Some((Busiest::series(&(*agent)?.id), (busiest, meters)))
        });
        self.find_busiest(searches.collect(), conversations).await?;
        Ok(meters)
    }

    /// Rises whenever anything is decided, reported or changed.
    pub async fn turn(&self) -> Result<i64> {
        Ok(sqlx::query_scalar!("SELECT turn FROM ledger").fetch_one(self.pool()).await?)
    }

    /// Two keys of one person give that person's meter twice.
    pub async fn key_meters(&self) -> Result<Vec<KeyMeter>> {
        self.key_meters_where(|_| true).await
    }

    pub async fn key_meters_where(&self, wanted: impl Fn(&Caller) -> bool) -> Result<Vec<KeyMeter>> {
        let snapshot = self.node.snapshots.fresh(self.pool()).await?;
        let read_all = |ledger: &mut Ledger| {
            let of_key = |key: &Caller| {
                let key = key.clone();
                meter::of_key(&snapshot.policy, &key, ledger)
                    .into_iter()
                    .map(move |meter| KeyMeter { key: key.clone(), meter })
            };
            snapshot.keys.values().filter(|key| wanted(key)).flat_map(of_key).collect()
        };
        self.peek(read_all).await
    }

    /// Runs rules on the stored state, and drops their effects.
    pub(crate) async fn peek<T>(&self, rules: impl FnMut(&mut Ledger) -> T) -> Result<T> {
        let mut connection = self.with_counts().await?.acquire().await?;
        Ok(store::evaluate(&mut connection, &mut Facts::default(), self.now(), rules).await?.0)
    }

    async fn find_busiest(
        &self,
        mut searches: foldhash::HashMap<String, (Busiest<'_>, &mut Vec<Meter>)>,
        among: Option<&[(&AgentId, &str)]>,
    ) -> Result<()> {
        let Some(kept_until) = searches.values().map(|(busiest, _)| busiest.kept_until()).min() else {
            return Ok(());
        };
        let mut rows = if let Some(among) = among {
            let (series, subjects): (Vec<_>, Vec<_>) =
                among.iter().map(|(agent, session)| (Busiest::series(agent), *session)).unzip();
            sqlx::query_as!(
                StoredCell,
                "SELECT cells.series, cells.subject, contents
                 FROM unnest($1::text[], $2::text[]) AS named(series, subject),
                      LATERAL (SELECT * FROM cells WHERE series = named.series AND subject = named.subject LIMIT 1) cells",
                &series,
                &subjects as _,
            )
            .fetch(self.pool())
        } else {
            let series: Vec<_> = searches.keys().cloned().collect();
            // Naming the days lets the index narrow by series too. Today spans at most three of UTC's.
            sqlx::query_as!(
                StoredCell,
                "SELECT series, subject, contents FROM cells
                 WHERE keep_until = ANY(ARRAY[$1, $1::timestamptz + '24 hours', $1::timestamptz + '48 hours']) AND series = ANY($2)",
                kept_until,
                &series,
            )
            .fetch(self.pool())
        };
        while let Some(row) = rows.try_next().await? {
            if let Some((busiest, meters)) = searches.get_mut(&row.series) {
                busiest.offer(
                    &row.subject,
                    &serde_json::from_str(&row.contents).map_err(unreadable)?,
                    meters,
                );
            }
        }
        Ok(())
    }
}
