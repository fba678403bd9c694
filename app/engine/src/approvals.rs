//! The inbox, and a person's answer.

use capstan_rules::{
    AgentId, Answer, Approval, ApprovalStatus, Decider, Time, Unanswerable, Verdict, decide, json,
};
use serde_json::Value;
use sqlx::{PgConnection, PgTransaction};
use uuid::Uuid;

use crate::error::unreadable;
use crate::{Engine, Result, store};

const EARLIER_CALLS: i64 = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct HeldCall {
    pub approval: Approval,
    pub arguments: Value,
    /// Retention has deleted them, and `arguments` is null.
    pub arguments_deleted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Statuses {
    #[default]
    All,
    Only(ApprovalStatus),
    AllButPending,
}

#[derive(Clone, Debug)]
pub struct ApprovalFilter<'a> {
    pub seen_by: &'a Decider,
    pub statuses: Statuses,
    pub agent: Option<&'a AgentId>,
    /// The last id of the page before.
    pub after: Option<Uuid>,
    pub limit: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EarlierCall {
    pub at: Time,
    pub name: String,
    pub verdict: Verdict,
}

impl Engine {
    /// Pending calls come oldest first; any other list newest first. Arguments past 16 KiB are left
    /// out, as null, so that a page stays small; [`Engine::approval`] has them.
    pub async fn approvals(&self, filter: &ApprovalFilter<'_>) -> Result<Vec<HeldCall>> {
        let (now, who) = (self.now(), filter.seen_by);
        let owned: Vec<&str> = who.owned_agents.iter().map(AgentId::as_str).collect();
        let agent = filter.agent.map(AgentId::as_str);
        let wanted = |status: &&ApprovalStatus| match filter.statuses {
            Statuses::All => true,
            Statuses::Only(only) => **status == only,
            Statuses::AllButPending => **status != ApprovalStatus::Pending,
        };
        let statuses: Vec<&str> =
            ApprovalStatus::ALL.iter().filter(wanted).map(|status| status.as_str()).collect();
        let rows = if filter.statuses == Statuses::Only(ApprovalStatus::Pending) {
            let pending = sqlx::query_as!(
                Row,
                "SELECT state, CASE WHEN octet_length(arguments) > 16384 THEN 'null' ELSE arguments END AS arguments FROM approvals
                 WHERE status = 'pending' AND expires_at > $1 AND ($2 OR agent_id = ANY($3) OR $4 = ANY(approvers))
                   AND ($5::text IS NULL OR agent_id = $5) AND ($6::uuid IS NULL OR id > $6)
                 ORDER BY id LIMIT $7",
                now, who.is_admin, &owned as _, who.email.as_str(), agent, filter.after, filter.limit,
            );
            pending.fetch_all(self.pool()).await?
        } else {
            let history = sqlx::query_as!(
                Row,
                "SELECT state, CASE WHEN octet_length(arguments) > 16384 THEN 'null' ELSE arguments END AS arguments FROM approvals
                 WHERE ($2 OR agent_id = ANY($3) OR $4 = ANY(approvers))
                   AND ($5::text IS NULL OR agent_id = $5) AND id < coalesce($6, 'ffffffff-ffff-ffff-ffff-ffffffffffff'::uuid)
                   AND CASE WHEN status = 'pending' AND expires_at <= $1 THEN 'expired'
                            WHEN status = 'approved' AND expires_at <= $1 THEN 'uncollected'
                            ELSE status END = ANY($8)
                 ORDER BY id DESC LIMIT $7",
                now, who.is_admin, &owned as _, who.email.as_str(), agent, filter.after, filter.limit, &statuses as _,
            );
            history.fetch_all(self.pool()).await?
        };
        rows.into_iter().map(|row| row.into_held_call(now)).collect()
    }

    /// One held call, whoever asks. Check [`Decider::may_see`] before showing it.
    pub async fn approval(&self, id: Uuid) -> Result<Option<HeldCall>> {
        let row = sqlx::query_as!(Row, "SELECT state, arguments FROM approvals WHERE id = $1", id);
        row.fetch_optional(self.pool()).await?.map(|row| row.into_held_call(self.now())).transpose()
    }

    /// Every pending approval, oldest first, for sharing one read among many viewers.
    pub async fn pending_approvals(&self) -> Result<Vec<Approval>> {
        let pending = sqlx::query_scalar!(
            "SELECT state FROM approvals WHERE status = 'pending' AND expires_at > $1 ORDER BY id",
            self.now()
        );
        pending
            .fetch_all(self.pool())
            .await?
            .iter()
            .map(|state| serde_json::from_str(state).map_err(unreadable))
            .collect()
    }

    /// The latest calls in a held call's conversation before it was held, oldest first.
    pub async fn calls_before(&self, approval: &Approval) -> Result<Vec<EarlierCall>> {
        let Some(session) = &approval.session_id else { return Ok(Vec::new()) };
        let latest = sqlx::query!(
            "SELECT at, name, outcome FROM calls
             WHERE agent_id = $1 AND session_id = $2 AND at <= $3 AND approval_id IS DISTINCT FROM $4 AND NOT replayed
             ORDER BY at DESC, id DESC LIMIT $5",
            approval.agent.as_str(), session.as_str(), approval.created_at, approval.id, EARLIER_CALLS,
        );
        let calls = latest.fetch_all(self.with_records().await?).await?.into_iter().rev().map(|row| {
            let verdict = Verdict::parse(&row.outcome).ok_or_else(|| unreadable("unknown outcome"))?;
            Ok(EarlierCall { at: row.at, name: row.name, verdict })
        });
        calls.collect()
    }

    /// A transaction for [`Engine::answer`]. Decisions wait from the answer to the commit.
    pub async fn begin(&self) -> Result<PgTransaction<'static>> {
        // Filed first, so that little is left to file under the lock.
        Ok(self.with_counts().await?.begin_with(store::BEGIN).await?)
    }

    /// Approves or denies within the caller's transaction, so that its audit entry commits with it.
    pub async fn answer(
        &self,
        transaction: &mut PgConnection,
        id: Uuid,
        answer: &Answer,
    ) -> Result<Result<Approval, Unanswerable>> {
        let position = store::lock(transaction).await?;
        let snapshot = self.node.snapshots.at(transaction, position.policy_version).await?;
        store::apply(transaction, position, self.now(), |ledger| {
            decide::answer(&snapshot.policy, id, answer, ledger)
        })
        .await
    }
}

struct Row {
    state: String,
    arguments: Option<String>,
}

impl Row {
    fn into_held_call(self, now: Time) -> Result<HeldCall> {
        let approval: Approval = serde_json::from_str(&self.state).map_err(unreadable)?;
        // An embedding program can hold arguments that do not parse back. They must not hide the rest.
        let arguments =
            self.arguments.map(|text| json::parse(text.as_bytes()).unwrap_or(Value::String(text)));
        let arguments_deleted = arguments.is_none();
        Ok(HeldCall {
            approval: approval.as_of(now),
            arguments: arguments.unwrap_or_default(),
            arguments_deleted,
        })
    }
}
