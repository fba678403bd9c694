//! One module a page. Each loads its data, and composes components.

mod activity;
mod agent;
mod agents;
mod approvals;
mod audit;
mod checklist;
mod doorway;
mod org_limits;
mod overview;
mod plots;
mod problem;
mod report;
mod search;
mod settings;
mod tenants;
mod usage;

pub use activity::activity;
pub use agent::{agent_connect, agent_keys, agent_limits, agent_settings};
pub use agents::agents;
pub use approvals::approvals;
pub use audit::audit;
use capstan_contract::Person;
pub use doorway::doorway;
use leptos::prelude::*;
use leptos_router::hooks::{use_params_map, use_query_map};
pub use org_limits::org_limits;
pub use overview::overview;
pub use problem::ProblemPage;
pub use settings::{account, notifications, organization, people, prices, sso, upstreams};
pub use tenants::{tenant, tenants};
pub use usage::usage;

use crate::ui::Choices;

pub const HOME: &str = "/overview";
pub const LINK_PREFIX: &str = "/welcome/";

/// Draws `page` afresh when the address names another id.
fn of_id(page: fn(StoredValue<String>) -> AnyView) -> AnyView {
    let params = use_params_map();
    let id = Memo::new(move |_| params.read().get("id").unwrap_or_default());
    (move || page(StoredValue::new(id.get()))).into_any()
}

/// One parameter of the address's query.
fn query_value(name: &'static str) -> Memo<Option<String>> {
    let query = use_query_map();
    Memo::new(move |_| query.read().get(name).filter(|value| !value.is_empty()))
}

fn people_choices(people: &[Person]) -> Choices {
    people.iter().map(|person| (person.email.to_string(), person.email.to_string())).collect()
}

/// What is in a field that may be left empty.
fn filled(field: RwSignal<String>) -> Option<String> {
    Some(field.read().trim().to_owned()).filter(|text| !text.is_empty())
}
