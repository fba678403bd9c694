use capstan_contract::{
    Agent, Call, CallQuery, FirstRun, HeldCall, Holder, Page, UsageQuery, UsageRow, UsageSeries, UsageTable,
};
use capstan_rules::{Budget, Meter};
use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};

use super::Reply;
#[cfg(feature = "ssr")]
use super::{acting::signed_in, reporting};

#[derive(Clone, Serialize, Deserialize)]
pub struct Overview {
    pub first_run: Option<FirstRun>,
    pub retention_warning: Option<String>,
    pub waiting: Vec<HeldCall>,
    pub near_full: Vec<Holder>,
    pub hours: UsageSeries,
    pub days: UsageSeries,
    pub busiest: Vec<UsageRow>,
}

/// In both of these, an `Err` says what is wrong with the filters, and shows beneath them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Usage {
    pub agent: Option<Agent>,
    pub query: UsageQuery,
    pub report: Result<(UsageTable, UsageSeries), String>,
    pub budgets: Vec<BudgetCourse>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Activity {
    pub agent: Option<Agent>,
    pub query: CallQuery,
    pub calls: Result<Page<Call>, String>,
    /// On the last page, if the range reaches back to records that are gone.
    pub deleted: Option<String>,
}

/// A budget, with the usage in its current window.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BudgetCourse {
    pub budget: Budget,
    pub meter: Meter,
    pub series: UsageSeries,
}

#[server(prefix = "/_console", endpoint = "read_overview", input = Json)]
pub async fn read_overview() -> Reply<Overview> {
    signed_in(|admin, actor| async move { reporting::overview(&admin, &actor).await }).await
}

/// `id` is the agent whose tab this is.
#[server(prefix = "/_console", endpoint = "read_usage", input = Json)]
pub async fn read_usage(id: Option<String>, query: UsageQuery) -> Reply<Usage> {
    signed_in(|admin, actor| async move { reporting::usage(&admin, &actor, id, query).await }).await
}

#[server(prefix = "/_console", endpoint = "read_activity", input = Json)]
pub async fn read_activity(id: Option<String>, query: CallQuery) -> Reply<Activity> {
    signed_in(|admin, actor| async move { reporting::activity(&admin, &actor, id, query).await }).await
}
