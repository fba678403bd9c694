use leptos::{html, prelude::*};

use super::{Figure, Hint};

/// A panel whose children are separated by rules.
#[component]
pub fn Card(
    #[prop(optional)] title: Option<&'static str>,
    /// Names a card that has no title.
    #[prop(optional)]
    label: Option<&'static str>,
    #[prop(optional)] about: Option<&'static str>,
    #[prop(optional, into)] actions: ViewFn,
    children: Children,
) -> impl IntoView {
    let header = title.map(|title| {
        view! {
            <header class="flex min-h-13 items-center justify-between gap-4 px-4 py-2.5 sm:px-5">
                <div class="flex flex-wrap items-baseline gap-x-3">
                    <h2 class="font-semibold">{title}</h2>
                    {about.map(|about| view! { <Hint>{about}</Hint> })}
                </div>
                {actions.run()}
            </header>
        }
    });
    view! {
        <section class="min-w-0 divide-y rounded-xl border bg-surface shadow-xs" aria-label=title.or(label)>
            {header}
            {children()}
        </section>
    }
}

#[component]
pub fn CardBody(children: Children) -> impl IntoView {
    view! { <div class="flex flex-col gap-4 p-4 sm:px-5">{children()}</div> }
}

/// A line of a card: its first child takes the room, and the rest wrap beneath it on a phone.
#[component]
pub fn CardRow(
    #[prop(optional, into)] label: Option<Signal<String>>,
    /// Whether the page's address points at it.
    #[prop(optional, into)]
    marked: Signal<bool>,
    children: Children,
) -> impl IntoView {
    let row = NodeRef::<html::Div>::new();
    Effect::new(move || {
        if let Some(row) = row.get().filter(|_| marked.get()) {
            // After the router has scrolled to the top.
            request_animation_frame(move || row.scroll_into_view());
        }
    });
    view! {
        <div
            node_ref=row
            aria-current=move || marked.get().then_some("true")
            class="flex scroll-mt-[40vh] flex-wrap items-center gap-x-5 gap-y-2 px-4 py-3 -outline-offset-2 outline-accent aria-[current]:rounded-xl aria-[current]:outline-2 sm:px-5 *:first:min-w-0 *:first:grow *:first:basis-full xl:*:first:basis-72"
            role=label.map(|_| "group")
            aria-label=move || label.map(|label| label.get())
        >
            {children()}
        </div>
    }
}

/// A shaded strip, for what is being edited or decided.
#[component]
pub fn CardFooter(children: Children) -> impl IntoView {
    view! { <div class="bg-canvas px-4 py-3 last:rounded-b-xl sm:px-5">{children()}</div> }
}

#[component]
pub fn Tiles(children: Children) -> impl IntoView {
    view! { <div class="grid gap-4 has-[form]:items-start lg:auto-cols-fr lg:grid-flow-col">{children()}</div> }
}

/// One headline figure, or a few, under a label.
#[component]
pub fn Tile(
    #[prop(into)] label: String,
    #[prop(optional, into)] marked: Signal<bool>,
    #[prop(optional, into)] actions: ViewFn,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="flex min-w-0 flex-col gap-2 rounded-xl border bg-surface p-4 shadow-xs outline-accent aria-[current]:outline-2 sm:px-5 [&>p:last-child]:mt-auto"
            aria-label=label.clone() aria-current=move || marked.get().then_some("true")>
            <header class="-mb-1 flex h-5 items-center justify-between">
                <h2 class="text-small text-muted">{label.clone()}</h2>
                <div class="-mr-2 flex">{actions.run()}</div>
            </header>
            {children()}
        </section>
    }
}

/// The part of a `CardRow` that holds meters, the same width in every row.
#[component]
pub fn RowMeter(children: Children) -> impl IntoView {
    view! { <div class="flex min-w-0 flex-col gap-2.5 max-xl:flex-1 xl:w-64">{children()}</div> }
}

#[component]
pub fn RowActions(children: Children) -> impl IntoView {
    view! { <div class="-mr-2 flex w-16 items-center justify-end text-muted">{children()}</div> }
}

/// A tile of one figure, and a line about it.
#[component]
pub fn Stat(label: &'static str, words: Memo<(String, String)>) -> impl IntoView {
    view! { <Tile label><Figure value=Signal::derive(move || words.get().0) /><Hint>{move || words.get().1}</Hint></Tile> }
}

/// Cards two to a line, where there is room. Of an odd number, the first has a line to itself.
#[component]
pub fn Halves(children: Children) -> impl IntoView {
    view! { <div class="grid grid-cols-1 gap-4 xl:grid-cols-2 xl:*:first:nth-last-[odd]:col-span-2">{children()}</div> }
}

/// A line of a card that holds a `RowLink`.
#[component]
pub fn LinkedRow(children: Children) -> impl IntoView {
    view! { <div class="relative flex items-center justify-between gap-4 px-4 py-2.5 hover:bg-ink/2 sm:px-5">{children()}</div> }
}
