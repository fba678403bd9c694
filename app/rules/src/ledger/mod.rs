//! The state that rules read and change.
//!
//! Rules run over the [`Facts`] at hand. What they ask for and do not find is noted as [`Needs`], and
//! the run is void: the store fetches those and runs them again. So the list of what a request
//! touches is never written apart from the rule that touches it, and the two cannot disagree.

mod cell;
mod store;

use std::cell::RefCell;
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use uuid::Uuid;

pub(crate) use self::cell::CellValue;
pub use self::cell::{Cell, Key};
pub use self::store::{Cells, Effects, Facts, Needs};
use crate::creation::Novelty;
use crate::tally::{Tally, TallyQuery, UsageItem};
use crate::{Approval, CallRecord, Charge, Listeners, Notice, TenantId, Time, Usage, UsageRecord, window};

/// One run of the rules at one moment. Each request sees the effects of those before it.
pub struct Ledger<'a> {
    pub now: Time,
    /// Nobody, unless the store says otherwise before it runs the rules.
    pub listeners: Listeners,
    facts: &'a Facts,
    needs: RefCell<Needs>,
    effects: Effects,
}

impl<'a> Ledger<'a> {
    /// Runs `rules`, and gives their result and effects, or else what must be fetched first.
    pub fn run<T>(
        facts: &'a Facts,
        now: Time,
        rules: impl FnOnce(&mut Self) -> T,
    ) -> Result<(T, Effects), Box<Needs>> {
        let mut ledger = Self::resume(facts, now, Cells::default());
        let result = rules(&mut ledger);
        let needs = ledger.needs.into_inner();
        if needs.is_empty() { Ok((result, ledger.effects)) } else { Err(Box::new(needs)) }
    }

    /// Goes on from the cells that earlier runs left.
    pub(crate) fn resume(facts: &'a Facts, now: Time, cells: Cells) -> Self {
        let effects = Effects { cells, ..Effects::default() };
        Self { now, listeners: Listeners::default(), facts, needs: RefCell::default(), effects }
    }

    pub(crate) fn into_cells(self) -> Cells {
        self.effects.cells
    }

    /// For runs that nobody will store.
    pub(crate) fn drop_records(&mut self) {
        self.effects.calls.clear();
        self.effects.usage_records.clear();
    }

    pub(crate) fn get<T: CellValue>(&self, key: &Key) -> Option<&T> {
        if let Some((cell, _)) = self.effects.cells.get(key) {
            return T::within(cell);
        }
        let fact = self.facts.cells.get(key);
        if fact.is_none() && !self.facts.complete {
            self.needs.borrow_mut().cells.insert(key.clone());
        }
        T::within(fact?.as_ref()?)
    }

    /// The cell that comes next after `key` in its series, where cells are only ever added at the end.
    pub(crate) fn first_after<T: CellValue>(&self, key: Key) -> Option<&T> {
        let Some(stored) = self.facts.successors.get(&key) else {
            self.needs.borrow_mut().successors.insert(key);
            return None;
        };
        let fresh = || {
            let later =
                self.effects.cells.iter().filter(|(other, _)| other.series == key.series && **other > key);
            later.min_by_key(|(other, _)| *other).map(|(_, (cell, _))| cell)
        };
        T::within(stored.as_ref().or_else(fresh)?)
    }

    /// False while the cell has yet to be fetched, when its absence says nothing.
    pub(crate) fn knows(&self, key: &Key) -> bool {
        self.facts.complete || self.facts.cells.contains_key(key)
    }

    pub(crate) fn put(&mut self, key: Key, value: impl CellValue, needed_until: Time) {
        self.effects.cells.insert(key, (value.into_cell(), keep_until(needed_until)));
    }

    pub(crate) fn has_allowances(&self) -> bool {
        self.facts.allowances.is_some()
    }

    /// When an allowance will be whole again, which is now at the earliest.
    pub(crate) fn whole_at(&self, whose: (Uuid, Novelty)) -> Option<Time> {
        let kept = self.facts.allowances.as_ref()?;
        let whole_at = self.effects.allowances.get(&whose).or_else(|| kept.get(&whose));
        Some(whole_at.map_or(self.now, |whole_at| self.now.max(*whole_at)))
    }

    pub(crate) fn draw(&mut self, whose: (Uuid, Novelty), whole_at: Time) {
        self.effects.allowances.insert(whose, whole_at);
    }

    /// For what each request can leave behind and none needs for long. It is kept to the hour, not the day.
    pub(crate) fn put_briefly(&mut self, key: Key, value: impl CellValue, needed_until: Time) {
        let hour = TimeDelta::hours(1);
        self.effects.cells.insert(key, (value.into_cell(), window::floor(needed_until, hour) + hour));
    }

    pub(crate) fn approval(&self, id: Uuid) -> Option<Approval> {
        if let Some(approval) = self.effects.approvals.get(&id) {
            return Some(approval.clone());
        }
        let fact = self.facts.approvals.get(&id);
        if fact.is_none() {
            self.needs.borrow_mut().approvals.insert(id);
        }
        Some(fact?.clone()?.as_of(self.now))
    }

    pub(crate) fn put_approval(&mut self, approval: Approval, arguments: Option<Arc<str>>) {
        self.effects.held_arguments.extend(arguments.map(|arguments| (approval.id, arguments)));
        self.effects.approvals.insert(approval.id, approval);
    }

    /// The sum of the tallied items that `counts` picks.
    pub(crate) fn tallied(&self, query: TallyQuery, counts: impl Fn(&str) -> bool) -> i64 {
        let Some(stored) = self.facts.tallies.get(&query) else {
            self.needs.borrow_mut().tallies.insert(query);
            return 0;
        };
        let stored = stored.iter().map(|(item, amount)| (item, amount));
        let fresh = self.effects.tallies.iter().filter(|(tally, _)| query.includes(tally));
        let all = stored.chain(fresh.map(|(tally, amount)| (&tally.item, amount)));
        all.filter(|(item, _)| counts(item)).fold(0, |sum, (_, amount)| sum.saturating_add(*amount))
    }

    /// An account's tallied usage, by model and era.
    pub(crate) fn usage(&self, query: TallyQuery) -> HashMap<UsageItem, Usage> {
        let mut sums = HashMap::<_, Usage>::default();
        let Some(stored) = self.facts.usage.get(&query) else {
            self.needs.borrow_mut().usage.insert(query);
            return sums;
        };
        let fresh = self.effects.usage_tallies.iter().filter(|(tally, _)| query.includes(tally));
        for (item, usage) in stored
            .iter()
            .map(|(item, usage)| (item, usage))
            .chain(fresh.map(|(tally, usage)| (&tally.item, usage)))
        {
            let sum = sums.entry(item.clone()).or_default();
            *sum = sum.plus(*usage);
        }
        sums
    }

    pub(crate) fn tally_usage(&mut self, tally: Tally<UsageItem>, usage: Usage) {
        let sum = self.effects.usage_tallies.entry(tally).or_default();
        *sum = sum.plus(usage);
    }

    /// Enters usage in the books, and in the tallies of all its accounts. Read their counts first: one
    /// seeded afterward would hold this usage already.
    pub(crate) fn book(&mut self, charge: &Charge, usage: Usage, estimated: bool) {
        if usage == Usage::default() {
            return;
        }
        for account in charge.accounts() {
            self.tally_usage(
                Tally::new(account.name(), charge.at, (charge.model.to_string(), charge.era)),
                usage,
            );
        }
        let (charge, place) = (charge.clone(), self.place());
        self.effects.usage_records.push(UsageRecord { charge, usage, estimated, reserves: false, place });
    }

    /// Books a request's estimate, which is at least its one query.
    pub(crate) fn reserve(&mut self, charge: &Charge, estimate: Usage) {
        self.book(charge, estimate, true);
        if let Some(line) = self.effects.usage_records.last_mut() {
            line.reserves = true;
        }
    }

    /// How many records this run has made. They share its time, so this is what orders them.
    fn place(&self) -> i64 {
        (self.effects.calls.len() + self.effects.usage_records.len()) as i64
    }

    pub(crate) fn saw_tenant(&mut self, tenant: &TenantId) {
        self.effects.tenants_seen.insert(tenant.clone());
    }

    pub(crate) fn announce(&mut self, notice: Notice) {
        self.effects.notices.push(notice);
    }

    pub(crate) fn record(&mut self, call: CallRecord) {
        self.effects.calls.push(CallRecord { place: self.place(), ..call });
    }

    pub(crate) fn tally(&mut self, scope: String, item: String, amount: i64) {
        let total = self.effects.tallies.entry(Tally::new(scope, self.now, item)).or_default();
        *total = total.saturating_add(amount);
    }
}

/// Rounded up to a day, so that a busy cell keeps its place in a store's index.
pub(crate) fn keep_until(needed_until: Time) -> Time {
    window::floor(needed_until, TimeDelta::days(1)) + TimeDelta::days(1)
}
