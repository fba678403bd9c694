//! Showing and editing limits, for an agent and for the organization alike.

mod budget;
mod cap;
mod document;
mod editor;
mod exception;
mod gate;
mod limit;
mod list;
mod place;
mod rate_tile;
mod reading;
mod replay;
mod row;

pub use budget::{BudgetTile, ResetCount, outlook, used_by};
pub use document::{Document, Save};
pub use editor::FailOpen;
pub use exception::Exceptions;
pub use gate::GateKeys;
pub use limit::{Family, Limit};
pub use list::LimitList;
pub use place::{Place, STOPPED_CALLS};
pub use rate_tile::RateTile;
pub use reading::{LimitMeter, name_of};
