//! Exceptions, and the requests for them. Every change is a policy change, so they happen one at a time:
//! of two admins who answer one request, the second finds it answered.

mod answer;
mod carry;
mod list;
mod propose;

use capstan_contract::{Exception, ExceptionStatus};
use capstan_engine::{PolicyChange, granted_exceptions};
use capstan_rules::{Agent, AgentId, Email, OrgLimits, Time};
use sqlx::PgConnection;

use crate::audit::{Action, Entry};
use crate::failure::unexpected;
use crate::{Actor, Admin, Result};

/// The organization's limits as they hold for one agent.
pub(crate) async fn ceilings(
    db: &mut PgConnection,
    id: &AgentId,
    org: &OrgLimits,
    now: Time,
) -> Result<OrgLimits> {
    let exceptions = granted_exceptions(db, Some(id)).await?.into_iter().map(|(_, it)| it).collect();
    Ok(Agent { exceptions, ..Agent::new(id.clone()) }.ceilings(org, now).into_owned())
}

impl Admin {
    async fn begin_exception_change(&self) -> Result<PolicyChange> {
        let mut change = PolicyChange::begin(self.pool()).await?;
        self.mark_expired(change.connection()).await?;
        Ok(change)
    }

    /// Nothing waits for this. It lets a change go by the stored status, and keeps the policy small.
    async fn mark_expired(&self, tx: &mut PgConnection) -> Result<()> {
        let mark = sqlx::query!(
            "UPDATE exceptions SET status = 'expired' WHERE status IN ('pending', 'active') AND expires_at <= $1",
            self.now(),
        );
        Ok(mark.execute(tx).await.map(drop)?)
    }

    /// Stores an exception's value, end, status and note as the actor's doing, with the audit entry.
    async fn store_exception(
        &self,
        tx: &mut PgConnection,
        actor: &Actor,
        action: Action,
        exception: Exception,
    ) -> Result<Exception> {
        let id: uuid::Uuid = exception.id.parse().map_err(unexpected)?;
        let store = sqlx::query!(
            "UPDATE exceptions SET value = $2, expires_at = $3, status = $4, note = $5, changed_by = $6, changed_at = $7
             WHERE id = $1",
            id,
            exception.value.value(),
            exception.expires_at,
            exception.status.as_str(),
            exception.note,
            actor.email().map(Email::as_str),
            self.now(),
        );
        store.execute(&mut *tx).await?;
        self.audit_exception(tx, actor, action, id).await
    }

    async fn audit_exception(
        &self,
        tx: &mut PgConnection,
        actor: &Actor,
        action: Action,
        id: uuid::Uuid,
    ) -> Result<Exception> {
        let exception = self.load_exception(tx, id).await?;
        let entry = Entry::new(action, id).about(&exception.agent_id).after(&exception);
        self.record(tx, actor.email(), entry).await?;
        Ok(exception)
    }

    /// An agent has one exception to a limit at a time, so the newest ends the one before it.
    async fn end_replaced(&self, tx: &mut PgConnection, actor: &Actor, newest: &Exception) -> Result<()> {
        for old in self.open_exceptions(tx, Some(&newest.agent_id)).await? {
            let is_rival =
                (old.status, old.kind, &old.limit_id) == (newest.status, newest.kind, &newest.limit_id);
            if is_rival && old.id != newest.id {
                let note = "A newer exception replaced it.".into();
                let old = Exception { status: ExceptionStatus::Ended, note, ..old };
                self.store_exception(tx, actor, Action::ExceptionEnded, old).await?;
            }
        }
        Ok(())
    }
}
