//! The steps from an empty installation to a first limited call.

use capstan_contract::FirstRun;
use leptos::prelude::*;

use crate::ui::*;

#[component]
pub fn Checklist(progress: Memo<Option<FirstRun>>) -> impl IntoView {
    move || progress.get().map(steps)
}

fn steps(FirstRun { agent, has_key, has_call, has_limit }: FirstRun) -> AnyView {
    let of_agent = |tab| agent.as_ref().map_or("/agents".to_owned(), |id| format!("/agents/{id}{tab}"));
    let steps = [
        (agent.is_some(), "Add an agent", "Anything that calls tools or models.", "/agents".to_owned()),
        (has_key, "Create its key", "The agent sends it with each request.", of_agent("/keys")),
        (has_call, "Make a first call", "The agent’s page has a request to copy.", of_agent("")),
        (has_limit, "Set a limit", "A cap on a tool, a rate or a budget.", "/limits".to_owned()),
    ];
    let step = |(n, (is_done, name, about, href)): (usize, (bool, &'static str, &'static str, String))| {
        let mark = match is_done {
            true => view! { <Icon glyph=Glyph::Check small=true /><span class="sr-only">"Done: "</span> }
                .into_any(),
            false => (n + 1).to_string().into_any(),
        };
        view! {
            <li>
                <a href=href class="flex h-full gap-3 rounded-lg p-3 hover:bg-ink/3">
                    <span data-done=is_done class="grid size-6 shrink-0 place-items-center rounded-full bg-sunken text-xs font-medium text-muted data-done:bg-accent data-done:text-on-accent">
                        {mark}
                    </span>
                    <Titled detail=about><span class="font-medium">{name}</span></Titled>
                </a>
            </li>
        }
    };
    view! {
        <Card title="Get started" about="This goes once all four are done.">
            <ol class="grid p-1 sm:grid-cols-2 sm:p-2 xl:grid-cols-4">{steps.into_iter().enumerate().map(step).collect_view()}</ol>
        </Card>
    }
    .into_any()
}
