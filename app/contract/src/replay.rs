//! What a limit that is not saved would have done to the last 7 days.

use capstan_rules::{Amount, LimitKind, Unit};
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use crate::Call;

/// The body that `Admin::replay` reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReplayRequest {
    /// For an agent's own limit. Without it the limit is the organization's.
    pub agent: Option<String>,
    pub kind: LimitKind,
    /// A cap or a budget as its document has it, or `{"limit": 60}` for a rate. `id` names the saved limit that
    /// it would replace. Leave out `limit` to get `peak` and `suggested`.
    pub draft: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Replayed {
    /// "Would have stopped 14 calls in 3 conversations, of 1,200 in the last 7 days."
    pub summary: String,
    /// What else to know when reading the figures.
    pub notes: Vec<String>,
    pub ran: i64,
    /// Or held, by a cap that asks.
    pub stopped: i64,
    pub unit: Unit,
    /// For a draft with no `limit`: the highest count in any window, if there was traffic.
    pub peak: Option<Amount>,
    /// A round size, at least a quarter above the peak.
    pub suggested: Option<Amount>,
    pub days: Vec<ReplayedDay>,
    /// The latest 20 that it would have stopped, as they were recorded.
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReplayedDay {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    /// In the organization's zone.
    pub day: NaiveDate,
    pub ran: i64,
    pub stopped: i64,
}
