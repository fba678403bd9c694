use chrono::{DateTime, Utc};
use leptos::prelude::*;

use super::Tone;
use crate::clock::Clock;

/// A name that a machine reads: a tool, a target, an id.
#[component]
pub fn Code(#[prop(into)] text: String) -> impl IntoView {
    view! {
        <code class="box-decoration-clone rounded-md bg-ink/6 px-1.5 py-0.5 font-mono text-[0.9em] font-normal wrap-anywhere text-ink">
            {text}
        </code>
    }
}

#[component]
pub fn Hint(children: Children) -> impl IntoView {
    view! { <p class="text-small wrap-anywhere text-muted">{children()}</p> }
}

/// A line with a quieter one beneath it.
#[component]
pub fn Titled(
    #[prop(into)] detail: Signal<String>,
    /// The words and address of a link that ends the quieter line.
    #[prop(optional_no_strip)]
    link: Option<(&'static str, String)>,
    children: Children,
) -> impl IntoView {
    let link = link.map(|(words, href)| view! { " · " <span class="whitespace-nowrap"><TextLink href>{words}</TextLink></span> });
    view! {
        <div class="min-w-0">
            <div class="leading-6 wrap-anywhere">{children()}</div>
            <Hint>{detail}{link}</Hint>
        </div>
    }
}

#[component]
pub fn TextLink(#[prop(into)] href: String, children: Children) -> impl IntoView {
    view! {
        <a href=href class="font-medium underline decoration-current/40 underline-offset-2 hover:decoration-current">
            {children()}
        </a>
    }
}

/// A date and time in the reader's zone.
#[component]
pub fn Moment(at: DateTime<Utc>) -> impl IntoView {
    let clock = Clock::get();
    view! { <time class="whitespace-nowrap tabular-nums" datetime=at.to_rfc3339()>{move || clock.moment(at)}</time> }
}

/// How long ago, with the moment itself on hover.
#[component]
pub fn Since(at: DateTime<Utc>) -> impl IntoView {
    let clock = Clock::get();
    view! {
        <time class="whitespace-nowrap tabular-nums" datetime=at.to_rfc3339() title=move || clock.moment(at)>
            {move || format!("{} ago", clock.since(at))}
        </time>
    }
}

/// A headline number.
#[component]
pub fn Figure(#[prop(into)] value: Signal<String>) -> impl IntoView {
    view! { <p class="text-2xl font-semibold tracking-tight tabular-nums">{value}</p> }
}

/// What is wrong with, or doubtful about, the fields above it.
#[component]
pub fn Remark(tone: Tone, children: Children) -> impl IntoView {
    let (class, role) = match tone {
        Tone::Danger => ("text-small wrap-anywhere text-danger", Some("alert")),
        _ => ("text-small wrap-anywhere text-warning", None),
    };
    view! { <p class=class role=role>{children()}</p> }
}

/// Names with their values.
#[component]
pub fn Facts(facts: Vec<(&'static str, String)>) -> impl IntoView {
    let fact = |(name, value): (&'static str, String)| {
        view! {
            <div class="min-w-0">
                <dt class="text-xs text-muted">{name}</dt>
                <dd class="mt-0.5 wrap-anywhere">{value}</dd>
            </div>
        }
    };
    view! { <dl class="flex flex-wrap gap-x-10 gap-y-3">{facts.into_iter().map(fact).collect_view()}</dl> }
}
