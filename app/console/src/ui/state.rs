use leptos::prelude::*;

use super::{Glyph, Icon, Tone};

#[component]
pub fn Empty(
    glyph: Glyph,
    #[prop(into)] title: String,
    #[prop(into)] about: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="flex flex-col items-center px-5 py-10 text-center">
            <span class="mb-3 grid size-10 place-items-center rounded-xl border bg-canvas text-muted"><Icon glyph /></span>
            <p class="font-medium">{title}</p>
            <p class="mt-1 max-w-md text-small wrap-anywhere text-muted">{about}</p>
            {children.map(|children| view! { <div class="mt-4 max-w-full">{children()}</div> })}
        </div>
    }
}

#[component]
pub fn Loading() -> impl IntoView {
    view! {
        <div class="flex animate-pulse flex-col gap-4" role="status" aria-label="Loading">
            <div class="h-8 w-56 rounded-lg bg-line"></div>
            <div class="h-28 rounded-xl bg-sunken"></div>
            <div class="h-64 rounded-xl bg-sunken"></div>
        </div>
    }
}

#[component]
pub fn Notice(#[prop(optional)] tone: Tone, children: Children) -> impl IntoView {
    let glyph = if tone == Tone::Good { Glyph::Check } else { Glyph::Alert };
    view! {
        <div
            class=format!("flex gap-2 rounded-lg px-3 py-2 text-small {}", tone.colours())
            role=if tone == Tone::Danger { "alert" } else { "status" }
        >
            <span class="mt-0.5"><Icon glyph /></span>
            <div class="min-w-0 wrap-anywhere">{children()}</div>
        </div>
    }
}

/// Dims what is about to be replaced.
#[component]
pub fn Awaiting(busy: Signal<bool>, children: Children) -> impl IntoView {
    view! {
        <div class="flex flex-col gap-4 transition-opacity aria-busy:opacity-50 aria-busy:delay-150" aria-busy=move || busy.get().then_some("true")>
            {children()}
        </div>
    }
}
