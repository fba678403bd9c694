use capstan_contract::{UsageRow, UsageTable};
use capstan_rules::Unit;
use capstan_rules::words::grouped;
use leptos::prelude::*;

use super::Scope;
use crate::address::{Filters, activity_between};
use crate::ui::*;

/// What usage can be grouped by: its name in a usage query and in a query for calls, and its table.
struct Group(&'static str, &'static str, [Column; 6]);

const fn group(name: &'static str, filter: &'static str, heading: &'static str) -> Group {
    let columns = [
        Column::Always(heading),
        Column::Number("Requests"),
        Column::WideNumber("Stopped"),
        Column::WideNumber("Tokens"),
        Column::WideNumber("Estimated"),
        Column::Number("Spend"),
    ];
    Group(name, filter, columns)
}

static GROUPS: [Group; 6] = [
    group("agent", "agent", "Agent"),
    group("tenant", "tenant", "Tenant"),
    group("model", "name", "Model"),
    group("tool", "name", "Tool"),
    group("person", "person", "Person"),
    group("key", "key", "Key"),
];
const ORDERS: &[(&str, &str)] = &[
    ("dollars", "Most spend"),
    ("tokens", "Most tokens"),
    ("calls", "Most requests"),
    ("blocked", "Most stopped"),
];

pub fn is_group(name: &str) -> bool {
    GROUPS.iter().any(|group| group.0 == name)
}

#[component]
pub fn Breakdown(table: Memo<UsageTable>, group: Memo<String>, scope: Scope) -> impl IntoView {
    let control = move |name: &'static str, shown: Memo<String>| {
        Filters::bind(shown, Callback::new(move |value: String| scope.filters.set(&[(name, &value)])))
    };
    let grouping = control("group_by", Memo::new(move |_| scope.group()));
    let order = control("sort", Memo::new(move |_| scope.sort().1.to_owned()));
    let offered = GROUPS.iter().filter(|group| group.0 != "agent" || scope.agent.read_value().is_none());
    let options: Choices = offered.map(|group| (group.0.to_owned(), format!("By {}", group.0))).collect();
    let body = move || {
        let (table, group) = (table.get(), GROUPS.iter().find(|known| known.0 == *group.read())?);
        if table.items.is_empty() {
            let about = "Requests and reported usage show here. Try a longer range.";
            return Some(
                view! { <Empty glyph=Glyph::Chart title="No usage in this range" about /> }.into_any(),
            );
        }
        let rows = table.items.iter().map(|item| row(item.clone(), group, &table, scope)).collect_view();
        Some(view! { <Table label="Usage" columns=&group.2>{rows}</Table> }.into_any())
    };
    view! {
        <Card label="Breakdown">
            <div id="breakdown" class="scroll-mt-16 px-4 py-2.5 sm:px-5">
                <SearchBar>
                    <Select value=grouping label="Group by" options />
                    <Select value=order label="Order" options=choices(ORDERS) />
                </SearchBar>
            </div>
            {body}
        </Card>
    }
}

fn row(row: UsageRow, Group(group, filter, _): &Group, table: &UsageTable, scope: Scope) -> AnyView {
    let UsageRow { agent, agent_name, tenant, model, tool, person, key, key_name, totals, .. } = row;
    let value = key.or(agent).or(tenant).or(model).or(tool).or(person);
    let name = match value {
        Some(value) => {
            let tenant = scope.filters.get("tenant").filter(|_| *group != "tenant").unwrap_or_default();
            let query = [(*filter, value.as_str()), ("tenant", &tenant)];
            let href = activity_between(scope.agent.read_value().as_deref(), (table.from, table.to), &query);
            let names: Vec<_> = agent_name.into_iter().chain(key_name).collect();
            let words = if names.is_empty() { value } else { names.join(" · ") };
            view! { <span class="wrap-anywhere"><RowLink href>{words}</RowLink></span> }.into_any()
        }
        None => view! { <span class="text-muted">{format!("No {group}")}</span> }.into_any(),
    };
    let estimated = match (totals.estimated_dollars.nanos(), totals.estimated_tokens) {
        (0, 0) => "–".to_owned(),
        (dollars, tokens) => {
            format!("{} · {} tokens", Unit::Dollars.show(dollars), Unit::Tokens.show(tokens))
        }
    };
    view! {
        <Row>
            <Cell>{name}</Cell>
            <Cell number=true>{grouped(totals.calls)}</Cell>
            <Cell number=true wide=true>{grouped(totals.blocked)}</Cell>
            <Cell number=true wide=true>{Unit::Tokens.show(totals.tokens)}</Cell>
            <Cell number=true wide=true>{estimated}</Cell>
            <Cell number=true>{Unit::Dollars.show(totals.dollars.nanos())}</Cell>
        </Row>
    }
    .into_any()
}
