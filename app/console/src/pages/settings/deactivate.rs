//! Deactivating a person, with what it stops in view.

use capstan_contract::{Holdings, Key, OwnedAgent};
use capstan_rules::words::counted;
use leptos::prelude::*;

use crate::calls::organization::deactivate_person;
use crate::clock::Clock;
use crate::task::Task;
use crate::ui::*;

#[component]
pub fn Deactivate(email: String, holdings: Holdings, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, clock) = (Task::default(), Clock::get());
    let Holdings { keys, agents, tokens, other_keys_made } = holdings;
    let key = |Key { agent_id, name, hint, last_used_at, .. }| {
        let used = last_used_at
            .map_or("Never used".into(), |at| format!("Used {} ago", untrack(|| clock.since(at))));
        (format!("{} on {agent_id}", if name.is_empty() { hint } else { name }), used)
    };
    let agent = |OwnedAgent { name, has_other_owner, .. }| {
        (name, if has_other_owner { "Has another owner" } else { "Left with no owner" }.to_owned())
    };
    let consequence = match (tokens, keys.len()) {
        (0, 0) => "They are signed out at once. They have no token or key.".to_owned(),
        (0, _) => "They are signed out, and their keys stop working, at once.".to_owned(),
        _ => format!(
            "They are signed out, and their keys and {} stop working, at once.",
            counted(tokens, "token")
        ),
    };
    let lists = [
        list("Keys that are revoked", keys.into_iter().map(key).collect()),
        list("Agents that they own, which keep running", agents.into_iter().map(agent).collect()),
    ];
    let others = (other_keys_made > 0).then(|| {
        let words =
            format!("Not revoked: {} that they made for others to use.", counted(other_keys_made, "key"));
        view! { <Remark tone=Tone::Warning>{words}</Remark> }
    });
    view! {
        <Confirm title=format!("Deactivate {email}?") verb="Deactivate" task on_close consequence
            on_confirm=move || task.run(deactivate_person(email.clone()), move |_| on_close.run(()))>
            {lists}
            {others}
        </Confirm>
    }
}

fn list(title: &'static str, lines: Vec<(String, String)>) -> AnyView {
    if lines.is_empty() {
        return ().into_any();
    }
    let line = |(name, remark): (String, String)| {
        view! {
            <li class="flex justify-between gap-3 px-3 py-2">
                <span class="wrap-anywhere">{name}</span><span class="shrink-0 text-muted">{remark}</span>
            </li>
        }
    };
    view! {
        <div class="text-small">
            <h3 class="mb-1.5 font-medium">{title}</h3>
            <ul class="divide-y rounded-lg border" aria-label=title>{lines.into_iter().map(line).collect_view()}</ul>
        </div>
    }
    .into_any()
}
