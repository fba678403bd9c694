//! The links between a limit and the calls that it stopped.

use capstan_rules::{LimitKind, Source};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use leptos_router::location::Url;

use crate::address::{activity, with_query};

pub const STOPPED_CALLS: &str = "Calls it stopped";

/// Tells one limit from the others on its page.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub kind: LimitKind,
    /// `None` where one row or tile stands for the limit, whoever set it.
    pub source: Option<Source>,
    pub id: &'a str,
}

impl Place<'_> {
    fn mark(self) -> String {
        match (self.kind, self.source) {
            (LimitKind::CallCap | LimitKind::Budget, Some(source)) => {
                format!("{}.{}.{}", self.kind.as_str(), source.as_str(), self.id)
            }
            _ => self.id.to_owned(),
        }
    }

    pub fn title(self) -> String {
        match self.kind {
            LimitKind::CallCap => format!("Cap “{}”", self.id),
            LimitKind::Budget => format!("Budget “{}”", self.id),
            LimitKind::TenantQuota => format!("Tenant quota {}", self.id),
            LimitKind::AgentRate => "Agent’s rate".to_owned(),
            LimitKind::KeyRate => "Key’s rate".to_owned(),
            LimitKind::PersonRate => "Person’s rate".to_owned(),
        }
    }

    /// The page that shows it, with its row highlighted.
    pub fn address(self, agent: Option<&str>, tenant: Option<&str>) -> String {
        let path = match (self.kind, agent, tenant) {
            (LimitKind::TenantQuota, _, Some(tenant)) => format!("/tenants/{}", Url::escape(tenant)),
            (LimitKind::CallCap | LimitKind::Budget | LimitKind::AgentRate, Some(agent), _) => {
                format!("/agents/{agent}")
            }
            _ => "/limits".to_owned(),
        };
        with_query(&path, &[("limit", &self.mark())])
    }

    /// Whether the page's address points at it.
    pub fn is_marked(self) -> Signal<bool> {
        let (query, mark) = (use_query_map(), self.mark());
        Signal::derive(move || query.read().get_str("limit") == Some(&mark))
    }

    pub fn stopped_calls(self, agent: Option<&str>, tenant: Option<&str>) -> String {
        let query = [
            ("limit_id", self.id),
            ("limit_kind", self.kind.as_str()),
            ("limit_source", self.source.map_or("", Source::as_str)),
            ("tenant", tenant.unwrap_or_default()),
        ];
        activity(agent, &query)
    }
}
