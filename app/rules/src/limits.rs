//! The two limits documents, and how a save merges into them.

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::{self, At, Fields, Input};
use crate::lower_only::{self, Finding};
use crate::{Budget, CallCap, FieldError, Gate, LimitId, Per};

pub const MAX_LIMITS_PER_LIST: usize = 200;

/// What holds for every agent. Each agent has its own count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct OrgLimits {
    pub call_caps: Vec<CallCap>,
    pub rate_limit_rpm: Option<i64>,
    pub rate_limit_rpm_per_key: Option<i64>,
    pub rate_limit_rpm_per_user: Option<i64>,
    pub budgets: Vec<Budget>,
    /// The IANA zone that days, weeks and months follow.
    pub timezone: String,
}

impl Default for OrgLimits {
    fn default() -> Self {
        Self {
            call_caps: Vec::new(),
            rate_limit_rpm: None,
            rate_limit_rpm_per_key: None,
            rate_limit_rpm_per_user: None,
            budgets: Vec::new(),
            timezone: "UTC".into(),
        }
    }
}

impl OrgLimits {
    /// Applies a save: an absent field stays, `null` removes, and a list replaces the list.
    pub fn merged(&self, body: &Value) -> Result<Self, Vec<FieldError>> {
        let mut limits = self.clone();
        input::read(body, |fields| {
            merge_list(fields, "call_caps", &mut limits.call_caps, |cap| &cap.id, |_, _| ());
            fields.merge("rate_limit_rpm", &mut limits.rate_limit_rpm);
            fields.merge("rate_limit_rpm_per_key", &mut limits.rate_limit_rpm_per_key);
            fields.merge("rate_limit_rpm_per_user", &mut limits.rate_limit_rpm_per_user);
            merge_list(fields, "budgets", &mut limits.budgets, |budget| &budget.id, |_, _| ());
            let mut timezone = Some(limits.timezone);
            fields.merge_with("timezone", &mut timezone, |value, at| read_zone(value, at).map(Some));
            limits.timezone = timezone.unwrap_or_else(|| Self::default().timezone);
            Some(limits)
        })
    }
}

/// What an agent adds for itself. It can only lower the organization's limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct AgentLimits {
    pub call_caps: Vec<CallCap>,
    pub rate_limit_rpm: Option<i64>,
    pub budgets: Vec<Budget>,
    pub gates: Vec<Gate>,
}

impl AgentLimits {
    /// Applies a save as [`OrgLimits::merged`] does, and refuses what it raises above `org`. A limit left
    /// as it was is not checked, so one that the organization has since undercut blocks no other edit.
    pub fn merged(&self, body: &Value, org: &OrgLimits) -> Result<Self, Vec<FieldError>> {
        let mut limits = self.clone();
        input::read(body, |fields| {
            merge_list(
                fields,
                "call_caps",
                &mut limits.call_caps,
                |cap| &cap.id,
                |cap, at| self.check_cap(cap, org, at),
            );
            merge_list(
                fields,
                "budgets",
                &mut limits.budgets,
                |budget| &budget.id,
                |budget, at| self.check_budget(budget, org, at),
            );
            merge_list(fields, "gates", &mut limits.gates, |gate| &gate.id, |_, _| ());
            fields.merge("rate_limit_rpm", &mut limits.rate_limit_rpm);
            let changed_rate = limits.rate_limit_rpm.filter(|rpm| Some(*rpm) != self.rate_limit_rpm);
            if let Some(finding) = changed_rate.and_then(|rpm| lower_only::check_rate(org, rpm)) {
                fields.reject(&finding.field, finding.objection.as_str(), finding.message);
            }
            Some(limits)
        })
    }

    fn check_cap(&self, cap: &CallCap, org: &OrgLimits, at: At) {
        if cap.approvers.is_some() {
            at.field("approvers").reject("INVALID", "Only the organization's caps name approvers.");
        }
        if !self.call_caps.contains(cap) {
            refuse(lower_only::check_cap(org, cap), at);
        }
    }

    fn check_budget(&self, budget: &Budget, org: &OrgLimits, at: At) {
        if budget.per != Per::Agent {
            at.field("per").reject("INVALID", "An agent's own budgets are per agent.");
        } else if !self.budgets.contains(budget) {
            refuse(lower_only::check_budget(org, budget), at);
        }
    }
}

fn merge_list<T: Input>(
    fields: &mut Fields,
    name: &'static str,
    current: &mut Vec<T>,
    id_of: fn(&T) -> &LimitId,
    check: impl Fn(&T, At),
) {
    let mut ids = Vec::new();
    fields.merge_with(name, current, |value, at| {
        at.list(value, MAX_LIMITS_PER_LIST, |value, at| {
            let limit = T::read(value, at)?;
            let id = id_of(&limit);
            if ids.contains(id) {
                at.field("id").reject("DUPLICATE_ID", format!("Another limit in this list has the id {id}."));
            }
            ids.push(id.clone());
            check(&limit, at);
            Some(limit)
        })
    });
}

fn refuse(findings: impl IntoIterator<Item = Finding>, at: At) {
    for finding in findings.into_iter().filter(Finding::refuses) {
        at.field(&finding.field).reject(finding.objection.as_str(), finding.message);
    }
}

fn read_zone(value: &Value, at: At) -> Option<String> {
    let name = at.text(value)?.trim();
    let zone = chrono_tz::TZ_VARIANTS.into_iter().map(Tz::name).find(|zone| zone.eq_ignore_ascii_case(name));
    at.check(zone.map(str::to_owned).ok_or("Expected an IANA time zone, such as UTC or Asia/Tokyo."))
}
