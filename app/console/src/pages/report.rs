//! What Usage and Activity share: each is a page for the organization, and a tab for an agent.

use capstan_contract::Agent;
use leptos::prelude::*;

use super::agent::AgentPage;
use crate::address::Filters;
use crate::rows::row_of;
use crate::ui::*;

#[component]
pub fn ReportPage(
    title: &'static str,
    about: &'static str,
    agent: Memo<Option<Agent>>,
    reload: Trigger,
    children: Children,
) -> impl IntoView {
    match row_of(move || agent.get()) {
        Some(agent) => view! { <AgentPage agent tab=title reload>{children()}</AgentPage> }.into_any(),
        None => view! { <Page title about>{children()}</Page> }.into_any(),
    }
}

/// Every row that the filters match, not only this page's.
#[component]
pub fn Export(href: Signal<String>) -> impl IntoView {
    move || view! { <span class="ml-auto"><ButtonLink href=href.get() download=true><Icon glyph=Glyph::Download />"CSV"</ButtonLink></span> }
}

#[component]
pub fn Mistake(words: Memo<Option<String>>) -> impl IntoView {
    move || words.get().map(|words| view! { <Notice tone=Tone::Danger>{words}</Notice> })
}

#[component]
pub fn Pager(
    filters: Filters,
    next: Memo<Option<String>>,
    /// Where the list starts, if that is far down the page: `#id`.
    #[prop(optional)]
    anchor: &'static str,
) -> impl IntoView {
    let link = move |cursor: &str, words: &'static str| {
        view! { <ButtonLink href={filters.with(&[("cursor", cursor)]) + anchor}>{words}</ButtonLink> }
    };
    view! {
        <div class="flex gap-2 empty:hidden">
            {move || filters.get("cursor").map(|_| link("", "First page"))}
            {move || next.get().map(|next| link(&next, "Next page"))}
        </div>
    }
}
