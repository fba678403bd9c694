//! What the clients asked and were told, on the test's own clock.

use std::time::Duration;

/// Something that a limit counts. Those with a number start afresh in each round of the workload, so
/// that limits are met again and again while the faults go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    /// An hourly cap that an admin keeps resizing.
    Refunds,
    /// A cap for each conversation.
    Emails(u32),
    /// An hourly cap that fails open.
    Searches,
    /// Calls that each need an approval.
    Payouts,
    /// A budget that is reserved, settled and reset.
    Tokens,
    /// Usage that was never reserved.
    Reported,
    /// A tenant's quota.
    Storage(u32),
    /// A `ratelimit` gate's key.
    Gate(u32),
    /// Requests a minute.
    Rate,
    /// The calls of an agent that is paused and resumed. A pause is a limit of 0.
    Pausable,
    /// The calls of a key that is revoked, which is a limit of 0 too.
    Revocable,
}

pub const UNLIMITED: i64 = i64::MAX / 2;

impl Counter {
    /// Until a save changes it.
    pub fn first_limit(self) -> i64 {
        match self {
            Self::Refunds => 5,
            Self::Emails(_) | Self::Storage(_) => 3,
            Self::Gate(_) => 2,
            Self::Searches | Self::Rate => 10,
            Self::Tokens => 1000,
            Self::Payouts | Self::Reported | Self::Pausable | Self::Revocable => UNLIMITED,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A tool call as a model suggests it. Its run follows, and the two count once.
    Propose,
    /// A call, a reservation, or a report of unreserved usage.
    Take(i64),
    /// Reports what a reservation really used, which is never more.
    Settle(i64),
    Approve,
    Deny,
    Save(i64),
    Reset,
    Read,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Allowed, recorded or saved.
    Done,
    /// Done by an earlier attempt, and known to be.
    Repeated,
    /// By the counter's limit.
    Refused,
    Held(String),
    Released(String),
    ApprovalUsed,
    ApprovalDenied,
    Seen {
        used: i64,
        limit: Option<i64>,
    },
    /// Answered without the database.
    Degraded {
        allowed: bool,
    },
    /// 503 `STORE_UNAVAILABLE`.
    Unavailable,
    /// 503 `OVERLOADED`, or the connection broke.
    Unanswered,
    /// A reply that is never right, or a hang.
    Unexpected(String),
}

impl Outcome {
    pub fn is_acknowledged(&self) -> bool {
        matches!(self, Self::Done | Self::Repeated | Self::Released(_))
    }

    /// Whether it may or may not have been committed.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self, Self::Degraded { .. } | Self::Unavailable | Self::Unanswered | Self::Unexpected(_))
    }
}

/// One request. Those of one `action` are about one call, and together take from a count at most once.
#[derive(Clone, Debug)]
pub struct Event {
    pub action: u32,
    pub counter: Counter,
    pub step: Step,
    pub outcome: Outcome,
    pub node: usize,
    pub began: Duration,
    pub ended: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// In the order that they ended.
    pub events: Vec<Event>,
    /// From when Postgres had ended to when it was started again.
    pub outages: Vec<(Duration, Duration)>,
    pub quotas_fail_open: bool,
}

impl History {
    pub fn count(&self, matches: impl Fn(&Event) -> bool) -> usize {
        self.events.iter().filter(|event| matches(event)).count()
    }
}
