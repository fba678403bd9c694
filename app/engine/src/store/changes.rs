//! What one batch changed in cells and tallies, as a row of the backlog holds it.
//!
//! A later release reads what an earlier one left there, so this shape is part of the database's format.

use std::borrow::Cow;

use capstan_rules::Usage;
use capstan_rules::ledger::{Cell, Effects};
use lz4_flex::block::{compress_prepend_size, decompress_size_prepended};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::unreadable;

type Text<'a> = Cow<'a, str>;
type UnixSeconds = i64;

/// `Contents` is a cell, or its JSON for a reader that only passes it on.
#[derive(Serialize, Deserialize)]
pub struct Changes<'a, Contents> {
    #[serde(borrow)]
    pub cells: Vec<CellChange<'a, Contents>>,
    pub tallies: Vec<TallyChange<'a>>,
    pub usage: Vec<UsageChange<'a>>,
}

/// Series, subject, contents, and how long to keep it.
#[derive(Serialize, Deserialize)]
pub struct CellChange<'a, Contents>(
    #[serde(borrow)] pub Text<'a>,
    #[serde(borrow)] pub Text<'a>,
    pub Contents,
    pub UnixSeconds,
);

/// Scope, slot, item, and the amount to add.
#[derive(Serialize, Deserialize)]
pub struct TallyChange<'a>(pub Text<'a>, pub UnixSeconds, pub Text<'a>, pub i64);

/// Account, slot, model, era, and the usage to add.
#[derive(Serialize, Deserialize)]
pub struct UsageChange<'a>(pub Text<'a>, pub UnixSeconds, pub Text<'a>, pub i64, pub Usage);

pub fn count(effects: &Effects) -> usize {
    effects.cells.len() + effects.tallies.len() + effects.usage_tallies.len()
}

/// `None` if nothing changed.
pub fn pack(effects: &Effects) -> Result<Option<Vec<u8>>> {
    if count(effects) == 0 {
        return Ok(None);
    }
    let cells = effects.cells.iter().map(|(key, (cell, keep_until))| {
        CellChange(Text::from(&key.series), Text::from(&key.subject), cell, keep_until.timestamp())
    });
    let tallies = effects.tallies.iter().map(|(tally, amount)| {
        TallyChange(Text::from(&tally.scope), tally.slot.timestamp(), Text::from(&tally.item), *amount)
    });
    let usage = effects.usage_tallies.iter().map(|(tally, usage)| {
        let (model, era) = &tally.item;
        UsageChange(Text::from(&tally.scope), tally.slot.timestamp(), Text::from(model), *era, *usage)
    });
    let changes =
        Changes::<&Cell> { cells: cells.collect(), tallies: tallies.collect(), usage: usage.collect() };
    Ok(Some(compress_prepend_size(&serde_json::to_vec(&changes).map_err(unreadable)?)))
}

/// Gives the JSON of a [`Changes`].
pub fn unpack(packed: &[u8]) -> Result<String> {
    String::from_utf8(decompress_size_prepended(packed).map_err(unreadable)?).map_err(unreadable)
}
