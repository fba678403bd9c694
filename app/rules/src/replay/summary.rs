//! A replay's outcomes, summed in bounded memory.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};
use uuid::Uuid;

use super::{Audience, Event, FEWEST_SWEPT, Outcome, Record, days_up_to};
use crate::window::Span;
use crate::{Policy, Stage, Time, credit};

const LATEST_KEPT: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Day {
    pub span: Span,
    pub ran: i64,
    pub stopped: i64,
}

/// An action counts once, with the outcome of its first checkpoint.
#[derive(Debug, Default)]
pub struct Summary {
    pub days: Vec<Day>,
    pub uncounted: i64,
    /// The last few that were stopped.
    pub latest: BTreeSet<(Time, Uuid)>,
    /// Hashes of those in which something was stopped.
    conversations: HashSet<u64>,
    /// By context: the last checkpoint of each action that has another to come.
    under_way: HashMap<i64, Vec<(Stage, Time)>>,
    sweep_at: usize,
}

impl Summary {
    /// Conversations are counted up to here.
    pub const MAX_CONVERSATIONS: usize = 100_000;

    pub fn new(policy: &Policy, now: Time) -> Self {
        let days = days_up_to(now, policy).into_iter().map(|span| Day { span, ran: 0, stopped: 0 });
        Self { days: days.collect(), ..Self::default() }
    }

    pub fn conversations(&self) -> usize {
        self.conversations.len()
    }

    fn continues_an_action(&mut self, record: &Record) -> bool {
        let Event::Call { stage, context, .. } = record.event else { return false };
        let is_near = |(_, at): &(Stage, Time)| (record.at - *at).abs() < credit::LIFETIME;
        if self.under_way.len() > self.sweep_at {
            self.under_way.retain(|_, actions| actions.iter().any(is_near));
            self.sweep_at = FEWEST_SWEPT.max(self.under_way.len() * 2);
        }
        let mut actions = self.under_way.remove(&context).unwrap_or_default();
        actions.retain(is_near);
        let earlier =
            actions.iter().position(|(passed, _)| *passed < stage).map(|place| actions.remove(place));
        if stage != Stage::Run && actions.len() < credit::MAX_CREDITS {
            actions.push((stage, record.at));
        }
        if !actions.is_empty() {
            self.under_way.insert(context, actions);
        }
        earlier.is_some()
    }
}

impl Audience for Summary {
    fn hear(&mut self, record: &Record, outcome: Outcome) {
        if self.continues_an_action(record) {
            return;
        }
        if let Some(day) = self.days.iter_mut().find(|day| record.at < day.span.end) {
            (day.ran, day.stopped) = (day.ran + outcome.ran, day.stopped + outcome.stopped);
        }
        self.uncounted += if outcome.uncounted { outcome.ran } else { 0 };
        if outcome.stopped == 0 {
            return;
        }
        self.latest.insert((record.at, record.id));
        if self.latest.len() > LATEST_KEPT {
            self.latest.pop_first();
        }
        if let Some(session) =
            record.session.as_ref().filter(|_| self.conversations() < Self::MAX_CONVERSATIONS)
        {
            let conversation = self.conversations.hasher().hash_one((&record.caller.agent, session));
            self.conversations.insert(conversation);
        }
    }
}
