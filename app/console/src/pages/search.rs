//! A list's search field, kept in its address.

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate};
use leptos_router::location::Url;

use super::query_value;
use crate::ui::ButtonLink;

#[derive(Clone, Copy)]
pub struct Search {
    pub text: RwSignal<String>,
    /// The value of the list's one other parameter, if it has one.
    pub choice: RwSignal<String>,
    address: Signal<String>,
}

impl Search {
    /// `other` is that parameter's name and its default.
    pub fn at(path: &'static str, other: Option<(&'static str, &'static str)>) -> Self {
        let usual = other.map_or("", |(_, usual)| usual);
        let text = RwSignal::new(query_value("search").get_untracked().unwrap_or_default());
        let chosen = other.and_then(|(name, _)| query_value(name).get_untracked());
        let choice = RwSignal::new(chosen.unwrap_or_else(|| usual.into()));
        let address = Signal::derive(move || {
            let other = other.map(|(name, _)| format!("&{name}={}", Url::escape(&choice.read())));
            format!("{path}?search={}{}", Url::escape(&text.read()), other.unwrap_or_default())
        });
        let navigate = use_navigate();
        let in_place = || NavigateOptions { replace: true, scroll: false, ..Default::default() };
        Effect::watch(move || address.get(), move |address, _, _| navigate(address, in_place()), false);

        // The sidebar's link leads here with no query at all.
        let location = use_location();
        let is_bare =
            Memo::new(move |_| location.search.read().is_empty() && *location.pathname.read() == path);
        let start_again = move || {
            text.set(String::new());
            choice.set(usual.into());
        };
        Effect::watch(move || is_bare.get(), move |is_bare, _, _| _ = is_bare.then(start_again), false);
        Self { text, choice, address }
    }
}

#[component]
pub fn NextPage(search: Search, next: Memo<Option<String>>) -> impl IntoView {
    move || {
        let href = format!("{}&cursor={}", search.address.read(), Url::escape(&next.get()?));
        Some(view! { <ButtonLink href>"Next page"</ButtonLink> })
    }
}
