use leptos::{context::Provider, html, prelude::*};

use super::{Glyph, Hint, Icon};
use crate::clock::Clock;

const CONTROL: &str = "h-9 rounded-md border border-edge bg-surface px-2.5 text-base text-ink shadow-xs \
    placeholder:text-muted focus-visible:border-accent focus-visible:outline-offset-0 focus-visible:outline-accent/25 \
    aria-invalid:border-danger aria-invalid:outline-danger/25 sm:h-8 sm:text-sm";

/// What a control learns from the `Field` around it.
#[derive(Clone)]
struct Labelled {
    id: String,
    error: Signal<Option<String>>,
}

pub(super) fn labelled_id() -> Option<String> {
    use_context::<Labelled>().map(|field| field.id)
}

/// A label, one control, and beneath it the control's mistake or else its hint.
#[component]
pub fn Field(
    label: &'static str,
    #[prop(optional, into)] hint: Option<String>,
    #[prop(optional, into)] error: Signal<Option<String>>,
    children: Children,
) -> impl IntoView {
    let id = label.to_ascii_lowercase().replace(' ', "-");
    let (control, note_id) = (id.clone(), format!("{id}-note"));
    let note = move || match error.get() {
        Some(error) => view! { <p class="text-small text-danger" role="alert">{error}</p> }.into_any(),
        None => hint.clone().map(|hint| view! { <Hint>{hint}</Hint> }).into_any(),
    };
    view! {
        <div class="flex max-w-md flex-col gap-1.5">
            <label class="text-small font-medium" for=control>{label}</label>
            <Provider value=Labelled { id, error }>{children()}</Provider>
            <div id=note_id class="empty:hidden">{note}</div>
        </div>
    }
}

#[derive(Clone, Copy, Default)]
pub enum Look {
    #[default]
    Text,
    Code,
    Count,
    /// Room for a unit, or for millions in full.
    Amount,
    Search,
    Date,
}

#[component]
pub fn Input(
    value: RwSignal<String>,
    /// Needed only outside a `Field`.
    #[prop(optional)]
    label: Option<&'static str>,
    #[prop(default = "text")] kind: &'static str,
    #[prop(optional)] look: Look,
    #[prop(optional)] placeholder: Option<&'static str>,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] focus: bool,
    #[prop(into, default = false.into())] invalid: Signal<bool>,
) -> impl IntoView {
    let input = NodeRef::<html::Input>::new();
    let is_hydrating = !untrack(|| Clock::get().is_running());
    Effect::new(move |mounted: Option<bool>| {
        let (wanted, Some(input)) = (value.get(), input.get()) else { return false };
        let is_new = mounted != Some(true);
        if is_new && focus {
            _ = input.focus();
        }
        match input.value() {
            shown if shown == wanted => {}
            // Whatever was typed or filled in before the page hydrated is kept.
            shown if is_new && is_hydrating && !shown.is_empty() => value.set(shown),
            _ => input.set_value(&wanted),
        }
        true
    });
    let field = use_context::<Labelled>();
    let error = field.as_ref().map(|field| field.error).unwrap_or_default();
    let shape = match look {
        Look::Text => "w-full min-w-0",
        Look::Code => "w-full min-w-0 font-mono sm:text-small",
        Look::Count => "w-22 tabular-nums",
        Look::Amount => "w-32 tabular-nums",
        Look::Date => "w-38 min-w-0 tabular-nums",
        Look::Search => "w-full min-w-0 sm:w-72",
    };
    view! {
        <input
            node_ref=input
            class=format!("{CONTROL} {shape}")
            type=kind
            id=field.as_ref().map(|field| field.id.clone())
            value=value.get_untracked()
            placeholder=placeholder
            autocomplete=autocomplete
            autocapitalize="none"
            spellcheck="false"
            aria-label=label
            aria-describedby=field.map(|field| format!("{}-note", field.id))
            aria-invalid=move || (invalid.get() || error.read().is_some()).then_some("true")
            on:input=move |event| value.set(event_target_value(&event))
        />
    }
}

/// A field that is still empty is not yet a mistake.
pub fn unless_blank<T>(field: RwSignal<String>, parse: impl FnOnce(&str) -> T) -> Option<T> {
    let text = field.read();
    (!text.trim().is_empty()).then(|| parse(&text))
}

/// Values, each with the words that a person sees for it.
pub type Choices = Vec<(String, String)>;

pub fn choices(pairs: &[(&str, &str)]) -> Choices {
    pairs.iter().map(|(value, words)| ((*value).to_owned(), (*words).to_owned())).collect()
}

#[component]
pub fn Select(
    value: RwSignal<String>,
    options: Choices,
    #[prop(optional, into)] label: Option<String>,
    #[prop(into, default = false.into())] invalid: Signal<bool>,
) -> impl IntoView {
    let clock = Clock::get();
    let id = labelled_id();
    let option = move |(choice, words): (String, String)| {
        let (first, sent) = (value.read_untracked() == choice, choice.clone());
        view! { <option value=sent selected=first prop:selected=move || *value.read() == choice>{words}</option> }
    };
    view! {
        <span class="relative inline-flex max-w-full items-center">
            <select
                class=format!("{CONTROL} w-full appearance-none truncate pr-8")
                id=id
                aria-label=label
                aria-invalid=move || invalid.get().then_some("true")
                disabled=move || !clock.is_running()
                on:change=move |event| value.set(event_target_value(&event))
            >
                {options.into_iter().map(option).collect_view()}
            </select>
            <span class="pointer-events-none absolute right-2 text-muted"><Icon glyph=Glyph::Chevron /></span>
        </span>
    }
}

fn tick_box(words: String, checked: Signal<bool>, on_change: Callback<bool>) -> impl IntoView {
    let clock = Clock::get();
    view! {
        <label class="flex min-h-7 w-fit items-center gap-2 text-small wrap-anywhere">
            <input
                type="checkbox"
                class="size-4 shrink-0"
                checked=checked.get_untracked()
                prop:checked=checked
                disabled=move || !clock.is_running()
                on:change=move |event| on_change.run(event_target_checked(&event))
            />
            {words}
        </label>
    }
}

#[component]
pub fn Checkbox(#[prop(into)] label: String, checked: RwSignal<bool>) -> impl IntoView {
    tick_box(label, checked.into(), Callback::new(move |now| checked.set(now)))
}

/// Any number of the options.
#[component]
pub fn Checklist(
    label: &'static str,
    #[prop(optional)] hint: Option<&'static str>,
    options: Choices,
    chosen: RwSignal<Vec<String>>,
) -> impl IntoView {
    let option = move |(choice, words): (String, String)| {
        let choice = StoredValue::new(choice);
        let toggle = move |wanted: bool| {
            let mut chosen = chosen.write();
            chosen.retain(|other| *other != *choice.read_value());
            chosen.extend(wanted.then(|| choice.get_value()));
        };
        tick_box(
            words,
            Signal::derive(move || chosen.read().contains(&choice.read_value())),
            Callback::new(toggle),
        )
    };
    view! {
        <fieldset class="max-w-md min-w-0">
            <legend class="mb-1.5 text-small font-medium">{label}</legend>
            <div class="mb-1.5 max-h-44 overflow-y-auto rounded-md border border-edge bg-surface px-2.5 py-1">
                {options.into_iter().map(option).collect_view()}
            </div>
            {hint.map(|hint| view! { <Hint>{hint}</Hint> })}
        </fieldset>
    }
}
