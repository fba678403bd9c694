//! What the organization's observing limits would have refused, for every agent at once.

use capstan_rules::tally::{self, Traffic};
use capstan_rules::window::Period;
use capstan_rules::{AgentId, CapWindow, LimitId, LimitKind, Source};

use crate::{Engine, Result};

/// The requests of one agent that one limit would have refused today, or this hour if its window is an hour.
pub struct Observed {
    pub agent: AgentId,
    pub kind: LimitKind,
    pub id: LimitId,
    pub requests: i64,
}

impl Engine {
    pub async fn observed_by_org(&self) -> Result<Vec<Observed>> {
        let policy = self.known_policy();
        let caps = policy.org.call_caps.iter().filter(|cap| cap.mode.observes());
        let budgets = policy.org.budgets.iter().filter(|budget| budget.mode.observes());
        let limits: Vec<_> = caps
            .map(|cap| (LimitKind::CallCap, &cap.id, cap.window == CapWindow::Hour))
            .chain(budgets.map(|budget| (LimitKind::Budget, &budget.id, budget.window == Period::Hour)))
            .collect();
        if limits.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = limits.iter().map(|&(kind, id, is_hourly)| {
            let period = if is_hourly { Period::Hour } else { Period::Day };
            (tally::limit_item(kind, Source::Org, id.as_str()), period.around(self.now(), policy.zone).start)
        });
        let (items, starts): (Vec<_>, Vec<_>) = wanted.unzip();
        let agents: Vec<_> = policy.agents.keys().collect();
        let scopes: Vec<_> = agents.iter().map(|agent| Traffic::Observed.scope(agent)).collect();
        let sums = sqlx::query!(
            r#"SELECT agents.place - 1 AS "agent!", limits.place - 1 AS "limit!", sum(amount)::bigint AS "requests!"
               FROM unnest($1::text[]) WITH ORDINALITY AS agents(scope, place)
               JOIN tallies ON tallies.scope = agents.scope AND slot >= $4
               JOIN unnest($2::text[], $3::timestamptz[]) WITH ORDINALITY AS limits(item, since, place)
                    ON tallies.item = limits.item AND slot >= since
               GROUP BY 1, 2"#,
            &scopes,
            &items,
            &starts,
            starts.iter().min().copied(),
        );
        let sums = sums.fetch_all(self.with_counts().await?).await?.into_iter().filter_map(|sum| {
            let agent = *agents.get(usize::try_from(sum.agent).ok()?)?;
            let &(kind, id, _) = limits.get(usize::try_from(sum.limit).ok()?)?;
            Some(Observed { agent: agent.clone(), kind, id: id.clone(), requests: sum.requests })
        });
        Ok(sums.collect())
    }
}
