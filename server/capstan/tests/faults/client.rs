//! Sends requests, and writes each into the history with what came of it.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::cluster::{Cluster, NODES};
use crate::history::{Counter, Event, History, Outcome, Step};
use crate::setup::{Request, Setup, meter};

pub struct Client<'a> {
    pub cluster: &'a Cluster,
    pub setup: Setup,
    pub history: RefCell<History>,
    started: Instant,
    actions: Cell<u32>,
}

/// One call, or one change, through all its requests.
#[derive(Clone, Copy)]
pub struct Action {
    pub id: u32,
    pub counter: Counter,
}

impl<'a> Client<'a> {
    pub async fn new(cluster: &'a Cluster, quotas_fail_open: bool) -> Self {
        let setup = Setup::save(cluster, quotas_fail_open).await;
        let history = RefCell::new(History { quotas_fail_open, ..History::default() });
        let client = Self { cluster, setup, history, started: Instant::now(), actions: Cell::new(0) };
        // In an outage a node knows only the keys and limits that it has seen.
        for node in 0..NODES {
            client.read(node, Counter::Refunds).await;
        }
        client
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn count(&self, matches: impl Fn(&Event) -> bool) -> usize {
        self.history.borrow().count(matches)
    }

    /// How many actions have begun.
    pub fn progress(&self) -> u32 {
        self.actions.get()
    }

    pub fn begin(&self, counter: Counter) -> Action {
        Action { id: self.actions.replace(self.progress() + 1), counter }
    }

    /// To this node, or if it is dead to the next. Gives the reply's body too.
    pub async fn send(&self, node: usize, action: Action, step: Step, request: &Request) -> (Outcome, Value) {
        let mut nodes = (node..node + NODES).map(|node| node % NODES);
        let (node, url) = nodes.find_map(|node| Some((node, self.cluster.nodes[node].url()?))).unwrap();
        let (began, Action { id, counter }) = (self.now(), action);
        let (outcome, body) = match request.send(self.cluster, &url).await {
            Ok((status, body)) => (outcome(counter, step, status, &body), body),
            Err(error) if error.is_timeout() => (Outcome::Unexpected("it hung".into()), Value::Null),
            Err(_) => (Outcome::Unanswered, Value::Null),
        };
        let event =
            Event { action: id, counter, step, outcome: outcome.clone(), node, began, ended: self.now() };
        self.history.borrow_mut().events.push(event);
        (outcome, body)
    }

    /// One request that takes 1.
    pub async fn call(&self, node: usize, counter: Counter) -> Outcome {
        let (action, step) = (self.begin(counter), Step::Take(1));
        self.send(node, action, step, &self.setup.take(counter, step, action.id)).await.0
    }

    pub async fn change(&self, node: usize, counter: Counter, step: Step) -> Outcome {
        self.send(node, self.begin(counter), step, &self.setup.change(counter, step)).await.0
    }

    pub async fn read(&self, node: usize, counter: Counter) -> Outcome {
        self.send(node, self.begin(counter), Step::Read, &self.setup.read(counter)).await.0
    }
}

fn outcome(counter: Counter, step: Step, status: u16, body: &Value) -> Outcome {
    let unexpected = || Outcome::Unexpected(format!("{status} {body}"));
    let approval = body["approval"]["id"].as_str().map(str::to_owned);
    let refusal = match counter {
        Counter::Tokens => (429, "BUDGET_EXCEEDED"),
        Counter::Storage(_) => (429, "TENANT_QUOTA_EXCEEDED"),
        Counter::Rate => (429, "AGENT_RATE_LIMIT"),
        Counter::Pausable => (403, "AGENT_PAUSED"),
        Counter::Revocable => (401, "UNAUTHENTICATED"),
        _ => (403, "CALL_CAP_EXCEEDED"),
    };
    match (status, body["code"].as_str().unwrap_or_default()) {
        (503, "STORE_UNAVAILABLE") => Outcome::Unavailable,
        (503, "OVERLOADED") => Outcome::Unanswered,
        _ if body["degraded"] == true => {
            Outcome::Degraded { allowed: status == 200 && body["port"] != "deny" }
        }
        (200, _) if step == Step::Read => {
            meter(counter, body).map_or_else(unexpected, |(used, limit)| Outcome::Seen { used, limit })
        }
        (200, _) if body["port"] == "deny" => Outcome::Refused,
        (200, _) if body["replayed"] == true || body["duplicate"] == true => Outcome::Repeated,
        (200..=204, _) => approval.map_or(Outcome::Done, Outcome::Released),
        (409, "ALREADY_DECIDED") => Outcome::Repeated,
        (403, "CALL_CAP_ASK") => approval.map_or_else(unexpected, Outcome::Held),
        (403, "APPROVAL_USED") => Outcome::ApprovalUsed,
        (403, "APPROVAL_DENIED") => Outcome::ApprovalDenied,
        reply if reply == refusal && counter != Counter::Payouts => Outcome::Refused,
        _ => unexpected(),
    }
}
