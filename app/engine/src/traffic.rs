//! The last 24 hours, from the tallies.

use capstan_rules::tally::{PAID_AS, Traffic};
use capstan_rules::{AgentId, Time, window};
use chrono::TimeDelta;

use crate::{Engine, Result};

const SPAN: TimeDelta = TimeDelta::hours(24);
const MAX_TOOLS: i64 = 500;

/// Requests in equal steps, oldest first. The last step holds the present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrafficSeries {
    pub from: Time,
    pub ran: Vec<u64>,
    pub stopped: Vec<u64>,
}

impl Engine {
    /// One series for each agent, in order. `step` is a whole number of quarter hours.
    pub async fn traffic(&self, agents: &[AgentId], step: TimeDelta) -> Result<Vec<TrafficSeries>> {
        const KINDS: [Traffic; 3] = [Traffic::Stopped, Traffic::Calls, Traffic::Models];
        let from = window::floor(self.now(), step) + step - SPAN;
        let steps = vec![0; (SPAN.num_seconds() / step.num_seconds().max(1)) as usize];
        let mut all = vec![TrafficSeries { from, ran: steps.clone(), stopped: steps }; agents.len()];

        let scopes: Vec<_> = agents.iter().flat_map(|agent| KINDS.map(|kind| kind.scope(agent))).collect();
        // An item with earlier names is an action that was already tallied under one of them.
        let sums = sqlx::query!(
            r#"SELECT place - 1 AS "place!", step AS "step!", amount AS "amount!"
               FROM unnest($1::text[]) WITH ORDINALITY AS wanted(scope, place),
                    LATERAL (SELECT date_part('epoch', slot - $2)::bigint / $3 AS step, sum(amount)::bigint AS amount
                             FROM (SELECT slot, sum(amount) AS amount FROM tallies
                                   WHERE scope = wanted.scope AND slot >= $2 AND strpos(item, $4) = 0 GROUP BY slot) slots
                             GROUP BY 1) sums"#,
            &scopes,
            from,
            step.num_seconds(),
            PAID_AS.to_string(),
        );
        for row in sums.fetch_all(self.with_counts().await?).await? {
            let (agent, kind) = (row.place as usize / KINDS.len(), row.place as usize % KINDS.len());
            let steps = all
                .get_mut(agent)
                .map(|series| if kind == 0 { &mut series.stopped } else { &mut series.ran });
            if let Some(total) = steps.and_then(|steps| steps.get_mut(row.step as usize)) {
                *total += row.amount.unsigned_abs();
            }
        }
        Ok(all)
    }

    /// The tools that these agents called, busiest first, in their canonical spelling.
    pub async fn tools_seen(&self, agents: &[AgentId]) -> Result<Vec<String>> {
        let scopes: Vec<_> = agents.iter().map(|agent| Traffic::Calls.scope(agent)).collect();
        let tools = sqlx::query_scalar!(
            r#"SELECT split_part(item, $3, 1) AS "tool!" FROM tallies WHERE scope = ANY($1) AND slot >= $2
               GROUP BY 1 ORDER BY sum(amount) DESC, 1 LIMIT $4"#,
            &scopes,
            self.now() - SPAN,
            PAID_AS.to_string(),
            MAX_TOOLS,
        );
        Ok(tools.fetch_all(self.with_counts().await?).await?)
    }
}
