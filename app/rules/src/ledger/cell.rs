//! Cells: the small pieces of state, and their names.

use serde::{Deserialize, Serialize};

use crate::continuation::Continuations;
use crate::conversation::Conversation;
use crate::counter::Counter;
use crate::creation::Known;
use crate::credit::Credits;
use crate::decide::{Reservation, SpanState, Told};
use crate::held_call::Desk;
use crate::repeat::Repeat;
use crate::reported::Reported;

/// Names a cell: what is counted, and for whom.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub series: String,
    pub subject: String,
}

impl Key {
    pub(crate) fn new(series: impl Into<String>, subject: impl Into<String>) -> Self {
        Self { series: series.into(), subject: subject.into() }
    }
}

/// A small piece of state. It carries its own deadlines, so sweeping it away changes no decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cell(Contents);

pub(crate) trait CellValue: Sized {
    fn within(cell: &Cell) -> Option<&Self>;
    fn into_cell(self) -> Cell;
}

macro_rules! cell_values {
    ($($(#[$meta:meta])* $name:ident),+) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        enum Contents { $($(#[$meta])* $name($name)),+ }

        $(impl CellValue for $name {
            fn within(cell: &Cell) -> Option<&Self> {
                if let Contents::$name(value) = &cell.0 { Some(value) } else { None }
            }

            fn into_cell(self) -> Cell {
                Cell(Contents::$name(self))
            }
        })+
    };
}
cell_values!(
    Continuations,
    Counter,
    Conversation,
    Credits,
    Desk,
    Known,
    #[serde(alias = "Replay")]
    Repeat,
    Reported,
    Reservation,
    SpanState,
    Told
);
