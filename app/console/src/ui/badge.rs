use leptos::prelude::*;

use super::{Glyph, Icon};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Neutral,
    Good,
    Warning,
    Danger,
}

impl Tone {
    pub(super) fn colours(self) -> &'static str {
        match self {
            Self::Neutral => "bg-sunken text-muted",
            Self::Good => "bg-accent-soft text-accent",
            Self::Warning => "bg-warning-soft text-warning",
            Self::Danger => "bg-danger-soft text-danger",
        }
    }
}

#[component]
pub fn Badge(#[prop(optional)] tone: Tone, #[prop(optional)] dot: bool, children: Children) -> impl IntoView {
    let class = format!(
        "inline-flex h-5 shrink-0 items-center gap-1.5 whitespace-nowrap rounded-full px-2 text-xs font-medium {}",
        tone.colours()
    );
    view! {
        <span class=class>
            {dot.then(|| view! { <span class="size-1.5 rounded-full bg-current"></span> })}
            {children()}
        </span>
    }
}

/// A filter that is in force, with a link to the page without it.
#[component]
pub fn Chip(words: String, without: String) -> impl IntoView {
    let label = format!("Remove the filter {words}");
    view! {
        <span class="inline-flex max-w-full items-center rounded-md bg-accent-soft pl-2.5 text-small font-medium text-accent">
            <span class="truncate">{words}</span>
            <a href=without class="grid size-7 shrink-0 place-items-center rounded-md hover:text-ink" aria-label=label>
                <Icon glyph=Glyph::Close small=true />
            </a>
        </span>
    }
}
