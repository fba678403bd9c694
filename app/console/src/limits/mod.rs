//! Showing and editing limits, for an agent and for the organization alike.

mod cap_draft;
mod cap_editor;
mod cap_list;
mod cap_row;
mod document;
mod rate_tile;
mod reading;

pub use cap_list::CapList;
pub use cap_row::CapRow;
pub use document::{Document, Save};
pub use rate_tile::RateTile;
pub use reading::{LimitMeter, name_of};
