use capstan_contract::Call;
use leptos::prelude::*;

use crate::address::Filters;
use crate::clock::Clock;
use crate::task::Task;
use crate::ui::*;

const OUTCOMES: &[(&str, &str)] = &[
    ("", "All outcomes"),
    ("allow", "Ran"),
    ("block", "Stopped"),
    ("ask", "Held"),
    ("refused", "Stopped or held"),
    ("observed", "Would be refused"),
];
/// The filters that a person types. A key is picked from a call.
const TYPED: &[(&str, &str)] = &[
    ("name", "Tool or model"),
    ("tenant", "Tenant"),
    ("session_id", "Conversation"),
    ("person", "Person"),
    ("limit_id", "Limit"),
    ("from", "From"),
    ("to", "To"),
    ("agent", "Agent"),
];

/// A limit's kind and source go with its id.
fn change<'a>(name: &'a str, value: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut changes = vec![(name, value)];
    if name == "limit_id" {
        changes.extend([("limit_kind", ""), ("limit_source", "")]);
    }
    changes
}

#[component]
pub fn Controls(filters: Filters, is_agents: bool) -> impl IntoView {
    let (name, value) = (RwSignal::new("name".to_owned()), RwSignal::<String>::default());
    let mut options = choices(TYPED);
    options.retain(|(name, _)| !is_agents || name != "agent");
    let is_date = Memo::new(move |_| matches!(name.read().as_str(), "from" | "to"));
    let apply = move || {
        filters.set(&change(&name.get(), value.get().trim()));
        value.set(String::new());
    };
    view! {
        <Select value=filters.field("decision") label="Outcome" options=choices(OUTCOMES) />
        <div class="max-sm:order-last max-sm:basis-full">
            <Form task=Task::default() on_submit=apply label="Add a filter">
                <div class="flex gap-2 *:first:shrink-0">
                    <Select value=name label="Filter by" options />
                    {move || match is_date.get() {
                        true => view! { <Input value kind="date" look=Look::Date label="Value" /> }.into_any(),
                        false => view! { <Input value look=Look::Search label="Value" placeholder="Name or id" /> }.into_any(),
                    }}
                    <Button>"Filter"</Button>
                </div>
            </Form>
        </div>
    }
}

#[component]
pub fn Applied(filters: Filters, calls: Memo<Vec<Call>>) -> impl IntoView {
    let clock = Clock::get();
    let chip = move |(name, label): &(&'static str, &'static str)| {
        let value = filters.get(name)?;
        let known = match *name {
            "from" | "to" => value.parse().ok().map(|time| clock.moment(time)),
            "key" => calls
                .read()
                .first()
                .filter(|call| call.key.to_string() == value)
                .map(|call| call.key_name.clone()),
            _ => None,
        };
        Some((format!("{label}: {}", known.unwrap_or(value)), filters.with(&change(name, ""))))
    };
    let chips =
        Memo::new(move |_| TYPED.iter().chain(&[("key", "Key")]).filter_map(chip).collect::<Vec<_>>());
    move || {
        let chips = Some(chips.get()).filter(|chips| !chips.is_empty())?;
        Some(
            view! { <Inline>{chips.into_iter().map(|(words, without)| view! { <Chip words without /> }).collect_view()}</Inline> },
        )
    }
}
