//! The way in for agents.

use std::sync::Arc;
use std::time::Duration;

use capstan_rules::{Ask, Caller, Decision, Request, Verdict, decide};
use tokio::time::{Instant, timeout};
use uuid::Uuid;

use crate::writer::PATIENCE;
use crate::{Engine, Error, Result, Secret};

impl Engine {
    /// Who holds this runtime key. A key revoked a moment ago may still be named here; its decisions
    /// then fail with [`Error::InvalidKey`].
    pub async fn identify(&self, secret: &str) -> Result<Option<Caller>> {
        let hash = Secret::hash(secret);
        let mut snapshot = self.node.snapshots.latest();
        if snapshot.caller(&hash).is_none() {
            let fresh = timeout(PATIENCE, self.node.snapshots.fresh(self.pool()));
            snapshot = fresh.await.unwrap_or(Err(Error::Unavailable))?;
        }
        Ok(snapshot.caller(&hash).filter(|caller| snapshot.agent_of(caller, self.now()).is_ok()).cloned())
    }

    /// Checks that a key is good at this moment, for reads that make no decision.
    pub async fn confirm(&self, caller: &Caller) -> Result<()> {
        self.node.snapshots.fresh(self.pool()).await?.agent_of(caller, self.now()).map(drop)
    }

    /// Decides a request, and answers once that is durable. A held call waits up to its
    /// `wait_seconds` for a person.
    pub async fn authorize(&self, caller: &Caller, request: Request) -> Result<Decision> {
        let deadline = Instant::now() + Duration::from_secs(request.wait_seconds.try_into().unwrap_or(0));
        let mut request = Arc::new(request);
        loop {
            let decision = self.decide(caller, request.clone()).await?;
            let held = decision.approval.as_ref().filter(|_| decision.decision == Verdict::Ask);
            let Some(approval) = held.map(|approval| approval.id) else { return Ok(decision) };
            if !self.node.waiters.until_answered(approval, deadline).await {
                return Ok(decision);
            }
            // Naming the approval keeps a second waiter on the same call from starting another.
            if let Ask::Tool(call) = &mut Arc::make_mut(&mut request).ask {
                call.approval_id = Some(approval);
            }
        }
    }

    async fn decide(&self, caller: &Caller, request: Arc<Request>) -> Result<Decision> {
        let id = Uuid::now_v7();
        let submitted = self.node.queue.submit(caller, move |policy, agent, caller, ledger| {
            decide::authorize(policy, agent, caller, &request, id, ledger)
        });
        submitted.await
    }
}
