//! A store for the rules that keeps everything in memory.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use foldhash::HashMap;
use uuid::Uuid;

use crate::ledger::{Cell, Facts, Key, Ledger};
use crate::meter::{self, Busiest};
use crate::tally::{Tally, TallyQuery, UsageItem};
use crate::{Agent, Allowances, Approval, Listeners, Meter, Notice, Policy, Time, Usage};

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub listeners: Listeners,
    /// Those given so far, oldest first.
    pub notices: Vec<Notice>,
    /// With none, a key may create without bound.
    pub allowances: Option<Allowances>,
    cells: BTreeMap<Key, (Cell, Time)>,
    approvals: HashMap<Uuid, Approval>,
    tallies: HashMap<Tally, i64>,
    usage: HashMap<Tally<UsageItem>, Usage>,
}

impl Memory {
    /// Runs `rules` at `now`, and keeps their effects.
    pub fn run<T>(&mut self, now: Time, mut rules: impl FnMut(&mut Ledger) -> T) -> T {
        let mut facts = Facts { allowances: self.allowances.take(), ..Facts::default() };
        let (result, effects) = loop {
            let needs = match Ledger::run(&facts, now, |ledger| {
                ledger.listeners = self.listeners;
                rules(ledger)
            }) {
                Ok(done) => break done,
                Err(needs) => *needs,
            };
            for key in needs.cells {
                let kept = self.cells.get(&key).filter(|(_, keep_until)| now < *keep_until);
                facts.cells.insert(key, kept.map(|(cell, _)| cell.clone()));
            }
            facts
                .approvals
                .extend(needs.approvals.into_iter().map(|id| (id, self.approvals.get(&id).cloned())));
            facts.tallies.extend(needs.tallies.into_iter().map(|query| answer(&self.tallies, query)));
            facts.usage.extend(needs.usage.into_iter().map(|query| answer(&self.usage, query)));
            for key in needs.successors {
                let next = self
                    .cells
                    .range((Excluded(&key), Unbounded))
                    .next()
                    .filter(|(next, _)| next.series == key.series);
                facts.successors.insert(key, next.map(|(_, (cell, _))| cell.clone()));
            }
        };
        self.allowances = facts.allowances;
        if let Some(allowances) = &mut self.allowances {
            allowances.extend(effects.allowances);
        }
        self.cells.extend(effects.cells);
        self.approvals.extend(effects.approvals);
        self.notices.extend(effects.notices);
        for (tally, amount) in effects.tallies {
            let total = self.tallies.entry(tally).or_default();
            *total = total.saturating_add(amount);
        }
        for (tally, usage) in effects.usage_tallies {
            let total = self.usage.entry(tally).or_default();
            *total = total.plus(usage);
        }
        result
    }

    pub fn approval(&self, id: Uuid, now: Time) -> Option<Approval> {
        self.approvals.get(&id).map(|approval| approval.clone().as_of(now))
    }

    /// Every limit that applies to an agent, with its count.
    pub fn meters(&mut self, policy: &Policy, agent: &Agent, now: Time) -> Vec<Meter> {
        let mut meters = self.run(now, |ledger| meter::of_agent(policy, agent, ledger));
        if let Some(busiest) = Busiest::new(policy, agent, now) {
            let series = Busiest::series(&agent.id);
            for (key, (cell, _)) in self.cells.iter().filter(|(key, _)| key.series == series) {
                busiest.offer(&key.subject, cell, &mut meters);
            }
        }
        meters
    }
}

fn answer<Item: Clone, Sum: Copy>(
    tallies: &HashMap<Tally<Item>, Sum>,
    query: TallyQuery,
) -> (TallyQuery, Vec<(Item, Sum)>) {
    let included = tallies.iter().filter(|(tally, _)| query.includes(tally));
    let items = included.map(|(tally, sum)| (tally.item.clone(), *sum)).collect();
    (query, items)
}
