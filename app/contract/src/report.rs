//! Usage summed over time, and the log of calls.

pub use capstan_rules::LimitMet;
use capstan_rules::{Code, Dollars, LimitKind, Source, Stage, Verdict};
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// For `Admin::usage` and `Admin::usage_series`. With no range it is this calendar month.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct UsageQuery {
    /// A time, or a date in the organization's zone.
    pub from: Option<String>,
    /// A time, which is left out, or a date, which is included.
    pub to: Option<String>,
    /// In place of those: `today`, `7d`, `30d`, or a calendar month such as `2027-01`.
    pub range: Option<String>,
    /// Any of `agent`, `tenant`, `model`, `tool`, `person`, `key` and `day`, with commas between.
    pub group_by: Option<String>,
    pub agent: Option<String>,
    pub tenant: Option<String>,
    #[cfg_attr(feature = "openapi", param(inline))]
    pub sort: UsageOrder,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
    #[cfg_attr(feature = "openapi", param(inline))]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    /// Every row, with no paging.
    Csv,
}

/// Largest first, within each day if the rows are grouped by day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum UsageOrder {
    #[default]
    Dollars,
    Tokens,
    Calls,
    Blocked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    /// Every request decided: the next three together.
    pub calls: i64,
    pub allowed: i64,
    pub blocked: i64,
    pub held: i64,
    /// Reported input and output.
    pub tokens: i64,
    /// With the cached ones.
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cache_read_tokens: i64,
    pub cache_write_tokens: i64,
    pub dollars: Dollars,
    /// Reserved and not yet reported. These are apart from `tokens` and `dollars`.
    pub estimated_tokens: i64,
    pub estimated_dollars: Dollars,
}

/// Only the fields that it is grouped by are there, and not those that its calls had none of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UsageRow {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub day: Option<NaiveDate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_name: Option<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

/// From `Admin::usage`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UsageTable {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    /// The zone that its days follow.
    pub timezone: String,
    /// Of all pages.
    pub total: Totals,
    pub items: Vec<UsageRow>,
    pub next: Option<String>,
}

/// From `Admin::usage_series`, which gives the whole range: by the hour up to two days, by the day up
/// to a year, then by the month. Grouping and paging do not apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UsageSeries {
    pub step: capstan_rules::window::Period,
    pub timezone: String,
    pub items: Vec<UsageStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UsageStep {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    /// The date at `from`, in the organization's zone.
    pub day: NaiveDate,
    #[serde(flatten)]
    pub totals: Totals,
}

/// For `Admin::calls`, which gives a `Page<Call>`, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct CallQuery {
    pub agent: Option<String>,
    pub tenant: Option<String>,
    pub session_id: Option<String>,
    pub person: Option<String>,
    pub key: Option<String>,
    /// A tool in any spelling, or a model.
    pub name: Option<String>,
    /// `allow`, `block`, `ask`, `refused` for the last two, or `observed` for those that an observing limit
    /// would have refused.
    pub decision: Option<String>,
    /// Only the calls that this limit stopped or held. With `decision=observed`, those that it would have.
    pub limit_id: Option<String>,
    /// With `limit_id`, to tell apart limits that share an id.
    pub limit_kind: Option<LimitKind>,
    pub limit_source: Option<Source>,
    /// As in a usage report.
    pub from: Option<String>,
    pub to: Option<String>,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
    #[cfg_attr(feature = "openapi", param(inline))]
    pub format: Format,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Call {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    pub agent: String,
    pub agent_name: String,
    pub key: Uuid,
    pub key_name: String,
    pub person: Option<String>,
    pub tenant: Option<String>,
    pub session_id: Option<String>,
    /// One of these two is set.
    pub tool: Option<String>,
    pub model: Option<String>,
    pub stage: Stage,
    pub decision: Verdict,
    pub code: Option<Code>,
    pub limit: Option<LimitMet>,
    /// The observing limits that would have refused it.
    pub observed: Vec<LimitMet>,
    pub approval_id: Option<Uuid>,
    pub replayed: bool,
    /// Identical refusals within a minute share a record. This is how many it stands for.
    pub repeats: i32,
}
