//! A new exception: an admin gives it, or an owner asks for it.

use capstan_contract::{Exception, ExceptionStatus, Problem};
use capstan_rules::input::{self, Fields};
use capstan_rules::{AgentId, Email, Exceptable, LimitId, LimitKind, Note, OrgLimits, Time};
use serde_json::Value;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::audit::Action;
use crate::{Actor, Admin, Result, form, limits};

const MAX_PENDING_AN_AGENT: usize = 10;
const SHARED: &str =
    "This limit's count is shared with other agents, so one agent cannot have its own value.";

struct Proposal {
    limit: Exceptable,
    value: i64,
    reason: Note,
    expires_at: Option<Time>,
}

impl Admin {
    /// It replaces the agent's exception to the same limit, if there is one.
    pub async fn give_exception(&self, actor: &Actor, agent: &str, body: &Value) -> Result<Exception> {
        actor.require_admin("make an exception")?;
        let agent = actor.agent_to_edit(agent)?;
        let mut change = self.begin_exception_change().await?;
        let tx = change.connection();
        let proposal = self.read_proposal(tx, &agent, body).await?;
        let id = self.insert_exception(tx, actor, &agent, &proposal, ExceptionStatus::Active).await?;
        let exception = self.audit_exception(tx, actor, Action::ExceptionGranted, id).await?;
        self.end_replaced(tx, actor, &exception).await?;
        change.commit().await?;
        Ok(exception)
    }

    pub async fn request_exception(&self, actor: &Actor, agent: &str, body: &Value) -> Result<Exception> {
        let agent = actor.agent_to_edit(agent)?;
        let mut change = self.begin_exception_change().await?;
        let tx = change.connection();
        let proposal = self.read_proposal(tx, &agent, body).await?;
        check_room(self.open_exceptions(tx, Some(&agent)).await?, &proposal.limit)?;
        let id = self.insert_exception(tx, actor, &agent, &proposal, ExceptionStatus::Pending).await?;
        let request = self.audit_exception(tx, actor, Action::ExceptionRequested, id).await?;
        crate::notice::exception_requested(tx, self.now(), &agent, &request.words, "/approvals").await?;
        change.commit().await?;
        Ok(request)
    }

    async fn read_proposal(&self, tx: &mut PgConnection, agent: &AgentId, body: &Value) -> Result<Proposal> {
        let exists = sqlx::query_scalar!("SELECT id FROM agents WHERE id = $1", agent.as_str());
        exists.fetch_optional(&mut *tx).await?.ok_or_else(|| Problem::not_found("agent"))?;
        let (org, _) = limits::load_org(tx).await?;
        Ok(input::read(body, |fields| {
            let limit = read_limit(fields, &org);
            let value = fields.required_with("value", |value, at| limit.as_ref()?.unit.read(value, at));
            let reason = fields.required::<Note>("reason");
            if reason.as_ref().is_some_and(|reason| reason.as_str().is_empty()) {
                fields.reject("reason", "REQUIRED", "Say why this agent needs its own value.");
            }
            let expires_at = form::expiry(fields, self.now());
            Some(Proposal { limit: limit?, value: value?.value(), reason: reason?, expires_at })
        })?)
    }

    async fn insert_exception(
        &self,
        tx: &mut PgConnection,
        actor: &Actor,
        agent: &AgentId,
        Proposal { limit, value, reason, expires_at }: &Proposal,
        status: ExceptionStatus,
    ) -> Result<Uuid> {
        let (id, by) = (self.engine().new_id(), actor.email().map(Email::as_str));
        let insert = sqlx::query!(
            "INSERT INTO exceptions (id, agent_id, kind, limit_id, counts, unit, terms, org_value, value, reason,
                                     expires_at, status, requested_by, changed_by, changed_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
            id,
            agent.as_str(),
            limit.kind.as_str(),
            limit.id.as_str(),
            limit.counts,
            limit.unit.as_str(),
            limit.terms,
            limit.value,
            *value,
            reason.as_str(),
            *expires_at,
            status.as_str(),
            by.filter(|_| status == ExceptionStatus::Pending),
            by,
            self.now(),
        );
        insert.execute(tx).await?;
        Ok(id)
    }
}

fn read_limit(fields: &mut Fields, org: &OrgLimits) -> Option<Exceptable> {
    let kind = fields.required::<LimitKind>("kind");
    let id: Option<LimitId> = match kind {
        Some(LimitKind::CallCap | LimitKind::Budget) => fields.required("limit_id"),
        _ => fields.optional("limit_id").or_else(|| LimitId::parse(kind?.as_str()).ok()),
    };
    let (kind, id) = (kind?, id?);
    let found = Exceptable::all(org).into_iter().find(|limit| (limit.kind, &limit.id) == (kind, &id));
    match kind {
        _ if found.is_some() => {}
        LimitKind::KeyRate | LimitKind::PersonRate | LimitKind::TenantQuota => {
            fields.reject("kind", "SHARED_COUNT", SHARED);
        }
        LimitKind::Budget if org.budgets.iter().any(|budget| budget.id == id) => {
            fields.reject("limit_id", "SHARED_COUNT", SHARED);
        }
        _ => fields.reject("limit_id", "UNKNOWN_LIMIT", format!("The organization has no such limit: {id}.")),
    }
    found
}

fn check_room(mut open: Vec<Exception>, limit: &Exceptable) -> Result<()> {
    open.retain(|exception| exception.status == ExceptionStatus::Pending);
    if open.iter().any(|request| (request.kind, &request.limit_id) == (limit.kind, &limit.id)) {
        let message = "A request about this limit is waiting already. Withdraw it to ask for something else.";
        return Err(form::taken("limit_id", message.into()));
    }
    if open.len() >= MAX_PENDING_AN_AGENT {
        let detail =
            format!("An agent can have {MAX_PENDING_AN_AGENT} requests waiting. Withdraw one first.");
        return Err(Problem::new(409, "TOO_MANY_PENDING", detail));
    }
    Ok(())
}
