//! The way in for agents.

use std::sync::Arc;
use std::time::Duration;

use capstan_rules::ledger::Ledger;
use capstan_rules::{Agent, Ask, Caller, Decision, Policy, Request, Verdict, decide};
use tokio::time::{Instant, timeout};

use crate::diagnosis::PATIENCE;
use crate::places::Claim;
use crate::snapshot::Snapshot;
use crate::tenants::announce_exceeded;
use crate::{Engine, Error, Result, Secret};

impl Engine {
    /// Who holds this runtime key. A key revoked a moment ago may still be named here; its decisions
    /// then fail with [`Error::InvalidKey`].
    pub async fn identify(&self, secret: &str) -> Result<Option<Caller>> {
        let hash = Secret::hash(secret);
        let mut snapshot = self.node.snapshots.latest();
        if snapshot.caller(&hash).is_none() {
            let fresh = self.node.snapshots.fresh_for_stranger(self.pool());
            snapshot = timeout(PATIENCE, fresh).await.unwrap_or(Err(Error::Unavailable))?;
        }
        Ok(snapshot.caller(&hash).filter(|caller| snapshot.agent_of(caller, self.now()).is_ok()).cloned())
    }

    /// Checks that a key is good at this moment, for reads that make no decision.
    pub async fn confirm(&self, caller: &Caller) -> Result<()> {
        self.fresh_snapshot().await?.agent_of(caller, self.now()).map(drop)
    }

    /// As [`Self::confirm`], for work that needs no database: in an outage a known key stays good for a while.
    pub async fn confirm_or_trust(&self, caller: &Caller) -> Result<()> {
        self.or_in_outage(self.confirm(caller).await, |known, now| {
            known.agent_of(caller, now).map(|_| Some(()))
        })
    }

    async fn fresh_snapshot(&self) -> Result<Arc<Snapshot>> {
        timeout(PATIENCE, self.node.snapshots.fresh(self.pool())).await.unwrap_or(Err(Error::Unavailable))
    }

    /// Decides a request, and answers once that is durable. A held call waits up to its
    /// `wait_seconds` for a person.
    pub async fn authorize(&self, caller: &Caller, request: Request) -> Result<Decision> {
        let request = Arc::new(request);
        let decision = self.decide(caller, request.clone()).await?;
        self.see_through(caller, request, decision).await
    }

    /// The second half of [`Self::authorize`], for a caller who has first told someone that the call is held.
    pub async fn see_through(
        &self,
        caller: &Caller,
        mut request: Arc<Request>,
        mut decision: Decision,
    ) -> Result<Decision> {
        let deadline = Instant::now() + Duration::from_secs(request.wait_seconds.try_into().unwrap_or(0));
        loop {
            let held = decision.approval.as_ref().filter(|_| decision.decision == Verdict::Ask);
            let Some(approval) = held.map(|approval| approval.id) else { return Ok(decision) };
            if !self
                .node
                .waiters
                .until_answered(Claim::new(Some(&caller.agent), request.bytes()), approval, deadline)
                .await
            {
                return Ok(decision);
            }
            // Naming the approval keeps a second waiter on the same call from starting another.
            if let Ask::Tool(call) = &mut Arc::make_mut(&mut request).ask {
                call.approval_id = Some(approval);
            }
            decision = self.decide(caller, request.clone()).await?;
        }
    }

    /// Lets one request continue a call that was allowed in `round`, and then stopped for input.
    pub async fn expect_input(&self, caller: &Caller, call: Request, state: String, round: u8) -> Result<()> {
        self.for_caller(caller, call.bytes() + state.len(), move |policy, agent, caller, ledger| {
            decide::expect_input(policy, agent, caller, &call, (&state, round), ledger)
        })
        .await
    }

    async fn decide(&self, caller: &Caller, request: Arc<Request>) -> Result<Decision> {
        let (id, asked, began) = (self.new_id(), request.clone(), Instant::now().into_std());
        let decided = self.for_caller(caller, request.bytes(), move |policy, agent, caller, ledger| {
            decide::authorize(policy, agent, caller, &asked, id, ledger)
        });
        let decision = self.or_in_outage(decided.await, |snapshot, now| {
            let agent = snapshot.agent_of(caller, now)?;
            Ok(decide::outage::authorize(&snapshot.policy, agent, caller, &request, id, now))
        });
        self.node.metrics.decided(&decision, began);
        decision.inspect(announce_exceeded)
    }

    /// Runs `rules` in the next batch, if the caller's key is still good then.
    pub(crate) async fn for_caller<T: Send + 'static>(
        &self,
        caller: &Caller,
        bytes: usize,
        rules: impl Fn(&Policy, &Agent, &Caller, &mut Ledger) -> T + Send + 'static,
    ) -> Result<T> {
        let caller = caller.clone();
        let submitted =
            self.node.queue.submit(Claim::new(Some(&caller.agent), bytes), move |snapshot, ledger| {
                Ok(rules(&snapshot.policy, snapshot.agent_of(&caller, ledger.now)?, &caller, ledger))
            });
        submitted.await
    }
}
