//! Reading exceptions.

use capstan_contract::{Exception, ExceptionQuery, ExceptionStatus, Page, Problem};
use capstan_rules::{AgentId, LimitKind, Time, Unit};
use chrono::TimeDelta;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::failure::{stored, unexpected};
use crate::paging::{MAX_SIZE, Paging};
use crate::{Actor, Admin, Result};

/// How long a page goes on showing one that is over, so that its owners learn what became of it.
const SHOWN_FOR: TimeDelta = TimeDelta::days(7);
const OVER_SHOWN: i64 = 5;
const OPEN: &[ExceptionStatus] = &[ExceptionStatus::Pending, ExceptionStatus::Active];

/// What is left at its default does not narrow.
#[derive(Default)]
struct Filter<'a> {
    id: Option<Uuid>,
    agents: Option<Vec<String>>,
    statuses: &'a [ExceptionStatus],
    changed_since: Option<Time>,
    before: Option<Uuid>,
    limit: Option<i64>,
}

impl Admin {
    /// Newest first.
    pub async fn exceptions(&self, actor: &Actor, query: &ExceptionQuery) -> Result<Page<Exception>> {
        let paging = Paging::<Uuid>::read(query.cursor.as_deref(), query.limit)?;
        let filter = Filter {
            agents: agents_for(actor, query.agent.as_deref())?,
            statuses: query.status.as_slice(),
            before: paging.after,
            limit: Some(paging.rows_to_fetch()),
            ..Filter::default()
        };
        let found = self.find_exceptions(&mut *self.pool().acquire().await?, filter).await?;
        Ok(paging.page(found, |exception| exception.id.parse().unwrap_or_default()))
    }

    pub async fn exception(&self, actor: &Actor, id: &str) -> Result<Exception> {
        self.exception_for(&mut *self.pool().acquire().await?, actor, id).await
    }

    /// For a page: those pending or active, then the last few that are over.
    pub async fn current_exceptions(&self, actor: &Actor, agent: Option<&str>) -> Result<Vec<Exception>> {
        let (agents, mut db) = (agents_for(actor, agent)?, self.pool().acquire().await?);
        let over: Vec<_> = ExceptionStatus::ALL.iter().copied().filter(|it| !OPEN.contains(it)).collect();
        let open = Filter {
            agents: agents.clone(),
            statuses: OPEN,
            limit: Some(MAX_SIZE.into()),
            ..Filter::default()
        };
        let lately = Filter {
            agents,
            statuses: &over,
            changed_since: Some(self.now() - SHOWN_FOR),
            limit: Some(OVER_SHOWN),
            ..Filter::default()
        };
        let mut shown = self.find_exceptions(&mut db, open).await?;
        for over in self.find_exceptions(&mut db, lately).await? {
            // One may have moved on between the two reads.
            shown.retain(|open| open.id != over.id);
            shown.push(over);
        }
        Ok(shown)
    }

    /// The requests in the actor's inbox, oldest first. Only admins have any.
    pub async fn exception_requests(&self, actor: &Actor) -> Result<Vec<Exception>> {
        if !actor.is_admin() {
            return Ok(Vec::new());
        }
        let pending = Filter { statuses: &[ExceptionStatus::Pending], ..Filter::default() };
        let newest_first = self.find_exceptions(&mut *self.pool().acquire().await?, pending).await?;
        Ok(newest_first.into_iter().rev().take(MAX_SIZE as usize).collect())
    }

    /// Every request that waits for an admin.
    pub(crate) async fn pending_exception_ids(&self) -> Result<Vec<Uuid>> {
        let pending = sqlx::query_scalar!(
            "SELECT id FROM exceptions WHERE status = 'pending' AND (expires_at IS NULL OR expires_at > $1)",
            self.now(),
        );
        Ok(pending.fetch_all(self.pool()).await?)
    }

    /// Those whose time has come since they were last marked, which only a policy change does.
    pub(crate) async fn newly_expired_exceptions(&self) -> Result<i64> {
        let expired = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM exceptions WHERE status IN ('pending', 'active') AND expires_at <= $1"#,
            self.now(),
        );
        Ok(expired.fetch_one(self.pool()).await?)
    }

    pub(crate) async fn exceptions_waiting_for(&self, actor: &Actor) -> Result<u64> {
        Ok(if actor.is_admin() { self.pending_exception_ids().await?.len() as u64 } else { 0 })
    }

    /// To a member, another agent's exception does not exist.
    pub(super) async fn exception_for(
        &self,
        db: &mut PgConnection,
        actor: &Actor,
        id: &str,
    ) -> Result<Exception> {
        let exception = self.load_exception(db, id.parse().map_err(|_| unknown())?).await?;
        if actor.may_read(&exception.agent_id) { Ok(exception) } else { Err(unknown()) }
    }

    pub(super) async fn load_exception(&self, db: &mut PgConnection, id: Uuid) -> Result<Exception> {
        self.find_exceptions(db, Filter { id: Some(id), ..Filter::default() })
            .await?
            .pop()
            .ok_or_else(unknown)
    }

    pub(super) async fn open_exceptions(
        &self,
        db: &mut PgConnection,
        agent: Option<&AgentId>,
    ) -> Result<Vec<Exception>> {
        let agents = agent.map(|agent| vec![agent.to_string()]);
        self.find_exceptions(db, Filter { agents, statuses: OPEN, ..Filter::default() }).await
    }

    async fn find_exceptions(&self, db: &mut PgConnection, filter: Filter<'_>) -> Result<Vec<Exception>> {
        let statuses: Vec<_> = filter.statuses.iter().map(|status| status.as_str()).collect();
        let rows = sqlx::query!(
            r#"SELECT e.id, agent_id, agents.name, kind, limit_id, unit, terms, org_value, value, reason, expires_at,
                      present.status AS "status!", requested_by, changed_by, changed_at, note
               FROM exceptions e JOIN agents ON agents.id = agent_id,
                    LATERAL (SELECT CASE WHEN e.status IN ('pending', 'active') AND expires_at <= $1
                                         THEN 'expired' ELSE e.status END AS status) present
               WHERE ($2::uuid IS NULL OR e.id = $2) AND ($3::text[] IS NULL OR agent_id = ANY($3))
                 AND (cardinality($4::text[]) = 0 OR present.status = ANY($4))
                 AND ($5::timestamptz IS NULL OR $5 <= CASE present.status WHEN 'expired' THEN expires_at ELSE changed_at END)
                 AND ($6::uuid IS NULL OR e.id < $6)
               ORDER BY e.id DESC LIMIT $7"#,
            self.now(),
            filter.id,
            filter.agents.as_deref(),
            &statuses as _,
            filter.changed_since,
            filter.before,
            filter.limit,
        );
        let mut found = Vec::new();
        for row in rows.fetch_all(db).await? {
            let unit = Unit::parse(&row.unit).ok_or_else(|| unexpected(&row.unit))?;
            found.push(Exception {
                id: row.id.to_string(),
                agent_id: stored(&row.agent_id)?,
                agent_name: row.name,
                kind: LimitKind::parse(&row.kind).ok_or_else(|| unexpected(&row.kind))?,
                limit_id: stored(&row.limit_id)?,
                unit,
                value: unit.amount(row.value),
                org_value: unit.amount(row.org_value),
                words: format!("{} {}", unit.phrase(row.value), row.terms),
                reason: row.reason,
                expires_at: row.expires_at,
                status: ExceptionStatus::parse(&row.status).ok_or_else(|| unexpected(&row.status))?,
                requested_by: row.requested_by,
                changed_by: row.changed_by,
                changed_at: row.changed_at,
                note: row.note,
            });
        }
        Ok(found)
    }
}

fn agents_for(actor: &Actor, only: Option<&str>) -> Result<Option<Vec<String>>> {
    Ok(match only.filter(|id| !id.is_empty()) {
        Some(id) => Some(vec![actor.agent_to_read(id)?.to_string()]),
        None => actor.readable_agents(),
    })
}

fn unknown() -> Problem {
    Problem::not_found("exception")
}
