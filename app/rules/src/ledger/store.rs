//! What passes between the rules and a store: facts in, and needs or effects out.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use uuid::Uuid;

use super::{Cell, Key};
use crate::creation::Allowances;
use crate::tally::{Tally, TallyQuery, UsageItem};
use crate::{Approval, CallRecord, Notice, TenantId, Time, Usage, UsageRecord};

/// What a store has fetched. `None` records that there is no such thing.
#[derive(Debug, Default)]
pub struct Facts {
    pub cells: HashMap<Key, Option<Cell>>,
    pub approvals: HashMap<Uuid, Option<Approval>>,
    pub tallies: HashMap<TallyQuery, Vec<(String, i64)>>,
    pub usage: HashMap<TallyQuery, Vec<(UsageItem, Usage)>>,
    /// For a key, the cell that comes next in its series.
    pub successors: HashMap<Key, Option<Cell>>,
    /// There are no cells to fetch: one that is not here does not exist.
    pub complete: bool,
    /// Not fetched, but kept by whoever runs the rules. With none, a key may create without bound.
    pub allowances: Option<Allowances>,
}

impl Facts {
    /// For when they cannot be brought up to date.
    pub fn forget(&mut self) {
        *self = Self { allowances: self.allowances.take(), ..Self::default() };
    }

    /// Brings these facts up to date with effects that the store has committed.
    pub fn absorb(&mut self, effects: Effects) {
        self.cells.extend(effects.cells.into_iter().map(|(key, (cell, _))| (key, Some(cell))));
        if let Some(allowances) = &mut self.allowances {
            allowances.extend(effects.allowances);
        }
        self.keep_only_cells();
    }

    /// For when the cells are brought up to date. The rest is fetched again.
    pub fn keep_only_cells(&mut self) {
        self.approvals.clear();
        self.tallies.clear();
        self.usage.clear();
        self.successors.clear();
    }
}

#[derive(Debug, Default)]
pub struct Needs {
    pub cells: HashSet<Key>,
    pub approvals: HashSet<Uuid>,
    pub tallies: HashSet<TallyQuery>,
    pub usage: HashSet<TallyQuery>,
    pub successors: HashSet<Key>,
}

impl Needs {
    pub(super) fn is_empty(&self) -> bool {
        let Self { cells, approvals, tallies, usage, successors } = self;
        cells.len() + approvals.len() + tallies.len() + usage.len() + successors.len() == 0
    }
}

/// Each with the time after which it may be swept away.
pub type Cells = HashMap<Key, (Cell, Time)>;

/// What a store must write, all or nothing.
#[derive(Debug, Default)]
pub struct Effects {
    pub cells: Cells,
    pub approvals: HashMap<Uuid, Approval>,
    /// For the approvals that are new, the call's arguments as JSON.
    pub held_arguments: HashMap<Uuid, Arc<str>>,
    /// Amounts to add.
    pub tallies: HashMap<Tally, i64>,
    pub usage_tallies: HashMap<Tally<UsageItem>, Usage>,
    pub calls: Vec<CallRecord>,
    pub usage_records: Vec<UsageRecord>,
    pub tenants_seen: HashSet<TenantId>,
    pub notices: Vec<Notice>,
    /// Those that were drawn on. They are not stored.
    pub allowances: Allowances,
}
