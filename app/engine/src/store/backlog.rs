//! Reading the backlog: into a node's memory, or to file it in the tables.

use capstan_rules::ledger::{Cell, Facts, Key};
use capstan_rules::tally::{Tally, UsageItem};
use capstan_rules::{Time, Usage};
use foldhash::HashMap;
use futures::TryStreamExt;
use serde_json::value::RawValue;
use sqlx::PgConnection;

use super::changes::{self, CellChange, Changes, TallyChange, UsageChange};
use super::{Position, column};
use crate::Result;
use crate::error::unreadable;

/// As stored. Each step commits, so a backlog of any length gets shorter.
const BYTES_PER_STEP: i64 = 512 << 10;

/// Brings facts that were true at the turn `known` up to the present, which it returns.
pub async fn follow(
    connection: &mut PgConnection,
    known: Option<i64>,
    facts: &mut Facts,
) -> Result<Position> {
    // Facts are of no use if what came after them has been filed, or if a restore has taken the turn back.
    let mut rows = sqlx::query!(
        r#"SELECT ledger.turn, policy_version, holds AS "holds!", changes AS "changes?"
           FROM ledger CROSS JOIN filing
           CROSS JOIN LATERAL (SELECT coalesce($1 BETWEEN filed AND ledger.turn, false) AS holds) known
           LEFT JOIN backlog ON backlog.turn > CASE WHEN holds THEN $1 ELSE filed END
           ORDER BY backlog.turn"#,
        known,
    )
    .fetch(connection);
    let mut position = None;
    while let Some(row) = rows.try_next().await? {
        if position.replace(Position { turn: row.turn, policy_version: row.policy_version }).is_none() {
            if row.holds { facts.keep_only_cells() } else { facts.forget() }
        }
        let Some(packed) = row.changes else { continue };
        let json = changes::unpack(&packed)?;
        let Changes::<Cell> { cells, .. } = serde_json::from_str(&json).map_err(unreadable)?;
        facts.cells.extend(cells.into_iter().map(|CellChange(series, subject, cell, _)| {
            (Key { series: series.into(), subject: subject.into() }, Some(cell))
        }));
    }
    Ok(position.ok_or(sqlx::Error::RowNotFound)?)
}

/// Makes the tables hold all that was committed before this call. It takes no lock between its statements,
/// so a node that freezes here holds nobody up.
pub async fn file(connection: &mut PgConnection) -> Result<()> {
    let mut needed = None;
    loop {
        let Some(merged) = Merged::read(connection).await? else { return Ok(()) };
        let needed = *needed.get_or_insert(merged.latest);
        // Another node may file at the same time.
        if merged.after >= needed || merged.write(connection).await? && merged.through >= needed {
            return Ok(());
        }
    }
}

/// The changes of the turns past `after`, up to `through`.
#[derive(Default)]
struct Merged {
    after: i64,
    through: i64,
    /// The last turn in the whole backlog.
    latest: i64,
    cells: HashMap<Key, (String, Time)>,
    tallies: HashMap<Tally, i64>,
    usage: HashMap<Tally<UsageItem>, Usage>,
}

impl Merged {
    async fn read(connection: &mut PgConnection) -> Result<Option<Self>> {
        let mut rows = sqlx::query!(
            r#"SELECT (SELECT filed FROM filing) AS "filed!", latest AS "latest!", turn, changes
               FROM (SELECT *, max(turn) OVER () AS latest, sum(octet_length(changes)) OVER (ORDER BY turn) AS so_far
                     FROM backlog WHERE turn > (SELECT filed FROM filing)) waiting
               WHERE so_far - octet_length(changes) < $1 ORDER BY turn DESC"#,
            BYTES_PER_STEP,
        )
        .fetch(connection);
        let mut merged = None;
        while let Some(row) = rows.try_next().await? {
            let json = changes::unpack(&row.changes)?;
            merged
                .get_or_insert_with(|| Self {
                    after: row.filed,
                    through: row.turn,
                    latest: row.latest,
                    ..Self::default()
                })
                .add_earlier(serde_json::from_str(&json).map_err(unreadable)?);
        }
        Ok(merged)
    }

    fn add_earlier(&mut self, changes: Changes<&RawValue>) {
        let time = |seconds| Time::from_timestamp(seconds, 0).unwrap_or_default();
        for CellChange(series, subject, contents, keep_until) in changes.cells {
            let key = Key { series: series.into(), subject: subject.into() };
            self.cells.entry(key).or_insert_with(|| (contents.get().into(), time(keep_until)));
        }
        for TallyChange(scope, slot, item, amount) in changes.tallies {
            let tally = Tally { scope: scope.into(), slot: time(slot), item: item.into() };
            let sum = self.tallies.entry(tally).or_default();
            *sum = sum.saturating_add(amount);
        }
        for UsageChange(account, slot, model, era, usage) in changes.usage {
            let tally = Tally { scope: account.into(), slot: time(slot), item: (model.into(), era) };
            let sum = self.usage.entry(tally).or_default();
            *sum = sum.plus(usage);
        }
    }

    /// False if someone else has filed since these were read.
    async fn write(&self, connection: &mut PgConnection) -> Result<bool> {
        let mut cells: Vec<_> = self.cells.iter().collect();
        // In the index's order, so that each of its pages is visited once.
        cells.sort_unstable_by_key(|(key, _)| *key);
        let (tallies, sums): (Vec<_>, Vec<_>) = (self.tallies.iter().collect(), self.usage.iter().collect());
        let statement = sqlx::query_file_scalar!(
            "src/store/file_counts.sql",
            self.after,
            self.through,
            column(&cells, |(key, _)| key.series.as_str()) as _,
            column(&cells, |(key, _)| key.subject.as_str()) as _,
            column(&cells, |(_, (contents, _))| contents.as_str()) as _,
            column(&cells, |(_, (_, keep_until))| *keep_until) as _,
            column(&tallies, |(tally, _)| tally.scope.as_str()) as _,
            column(&tallies, |(tally, _)| tally.slot) as _,
            column(&tallies, |(tally, _)| tally.item.as_str()) as _,
            column(&tallies, |(_, amount)| **amount) as _,
            column(&sums, |(tally, _)| tally.scope.as_str()) as _,
            column(&sums, |(tally, _)| tally.slot) as _,
            column(&sums, |(tally, _)| tally.item.0.as_str()) as _,
            column(&sums, |(tally, _)| tally.item.1) as _,
            column(&sums, |(_, usage)| usage.input) as _,
            column(&sums, |(_, usage)| usage.output) as _,
            column(&sums, |(_, usage)| usage.cache_read) as _,
            column(&sums, |(_, usage)| usage.cache_write) as _,
            column(&sums, |(_, usage)| usage.queries) as _,
            column(&sums, |(_, usage)| usage.cost) as _,
        );
        Ok(statement.fetch_optional(connection).await?.is_some())
    }
}
