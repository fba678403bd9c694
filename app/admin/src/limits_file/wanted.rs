//! What a file asks for: each section merged into today's document, as a save of it would be.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;

use capstan_rules::input::{self, At, Fields, Input, MAX_ERRORS};
use capstan_rules::{AgentId, AgentLimits, FieldError, OrgLimits, Prices, Quotas, TenantId};
use serde_json::Value;

use super::state::{ListedTenant, SavedAgent, State};
use super::yaml::Yaml;
use crate::{form, limits};

const MAX_LISTED: usize = 100_000;

/// A section that the file omits is `None`, or empty.
pub(super) struct Wanted {
    pub limits: Option<OrgLimits>,
    pub quotas: Option<Quotas>,
    /// `None` removes the tenant.
    pub tenants: BTreeMap<TenantId, Option<ListedTenant>>,
    pub prices: Option<Prices>,
    pub agents: BTreeMap<AgentId, WantedAgent>,
}

pub(super) struct WantedAgent {
    pub name: String,
    pub limits: AgentLimits,
}

/// Gives every mistake, in the order of the file's lines.
pub(super) fn read(file: &[u8], state: &State) -> Result<Wanted, Vec<FieldError>> {
    let mut yaml = Yaml::read(file).map_err(|error| vec![error])?;
    if let Some(sections) = yaml.value.as_object_mut() {
        // These hold anchors for the sections to use.
        sections.retain(|name, _| !name.starts_with("x-"));
    }
    if yaml.value.as_object().is_none_or(|sections| sections.is_empty()) {
        let message = "The file has no sections. Give any of: limits, quotas, tenants, agents, prices.";
        return Err(vec![FieldError {
            line: Some(yaml.line_of("")),
            ..FieldError::new("", "INVALID", message)
        }]);
    }
    let mut errors = std::mem::take(&mut yaml.mistakes);
    match input::read(&yaml.value, |fields| Some(sections(fields, state))) {
        Ok(wanted) if errors.is_empty() => return Ok(wanted),
        Ok(_) => {}
        Err(mut others) => {
            others.retain(|other| errors.iter().all(|error| error.field != other.field));
            let locate = |error: FieldError| FieldError { line: Some(yaml.line_of(&error.field)), ..error };
            errors.extend(others.into_iter().map(locate));
        }
    }
    errors.sort_by_key(|error| error.line);
    errors.truncate(MAX_ERRORS);
    Err(errors)
}

fn sections(fields: &mut Fields, state: &State) -> Wanted {
    let limits = fields.optional_with("limits", |body, at| {
        at.nested(limits::merged_org(&state.limits, body, &state.roster))
    });
    // While the file's own ceilings cannot be read, today's would give mistakes that are none.
    let no_ceilings = OrgLimits::default();
    let org = limits.as_ref().unwrap_or(if fields.has("limits") { &no_ceilings } else { &state.limits });
    Wanted {
        quotas: fields.optional_with("quotas", |body, at| at.nested(state.quotas.merged(body))),
        tenants: by_id(fields, "tenants", |fields, id| {
            tenant(fields, id.and_then(|id| state.tenants.get(id)))
        }),
        agents: by_id(fields, "agents", |fields, id| agent(fields, id, state, org)),
        prices: fields.optional_with("prices", |body, at| at.nested(state.prices.merged(body))),
        limits,
    }
}

/// A list whose items each have an id of their own.
fn by_id<Id: Input + Ord + Display, T>(
    fields: &mut Fields,
    name: &'static str,
    read_rest: impl Fn(&mut Fields, Option<&Id>) -> T,
) -> BTreeMap<Id, T> {
    let mut found = BTreeMap::new();
    let item = |item: &Value, at: At| {
        at.object(item, |fields| {
            let id = fields.required::<Id>("id");
            let rest = read_rest(fields, id.as_ref());
            match found.entry(id?) {
                Entry::Vacant(place) => _ = place.insert(rest),
                Entry::Occupied(first) => {
                    fields.reject("id", "DUPLICATE_ID", format!("This list has {} already.", first.key()));
                }
            }
            Some(())
        })
    };
    fields.optional_with(name, |list, at| at.list(list, MAX_LISTED, item));
    found
}

fn tenant(fields: &mut Fields, today: Option<&ListedTenant>) -> Option<ListedTenant> {
    let mut tenant = today.cloned().unwrap_or_default();
    form::merge_name(fields, &mut tenant.name);
    fields.merge("quota", &mut tenant.quota);
    (!fields.optional("remove").unwrap_or(false)).then_some(tenant)
}

fn agent(fields: &mut Fields, id: Option<&AgentId>, state: &State, org: &OrgLimits) -> WantedAgent {
    let (today, new) = (id.and_then(|id| state.agents.get(id)), SavedAgent::default());
    let name = form::name(fields);
    // Otherwise a mistyped id would add an agent, and leave the real one without its limits.
    if let (Some(id), None, None) = (id, today, &name) {
        fields.reject(
            "id",
            "UNKNOWN_AGENT",
            format!("No agent has the id {id}. To add one, give it a name."),
        );
    }
    let today = today.unwrap_or(&new);
    let ceilings = id.map(|id| state.ceilings(id, org));
    let ceilings = ceilings.as_deref().unwrap_or(org);
    let limits = fields.optional_with("limits", |body, at| at.nested(today.limits.merged(body, ceilings)));
    WantedAgent {
        name: name.unwrap_or_else(|| today.settings.name.clone()),
        limits: limits.unwrap_or_else(|| today.limits.clone()),
    }
}
