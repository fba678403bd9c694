//! Clicks are props, not `on:click` on the component. When Leptos redraws a component in place it keeps
//! the listeners that were spread onto it, so a button would also do what the one before it did.

use leptos::prelude::*;

use super::{Glyph, Icon};
use crate::clock::Clock;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ButtonKind {
    #[default]
    Plain,
    Primary,
    Danger,
    /// Reads as a link inside a sentence.
    Inline,
}

impl ButtonKind {
    fn class(self) -> String {
        let colours = match self {
            Self::Plain => "border-edge bg-surface text-ink hover:bg-sunken",
            Self::Primary => "border-accent bg-accent text-on-accent hover:brightness-110",
            Self::Danger => "border-danger bg-danger text-surface hover:brightness-110",
            Self::Inline => return "font-medium underline underline-offset-2".to_owned(),
        };
        format!(
            "inline-flex h-9 shrink-0 items-center justify-center gap-1.5 whitespace-nowrap rounded-md border \
             px-3 text-small font-medium shadow-xs data-off:opacity-50 sm:h-8 {colours}"
        )
    }
}

/// Inert until the page has hydrated, so that no click is lost and no form is sent half wired.
#[component]
pub fn Button(
    #[prop(optional)] kind: ButtonKind,
    #[prop(optional)] glyph: Option<Glyph>,
    /// Without this it submits its form.
    #[prop(optional, into)]
    on_click: Option<Callback<()>>,
    /// The key that does the same.
    #[prop(optional)]
    shortcut: Option<&'static str>,
    #[prop(into, default = false.into())] disabled: Signal<bool>,
    children: Children,
) -> impl IntoView {
    let clock = Clock::get();
    view! {
        <button
            type=if on_click.is_none() { "submit" } else { "button" }
            class=kind.class()
            disabled=move || disabled.get() || !clock.is_running()
            data-off=move || disabled.get()
            aria-keyshortcuts=shortcut
            on:click=move |_| _ = on_click.map(|on_click| on_click.run(()))
        >
            {glyph.map(|glyph| view! { <Icon glyph /> })}
            {children()}
            {shortcut.map(|key| view! {
                <kbd class="ml-0.5 rounded border border-current/30 px-1 font-sans text-[11px]/4 max-sm:hidden" aria-hidden="true">
                    {key}
                </kbd>
            })}
        </button>
    }
}

#[component]
pub fn ButtonLink(
    #[prop(into)] href: String,
    #[prop(optional)] download: bool,
    children: Children,
) -> impl IntoView {
    view! { <a href=href class=ButtonKind::Plain.class() download=download.then_some("")>{children()}</a> }
}

const ICON_CONTROL: &str =
    "inline-grid size-8 shrink-0 place-items-center rounded-md text-muted hover:bg-sunken hover:text-ink";

#[component]
pub fn IconLink(glyph: Glyph, label: &'static str, href: String) -> impl IntoView {
    view! { <a href=href class=ICON_CONTROL aria-label=label title=label><Icon glyph /></a> }
}

#[component]
pub fn IconButton(
    glyph: Glyph,
    #[prop(into)] label: String,
    #[prop(into)] on_click: Callback<()>,
    #[prop(optional)] expanded: Option<RwSignal<bool>>,
) -> impl IntoView {
    let clock = Clock::get();
    view! {
        <button
            type="button"
            class=ICON_CONTROL
            aria-label=label.clone()
            title=label
            aria-expanded=move || expanded.map(|expanded| expanded.get().to_string())
            on:click=move |_| on_click.run(())
            disabled=move || !clock.is_running()
        >
            <Icon glyph />
        </button>
    }
}
