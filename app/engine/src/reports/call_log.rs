//! The records of decisions, newest first.

use capstan_rules::{LimitMet, Time, Tool, Verdict};
use serde_json::{Value, json};
use sqlx::types::Json;
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;

use crate::{Engine, Result};

#[derive(Clone, Debug, Default)]
pub struct CallFilter {
    /// `None` is all.
    pub agents: Option<Vec<String>>,
    pub tenant: Option<String>,
    pub session: Option<String>,
    pub person: Option<String>,
    pub key: Option<Uuid>,
    /// A tool in any spelling, or a model.
    pub name: Option<String>,
    /// Empty is all.
    pub verdicts: Vec<Verdict>,
    /// Keeps to calls that an observing limit would have refused. The next three then name that limit.
    pub observed: bool,
    pub limit_id: Option<String>,
    pub limit_kind: Option<&'static str>,
    pub limit_source: Option<&'static str>,
    pub from: Option<Time>,
    pub to: Option<Time>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct RecordedCall {
    pub at: Time,
    pub id: Uuid,
    pub agent_id: String,
    pub key_id: Uuid,
    pub person: Option<String>,
    pub tenant: Option<String>,
    pub session_id: Option<String>,
    pub kind: String,
    pub name: String,
    pub stage: String,
    pub outcome: String,
    pub code: Option<String>,
    pub limit_id: Option<String>,
    pub limit_kind: Option<String>,
    pub limit_source: Option<String>,
    pub limit_unit: Option<String>,
    pub used: Option<i64>,
    pub size: Option<i64>,
    pub observed: Option<Json<Vec<LimitMet>>>,
    pub approval_id: Option<Uuid>,
    pub replayed: bool,
    pub repeats: i32,
}

impl Engine {
    /// `before` is the time and id of the last call of the page before.
    pub async fn calls(
        &self,
        filter: &CallFilter,
        before: Option<(Time, Uuid)>,
        take: i64,
    ) -> Result<Vec<RecordedCall>> {
        let mut query = QueryBuilder::new("SELECT * FROM calls WHERE true");
        match filter.agents.as_deref() {
            // Equality lets the agent's index give the order too.
            Some([agent]) => require(&mut query, "agent_id = ", Some(agent)),
            Some(agents) => drop(query.push(" AND agent_id = ANY(").push_bind(agents).push(")")),
            None => {}
        }
        require(&mut query, "tenant = ", filter.tenant.as_ref());
        require(&mut query, "session_id = ", filter.session.as_ref());
        require(&mut query, "person = ", filter.person.as_ref());
        require(&mut query, "key_id = ", filter.key);
        if filter.observed {
            let named = [
                ("id", filter.limit_id.as_deref()),
                ("kind", filter.limit_kind),
                ("source", filter.limit_source),
            ];
            let limit: Value = named.into_iter().filter_map(|(field, value)| Some((field, value?))).collect();
            require(&mut query, "observed IS NOT NULL AND observed @> ", Some(json!([limit])));
        } else {
            require(&mut query, "outcome <> 'allow' AND limit_id = ", filter.limit_id.as_ref());
            require(&mut query, "limit_kind = ", filter.limit_kind);
            require(&mut query, "limit_source = ", filter.limit_source);
        }
        require(&mut query, "at >= ", filter.from);
        require(&mut query, "at < ", filter.to);
        if let Some(name) = &filter.name {
            let tool = Tool::parse(name).map(|tool| tool.canonical().to_owned()).unwrap_or_default();
            query
                .push(" AND canonical = CASE kind WHEN 'tool' THEN ")
                .push_bind(tool)
                .push(" ELSE ")
                .push_bind(name)
                .push(" END");
        }
        for verdict in Verdict::ALL
            .iter()
            .filter(|verdict| !filter.verdicts.is_empty() && !filter.verdicts.contains(verdict))
        {
            // Spelt out, so that the index of refusals is seen to apply.
            query.push(format_args!(" AND outcome <> '{}'", verdict.as_str()));
        }
        if let Some((at, id)) = before {
            query
                .push(" AND at <= ")
                .push_bind(at)
                .push(" AND (at, id) < (")
                .push_bind(at)
                .push(", ")
                .push_bind(id)
                .push(")");
        }
        query.push(" ORDER BY at DESC, id DESC LIMIT ").push_bind(take);
        // Not kept as a prepared statement: the best index depends on the values.
        Ok(query.build_query_as().persistent(false).fetch_all(self.with_records().await?).await?)
    }
}

fn require<'v, T: sqlx::Encode<'v, Postgres> + sqlx::Type<Postgres>>(
    query: &mut QueryBuilder<Postgres>,
    condition: &str,
    value: Option<T>,
) {
    if let Some(value) = value {
        query.push(" AND ").push(condition).push_bind(value);
    }
}
