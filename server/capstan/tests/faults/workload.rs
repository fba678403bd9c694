//! What agents, approvers and an admin do, each choosing by a seed of its own.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tokio::time::sleep;

use crate::client::{Action, Client};
use crate::cluster::NODES;
use crate::history::{Counter, Outcome, Step, UNLIMITED};
use crate::setup::Request;
use crate::until;

const ACTIONS_A_ROUND: u32 = 40;
const ACTIONS_A_CHANGE: u32 = 6;
/// A `call_id` is good for two repeats.
const ATTEMPTS: usize = 3;
const SHOWN: [Counter; 5] =
    [Counter::Refunds, Counter::Searches, Counter::Payouts, Counter::Tokens, Counter::Reported];

pub struct User<'a> {
    client: &'a Client<'a>,
    random: StdRng,
}

fn round(client: &Client) -> u32 {
    client.progress() / ACTIONS_A_ROUND
}

impl<'a> User<'a> {
    pub fn new(client: &'a Client<'a>, seed: u64) -> Self {
        Self { client, random: StdRng::seed_from_u64(seed) }
    }

    /// In every third round nearly all go to one node, which then decides from memory, with no lock.
    fn node(&mut self) -> usize {
        let (round, any) = (round(self.client) as usize, self.random.random_range(0..NODES));
        if round % 3 == 1 && self.random.random_bool(0.95) { round / 3 % NODES } else { any }
    }

    /// One action of an agent's.
    pub async fn act(&mut self) {
        // Failures come back at once, and would otherwise make up most of the history.
        let is_failing =
            self.client.history.borrow().events.iter().rev().take(4).all(|event| event.outcome.is_in_doubt());
        sleep(Duration::from_millis(self.random.random_range(5..if is_failing { 600 } else { 60 }))).await;
        let (client, round, node) = (self.client, round(self.client), self.node());
        let once = [Counter::Searches, Counter::Storage(round), Counter::Gate(round), Counter::Rate];
        match self.random.random_range(0..100) {
            0..18 => self.call(Counter::Refunds).await,
            18..34 => self.call(Counter::Emails(round)).await,
            34..50 => self.reserve().await,
            50..55 => self.report().await,
            55..65 => self.held_call().await,
            65..86 => drop(client.call(node, once[self.random.random_range(0..once.len())]).await),
            86..92 => drop(client.call(node, Counter::Pausable).await),
            92..95 => drop(client.call(node, Counter::Revocable).await),
            _ => drop(client.read(node, SHOWN[self.random.random_range(0..SHOWN.len())]).await),
        }
    }

    /// Sends it again while in doubt, and sometimes as if a reply had been lost on the way.
    async fn retrying(&mut self, action: Action, step: Step, request: &Request) -> (Outcome, Value) {
        let mut last = self.client.send(self.node(), action, step, request).await;
        for _ in 1..ATTEMPTS {
            if !self.random.random_bool(if last.0.is_in_doubt() { 0.8 } else { 0.1 }) {
                break;
            }
            sleep(Duration::from_millis(20)).await;
            last = self.client.send(self.node(), action, step, request).await;
        }
        last
    }

    async fn take(&mut self, action: Action, step: Step) -> (Outcome, Value) {
        self.retrying(action, step, &self.client.setup.take(action.counter, step, action.id)).await
    }

    async fn call(&mut self, counter: Counter) {
        let action = self.client.begin(counter);
        if self.random.random_bool(0.6) || self.take(action, Step::Propose).await.0.is_acknowledged() {
            self.take(action, Step::Take(1)).await;
        }
    }

    async fn reserve(&mut self) {
        let (client, tokens) = (self.client, self.random.random_range(100..400));
        let (action, step) = (client.begin(Counter::Tokens), Step::Take(tokens));
        let request = client.setup.take(action.counter, step, action.id);
        let (outcome, decision) = client.send(self.node(), action, step, &request).await;
        if outcome == Outcome::Done && self.random.random_bool(0.8) {
            let used = self.random.random_range(tokens / 2..=tokens);
            let report = client.setup.settle(decision["id"].as_str().unwrap(), used);
            self.retrying(action, Step::Settle(used), &report).await;
        }
    }

    async fn report(&mut self) {
        let step = Step::Take(self.random.random_range(1..1000));
        self.take(self.client.begin(Counter::Reported), step).await;
    }

    /// Two collectors race for one answer, on two nodes.
    async fn held_call(&mut self) {
        let (client, step) = (self.client, Step::Take(1));
        let action = client.begin(Counter::Payouts);
        let Outcome::Held(approval) = self.take(action, step).await.0 else { return };
        let answer = if self.random.random_bool(0.85) { Step::Approve } else { Step::Deny };
        self.retrying(action, answer, &client.setup.answer(&approval, answer)).await;

        let repeat = || client.setup.take(action.counter, step, action.id);
        let (named, node) = (repeat().with("approval_id", &approval), self.node());
        let rival =
            if self.random.random_bool(0.3) { repeat() } else { repeat().with("approval_id", &approval) };
        tokio::join!(client.send(node, action, step, &named), client.send(node + 1, action, step, &rival));
    }

    /// One change of the admin's, after the agents have done a little more.
    pub async fn administer(&mut self, turn: u32, is_over: impl Fn() -> bool) {
        let (client, due) = (self.client, self.client.progress() + ACTIONS_A_CHANGE);
        until("the agents go on", async || client.progress() >= due || is_over()).await;
        let refunds =
            client.count(|event| event.counter == Counter::Refunds && event.outcome == Outcome::Done);
        let (counter, step) = match turn % 8 {
            0 | 4 => (Counter::Tokens, Step::Reset),
            // Close to the count, and sometimes beneath it.
            1 | 5 => (
                Counter::Refunds,
                Step::Save((refunds as i64 * 3 / 4 + self.random.random_range(-2..7)).max(1)),
            ),
            2 => (Counter::Pausable, Step::Save(0)),
            3 => (Counter::Pausable, Step::Save(UNLIMITED)),
            6 if turn > 8 => (Counter::Revocable, Step::Save(0)),
            _ => (Counter::Tokens, Step::Save(self.random.random_range(500..1200))),
        };
        let node = self.node();
        // A stale node is most likely to show at once.
        if client.change(node, counter, step).await == Outcome::Done && counter != Counter::Tokens {
            client.call(node + self.random.random_range(1..NODES), counter).await;
        }
    }
}

/// With the faults over, every node must decide again and show every count.
pub async fn read_everything(client: &Client<'_>) {
    for node in 0..NODES {
        until("a node decides again", async || !client.call(node, Counter::Searches).await.is_in_doubt())
            .await;
    }
    let storage = (0..=round(client)).map(Counter::Storage);
    for (place, counter) in SHOWN.into_iter().chain(storage).enumerate() {
        until("a count is shown", async || !client.read(place, counter).await.is_in_doubt()).await;
    }
    let (action, report) =
        (client.begin(Counter::Reported), client.setup.get("/api/usage?range=today&agent=reporter"));
    until("usage is shown", async || !client.send(0, action, Step::Read, &report).await.0.is_in_doubt())
        .await;
}
