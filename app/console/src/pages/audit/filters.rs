use leptos::{ev::SubmitEvent, prelude::*};

use crate::address::Filters;
use crate::ui::*;

pub const NAMES: &[&str] = &["search", "action", "agent", "actor", "from", "to"];
const KINDS: &[(&str, &str)] = &[
    ("", "All changes"),
    ("limits", "Limits and quotas"),
    ("agent", "Agents"),
    ("approval", "Approvals"),
    ("key", "Keys"),
    ("tenant", "Tenants"),
    ("prices", "Prices"),
    ("upstream", "Upstreams"),
    ("channel", "Channels"),
    ("budget", "Budget resets"),
    ("person", "People"),
    ("token", "Personal tokens"),
    ("org", "The organization"),
];

#[component]
pub fn Controls(filters: Filters) -> impl IntoView {
    let shown = Memo::new(move |_| filters.get("search").unwrap_or_default());
    // Enter searches, so that the back button does not step through each letter. Clearing needs none.
    let search = Filters::bind(
        shown,
        Callback::new(move |text: String| _ = text.is_empty().then(|| filters.set(&[("search", "")]))),
    );
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        filters.set(&[("search", search.get().trim())]);
    };
    let chip = move |name: &'static str| {
        Some(
            view! { <Chip words=format!("{name} {}", filters.get(name)?) without=filters.with(&[(name, "")]) /> },
        )
    };
    view! {
        <form class="max-sm:w-full" role="search" on:submit=submit>
            <Input value=search kind="search" look=Look::Search label="Search changes" placeholder="Search by person, agent or tenant" />
        </form>
        <Select value=filters.field("action") label="Kind" options=choices(KINDS) />
        <div class="flex min-w-0 items-center gap-2 text-small text-muted max-sm:order-last">
            <Input value=filters.field("from") kind="date" look=Look::Date label="From" />
            "to"
            <Input value=filters.field("to") kind="date" look=Look::Date label="To" />
        </div>
        {move || ["agent", "actor"].map(chip)}
    }
}
