//! Turns call records into rows, folding a flood of identical refusals into one.

use capstan_rules::{CallFacts, CallRecord, TenantId, Time, Verdict, window};
use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::Result;

const MAX_REMEMBERED: usize = 20_000;

/// What a node has written in the current minute.
#[derive(Default)]
pub struct CallLog {
    minute: Time,
    refusals: HashMap<CallFacts, (Time, Uuid)>,
    keys_used: HashSet<Uuid>,
    tenants_seen: HashSet<TenantId>,
}

pub struct CallRow<'a> {
    pub at: Time,
    pub id: Uuid,
    pub repeats: i32,
    pub record: &'a CallRecord,
}

impl CallLog {
    /// Makes sure that records made at `now` have a partition. Call it outside the ledger's lock.
    pub async fn prepare(&mut self, connection: &mut PgConnection, now: Time) -> Result<()> {
        let minute = window::floor(now, TimeDelta::minutes(1));
        if minute != self.minute {
            // The next one too: `now` is read again once the lock is held.
            let ensure = sqlx::query!(
                "SELECT FROM ensure_calls_partition($1) this, ensure_calls_partition($1 + interval '1 day') next",
                now
            );
            ensure.execute(connection).await?;
            *self = Self { minute, ..Self::default() };
        }
        Ok(())
    }

    pub fn rows<'a>(&mut self, records: &'a [CallRecord], now: Time) -> Vec<CallRow<'a>> {
        if self.refusals.len() > MAX_REMEMBERED {
            self.refusals.clear();
        }
        let mut rows = Vec::with_capacity(records.len());
        let mut folded = HashMap::default();
        for record in records {
            if record.facts.verdict == Verdict::Allow {
                rows.push(CallRow { at: now, id: record.id, repeats: 1, record });
            } else {
                let (at, id) = *self.refusals.entry(record.facts.clone()).or_insert((now, record.id));
                folded.entry(id).or_insert(CallRow { at, id, repeats: 0, record }).repeats += 1;
            }
        }
        rows.extend(folded.into_values());
        rows
    }

    /// The keys whose last use has not been written this minute.
    pub fn keys_to_stamp(&self, records: &[CallRecord]) -> Vec<Uuid> {
        records.iter().map(|record| record.facts.key_id).filter(|key| !self.keys_used.contains(key)).collect()
    }

    pub fn tenants_to_stamp<'a>(&self, seen: &'a HashSet<TenantId>) -> Vec<&'a TenantId> {
        seen.iter().filter(|tenant| !self.tenants_seen.contains(tenant)).collect()
    }

    pub fn stamped(&mut self, keys: Vec<Uuid>, tenants: Vec<&TenantId>) {
        self.keys_used.extend(keys);
        if self.tenants_seen.len() < MAX_REMEMBERED {
            self.tenants_seen.extend(tenants.into_iter().cloned());
        }
    }
}
