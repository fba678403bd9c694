//! How long records are kept.

use capstan_rules::retention::Retention;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RetentionView {
    #[serde(flatten)]
    pub periods: Retention,
    /// After an upgrade, nothing is deleted before this. Null once deletion has begun.
    pub begins_at: Option<DateTime<Utc>>,
    /// Older call records have been deleted. Null if none has.
    pub calls_from: Option<DateTime<Utc>>,
    /// The first day whose totals are kept. Null if none has been deleted.
    pub rollups_from: Option<NaiveDate>,
}

impl RetentionView {
    pub const READ_ONLY: [&str; 3] = ["begins_at", "calls_from", "rollups_from"];
}

/// Each period is a number of days up to 3,650, or null for ever. An absent one stays as it is.
#[cfg(feature = "openapi")]
#[derive(utoipa::ToSchema)]
pub struct RetentionChange {
    /// At least 7.
    pub call_days: Option<i32>,
    /// At least 1.
    pub argument_days: Option<i32>,
    /// At least 90.
    pub rollup_days: Option<i32>,
    /// At least 90.
    pub audit_days: Option<i32>,
    /// Ends the wait that follows an upgrade.
    pub begin_now: Option<bool>,
}

/// What a change would delete, of what is stored now. Each count stops at 100,000.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RetentionPreview {
    /// Null if it deletes nothing.
    pub summary: Option<String>,
    pub call_records: i64,
    pub usage_records: i64,
    pub held_arguments: i64,
    /// Days that had traffic.
    pub rollup_days: i64,
    pub audit_entries: i64,
}
