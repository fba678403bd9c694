//! What a node counts about its own work. No label comes from a request.

use std::time::{Duration, Instant};

use capstan_rules::{Code, Decision, Verdict};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::time::timeout;

use crate::{Engine, Error, Result};

const SECONDS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0];
/// A scrape must end well within its timeout when the database is gone.
const STORE_ANSWERS_WITHIN: Duration = Duration::from_secs(1);

type Counters<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

/// Each counter is taken from its family once, so that a request looks nothing up, and every series starts at 0.
pub(crate) struct Metrics {
    decisions: Counters<2>,
    allowed: Counter,
    /// In the order of [`Code::ALL`].
    refused: Vec<Counter>,
    undecided: Counters<1>,
    invalid_key: Counter,
    overloaded: Counter,
    store_failed: Counter,
    degraded: Counter,
    observed: Counter,
    decision_seconds: Histogram,
    batch_size: Histogram,
    commit_seconds: Histogram,
    failed_batches: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let (decisions, undecided) = (Counters::<2>::default(), Counters::<1>::default());
        let decided = |verdict: Verdict, code: &'static str| {
            decisions.get_or_create_owned(&[("verdict", verdict.as_str()), ("code", code)])
        };
        let failed = |reason: &'static str| undecided.get_or_create_owned(&[("reason", reason)]);
        Self {
            allowed: decided(Verdict::Allow, "none"),
            refused: Code::ALL.iter().map(|code| decided(code.verdict(), code.as_str())).collect(),
            invalid_key: failed("invalid_key"),
            overloaded: failed("overloaded"),
            store_failed: failed("store"),
            decisions,
            undecided,
            degraded: Counter::default(),
            observed: Counter::default(),
            decision_seconds: Histogram::new(SECONDS),
            batch_size: Histogram::new(exponential_buckets(1.0, 2.0, 10)),
            commit_seconds: Histogram::new(SECONDS),
            failed_batches: Counter::default(),
        }
    }
}

impl Metrics {
    pub fn decided(&self, outcome: &Result<Decision>, began: Instant) {
        self.decision_seconds.observe(began.elapsed().as_secs_f64());
        let counter = match outcome {
            Ok(decision) => decision.code.map_or(Some(&self.allowed), |code| self.refused.get(code as usize)),
            Err(Error::InvalidKey) => Some(&self.invalid_key),
            Err(Error::Overloaded) => Some(&self.overloaded),
            Err(Error::Unavailable | Error::Store(_)) => Some(&self.store_failed),
        };
        let noted =
            |is_so: fn(&Decision) -> bool, counter| outcome.as_ref().is_ok_and(is_so).then_some(counter);
        let degraded = noted(|decision| decision.degraded, &self.degraded);
        let observed = noted(|decision| !decision.observed.is_empty(), &self.observed);
        for counter in [counter, degraded, observed].into_iter().flatten() {
            counter.inc();
        }
    }

    pub fn batch_ended(&self, size: usize, committed: &Result<()>, began: Instant) {
        if committed.is_ok() {
            self.batch_size.observe(size as f64);
            self.commit_seconds.observe(began.elapsed().as_secs_f64());
        } else {
            self.failed_batches.inc();
        }
    }

    fn register(&self, registry: &mut Registry) {
        registry.register("decisions", "Decisions, by verdict and refusal code", self.decisions.clone());
        registry.register("undecided", "Requests that got no decision, by reason", self.undecided.clone());
        for (name, help, counter) in [
            ("degraded_decisions", "Decisions made without the database", &self.degraded),
            ("observed_decisions", "Requests that an observing limit would have refused", &self.observed),
            ("failed_batches", "Batches that were not known to commit", &self.failed_batches),
        ] {
            registry.register(name, help, counter.clone());
        }
        for (name, help, histogram) in [
            ("decision_duration_seconds", "From joining the queue to the answer", &self.decision_seconds),
            ("batch_size", "Requests in each committed batch", &self.batch_size),
            ("commit_duration_seconds", "Deciding and committing one batch", &self.commit_seconds),
        ] {
            registry.register(name, help, histogram.clone());
        }
    }
}

impl Engine {
    /// Adds this node's metrics. Its gauges are read now, so make a registry for each scrape.
    pub async fn register_metrics(&self, registry: &mut Registry) {
        let pending = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM approvals WHERE status = 'pending' AND expires_at > $1"#,
            self.now()
        );
        let pending = timeout(STORE_ANSWERS_WITHIN, pending.fetch_one(self.pool())).await;
        let pending = pending.ok().and_then(|answered| answered.ok());

        self.node.metrics.register(registry);
        for (name, help, value) in [
            ("queue_depth", "Requests waiting for a batch", self.node.queue.depth().try_into().ok()),
            ("waiters", "Callers waiting for a person or a gate", self.node.waiters.count().try_into().ok()),
            ("store_up", "Whether the database answered this scrape", Some(i64::from(pending.is_some()))),
            ("pending_approvals", "Held calls waiting for a person, on all nodes", pending),
        ] {
            if let Some(value) = value {
                registry.register(name, help, ConstGauge::<i64>::new(value));
            }
        }
    }
}
