//! Calls, tokens and cost, summed over any range.

use std::time::Duration;

use capstan_rules::Time;
use capstan_rules::window::Span;
use chrono_tz::Tz;
use futures::{Stream, StreamExt};
use sqlx::{Postgres, QueryBuilder};
use tokio::sync::mpsc;

use super::selection::Plan;
use crate::{Engine, Result};

const ROWS_AT_A_TIME: usize = 1000;
/// A download that stalls for this long gives its connection back.
const READER_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Day,
    Agent,
    Tenant,
    Model,
    Tool,
    Person,
    Key,
}

impl Group {
    pub const ALL: [Self; 7] =
        [Self::Day, Self::Agent, Self::Tenant, Self::Model, Self::Tool, Self::Person, Self::Key];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Agent => "agent",
            Self::Tenant => "tenant",
            Self::Model => "model",
            Self::Tool => "tool",
            Self::Person => "person",
            Self::Key => "key",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    Cost,
    Tokens,
    Calls,
    Blocked,
}

/// Which traffic a report is about.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Not empty.
    pub span: Span,
    /// From [`Engine::report_zone`].
    pub zone: Tz,
    /// `None` is all.
    pub agents: Option<Vec<String>>,
    pub tenant: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Sums {
    pub allowed: i64,
    pub blocked: i64,
    pub held: i64,
    /// Not cached.
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    pub cost: i64,
    pub estimated_tokens: i64,
    pub estimated_cost: i64,
}

impl Sums {
    pub fn plus(self, other: Self) -> Self {
        macro_rules! added {
            ($($field:ident)+) => { Self { $($field: self.$field.saturating_add(other.$field)),+ } };
        }
        added!(allowed blocked held input output cache_read cache_write cost estimated_tokens estimated_cost)
    }
}

/// A field is absent if the rows are not grouped by it, or if its traffic had none.
#[derive(Clone, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
#[sqlx(default)]
pub struct UsageGroup {
    /// When the day, or for [`Engine::usage_by_slot`] the quarter hour, begins.
    pub day: Option<Time>,
    pub agent: Option<String>,
    pub tenant: Option<String>,
    pub model: Option<String>,
    pub tool: Option<String>,
    pub person: Option<String>,
    pub key: Option<String>,
    #[sqlx(flatten)]
    pub sums: Sums,
}

impl Engine {
    /// With no groups there is one row, the total.
    pub async fn usage(
        &self,
        selection: &Selection,
        groups: &[Group],
        order: Order,
        (skip, take): (i64, i64),
    ) -> Result<Vec<UsageGroup>> {
        let plan = Plan::new(selection, groups, self.now());
        let paged = |mut query: QueryBuilder<Postgres>| {
            query.push(" OFFSET ").push_bind(skip).push(" LIMIT ").push_bind(take);
            query
        };
        let mut query = if plan.ranks_first() {
            let page = paged(plan.ranking(order))
                .build_query_scalar()
                .persistent(false)
                .fetch_all(self.pool())
                .await?;
            plan.sums(Some(&page), order)
        } else {
            paged(plan.sums(None, order))
        };
        Ok(query.build_query_as().persistent(false).fetch_all(self.pool()).await?)
    }

    /// Every row, from one snapshot, in bounded memory.
    pub fn all_usage(
        &self,
        selection: &Selection,
        groups: &[Group],
        order: Order,
    ) -> impl Stream<Item = Result<Vec<UsageGroup>>> + use<> {
        let (mut query, pool) =
            (Plan::new(selection, groups, self.now()).sums(None, order), self.pool().clone());
        let (sender, receiver) = mpsc::channel(1);
        let reading = tokio::spawn(async move {
            let mut chunks = query.build_query_as().persistent(false).fetch(&pool).chunks(ROWS_AT_A_TIME);
            while let Some(rows) = chunks.next().await {
                let rows = rows.into_iter().collect::<sqlx::Result<_>>()?;
                sender.send_timeout(rows, READER_PATIENCE).await.or(Err(crate::Error::Overloaded))?;
            }
            Ok(())
        });
        // A failure comes last, so that a download cut short never passes for a whole one.
        futures::stream::unfold(Some((receiver, reading)), |state| async move {
            let (mut receiver, reading) = state?;
            match receiver.recv().await {
                Some(rows) => Some((Ok(rows), Some((receiver, reading)))),
                None => reading
                    .await
                    .unwrap_or(Err(crate::Error::Overloaded))
                    .err()
                    .map(|error| (Err(error), None)),
            }
        })
    }

    /// By the quarter hour. The selection's tenant is not applied.
    pub async fn usage_by_slot(&self, selection: &Selection) -> Result<Vec<UsageGroup>> {
        let selection = Selection { tenant: None, ..selection.clone() };
        let mut query = Plan::by_slot(&selection).sums(None, Order::Calls);
        Ok(query.build_query_as().persistent(false).fetch_all(self.pool()).await?)
    }
}
