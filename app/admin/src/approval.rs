//! Held calls: who sees them, and a person's answer.

use std::collections::HashMap;

use capstan_contract::{ApprovalQuery, EarlierCall, HeldCall, HeldCallDetail, Page, Problem, Role};
use capstan_engine::{ApprovalFilter, Statuses};
use capstan_rules::{
    AgentId, Answer, Approval, ApprovalStatus, Approvers, Decider, Email, FieldError, OrgLimits,
    Unanswerable, input,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::audit::{Action, Entry};
use crate::failure::engine_failed;
use crate::paging::Paging;
use crate::{Actor, Admin, Result};

/// Whether one of the organization's caps lists this person.
pub(crate) fn is_approver(org: &OrgLimits, email: &Email) -> bool {
    org.call_caps
        .iter()
        .any(|cap| matches!(&cap.approvers, Some(Approvers::People(people)) if people.contains(email)))
}

impl Actor {
    /// A viewer has no inbox, unless an admin has named them as an approver.
    pub(crate) fn decider(&self, org: &OrgLimits) -> Option<Decider> {
        let email =
            self.email.clone().filter(|email| self.role != Role::Viewer || is_approver(org, email))?;
        Some(Decider { email, is_admin: self.is_admin(), owned_agents: self.owned_agents.clone() })
    }
}

impl Admin {
    /// Pending calls come oldest first, and any other list newest first.
    pub async fn approvals(&self, actor: &Actor, query: &ApprovalQuery) -> Result<Page<HeldCall>> {
        let decider = self.decider(actor).await?;
        let paging = Paging::read(query.cursor.as_deref(), query.limit)?;
        let agent = query.agent.as_deref().filter(|id| !id.is_empty()).map(AgentId::parse).transpose();
        let agent = agent.map_err(|message| FieldError::new("agent", "INVALID", message))?;
        let filter = ApprovalFilter {
            seen_by: &decider,
            statuses: read_statuses(query.status.as_deref())?,
            agent: agent.as_ref(),
            after: paging.after,
            limit: paging.rows_to_fetch(),
        };
        let calls = self.engine().approvals(&filter).await.map_err(engine_failed)?;
        Ok(paging.page(self.present(&decider, calls).await?, |call| call.approval.id))
    }

    pub async fn approval(&self, actor: &Actor, id: &str) -> Result<HeldCallDetail> {
        let call = self.held_call(&self.decider(actor).await?, read_id(id)?).await?;
        let mut earlier = Vec::new();
        // Being named to answer one call does not open the rest of an agent's traffic.
        if actor.may_read(&call.approval.agent) {
            let calls = self.engine().calls_before(&call.approval).await.map_err(engine_failed)?;
            earlier.extend(calls.into_iter().map(|call| EarlierCall {
                at: call.at,
                name: call.name,
                decision: call.verdict,
            }));
        }
        Ok(HeldCallDetail { call, earlier })
    }

    /// How many pending calls the actor can see, and requests for exceptions they can answer.
    pub async fn waiting(&self, actor: &Actor) -> Result<u64> {
        let Some(decider) = actor.decider(&self.policy().await?.org) else { return Ok(0) };
        let pending = self.engine().pending_approvals().await.map_err(engine_failed)?;
        let calls = pending.iter().filter(|approval| decider.may_see(approval)).count() as u64;
        Ok(calls + self.exceptions_waiting_for(actor).await?)
    }

    pub async fn approve(&self, actor: &Actor, id: &str, body: &Value) -> Result<HeldCall> {
        self.answer(actor, id, body, true).await
    }

    pub async fn deny(&self, actor: &Actor, id: &str, body: &Value) -> Result<HeldCall> {
        self.answer(actor, id, body, false).await
    }

    pub(crate) async fn answer(
        &self,
        actor: &Actor,
        id: &str,
        body: &Value,
        approve: bool,
    ) -> Result<HeldCall> {
        let by = self.decider(actor).await?;
        let call = self.held_call(&by, read_id(id)?).await?;
        let answer = Answer { by, approve, note: input::read(body, |fields| Some(fields.optional("note")))? };

        let mut tx = self.engine().begin().await.map_err(engine_failed)?;
        let answered =
            self.engine().answer(&mut tx, call.approval.id, &answer).await.map_err(engine_failed)?;
        let approval = answered.map_err(why_not)?;
        self.record(&mut tx, actor.email(), audit_entry(&approval)).await?;
        tx.commit().await?;

        if let Some(limit) = &approval.stopped_by {
            let detail = format!(
                "The limit {} is used up ({} of {}), so the call was stopped.",
                limit.id, limit.used, limit.limit
            );
            return Err(Problem::new(409, "CALL_STOPPED", detail));
        }
        Ok(HeldCall { approval, can_decide: false, ..call })
    }

    pub(crate) async fn decider(&self, actor: &Actor) -> Result<Decider> {
        actor.person()?;
        actor
            .decider(&self.policy().await?.org)
            .ok_or_else(|| Problem::forbidden("A viewer cannot see held calls."))
    }

    async fn held_call(&self, decider: &Decider, id: Uuid) -> Result<HeldCall> {
        let call = self.engine().approval(id).await.map_err(engine_failed)?;
        let visible = call.into_iter().filter(|call| decider.may_see(&call.approval)).collect();
        self.present(decider, visible).await?.pop().ok_or_else(unknown)
    }

    async fn present(
        &self,
        decider: &Decider,
        calls: Vec<capstan_engine::HeldCall>,
    ) -> Result<Vec<HeldCall>> {
        let agents: Vec<_> = calls.iter().map(|call| call.approval.agent.to_string()).collect();
        let names = sqlx::query!("SELECT id, name FROM agents WHERE id = ANY($1)", &agents)
            .fetch_all(self.pool())
            .await?;
        let names: HashMap<_, _> = names.into_iter().map(|agent| (agent.id, agent.name)).collect();
        let present = |capstan_engine::HeldCall { approval, arguments, arguments_deleted }| HeldCall {
            agent_name: names.get(approval.agent.as_str()).cloned().unwrap_or_default(),
            can_decide: approval.status == ApprovalStatus::Pending && decider.may_decide(&approval),
            approval,
            arguments,
            arguments_deleted,
        };
        Ok(calls.into_iter().map(present).collect())
    }
}

fn read_id(id: &str) -> Result<Uuid> {
    id.parse().map_err(|_| unknown())
}

fn unknown() -> Problem {
    Problem::not_found("held call")
}

fn read_statuses(status: Option<&str>) -> Result<Statuses> {
    match status {
        None | Some("") => Ok(Statuses::All),
        Some("decided") => Ok(Statuses::AllButPending),
        Some(status) => ApprovalStatus::parse(status).map(Statuses::Only).ok_or_else(|| {
            let known: Vec<_> = ApprovalStatus::ALL.iter().map(|status| status.as_str()).collect();
            FieldError::new(
                "status",
                "INVALID",
                format!("Expected decided, or one of: {}.", known.join(", ")),
            )
            .into()
        }),
    }
}

fn why_not(unanswerable: Unanswerable) -> Problem {
    let settled = match unanswerable {
        Unanswerable::Unknown => return unknown(),
        Unanswerable::NotTheirs => {
            return Problem::forbidden("The limit that held this call names other approvers.");
        }
        Unanswerable::Settled(approval) => approval,
    };
    let decided = |what| Problem::new(409, "ALREADY_DECIDED", what);
    match (settled.status, settled.decided_by) {
        (ApprovalStatus::Expired, _) => {
            Problem::new(409, "APPROVAL_EXPIRED", "This call expired before it was answered.")
        }
        (ApprovalStatus::Denied, Some(by)) => decided(format!("{by} has already denied this call.")),
        (ApprovalStatus::Blocked, Some(by)) => {
            decided(format!("{by} approved this call, but a limit stopped it."))
        }
        (_, Some(by)) => decided(format!("{by} has already approved this call.")),
        (status, None) => decided(format!("This call is already {}.", status.as_str())),
    }
}

fn audit_entry(approval: &Approval) -> Entry {
    let action = match approval.status {
        ApprovalStatus::Denied => Action::ApprovalDenied,
        ApprovalStatus::Blocked => Action::ApprovalBlocked,
        _ => Action::ApprovalApproved,
    };
    Entry::new(action, approval.id)
        .about(&approval.agent)
        .before(json!({ "tool": approval.tool, "status": ApprovalStatus::Pending }))
        .after(json!({ "tool": approval.tool, "status": approval.status, "note": approval.note }))
}
