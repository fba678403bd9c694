use leptos::{ev::KeyboardEvent, prelude::*};

use super::{Input, Look};

const SHOWN: usize = 8;

/// A text field that offers those of `known` which contain what is typed, and takes anything.
#[component]
pub fn Suggest(
    label: &'static str,
    placeholder: &'static str,
    value: RwSignal<String>,
    #[prop(into)] known: Signal<Vec<String>>,
    #[prop(into)] invalid: Signal<bool>,
) -> impl IntoView {
    let open = RwSignal::new(false);
    let active = RwSignal::new(None::<usize>);
    // New traffic does not reorder the list while someone is choosing from it.
    let offered = Memo::new(move |_| {
        let typed = value.read().trim().to_ascii_lowercase();
        let fits = |name: &&String| **name != typed && name.to_ascii_lowercase().contains(&typed);
        let all = known.read_untracked();
        all.iter().filter(fits).take(if open.get() { SHOWN } else { 0 }).cloned().collect::<Vec<_>>()
    });
    let show = move |shown| {
        open.set(shown);
        active.set(None);
    };
    let choose = move |name: String| {
        value.set(name);
        show(false);
    };
    let on_key = move |event: KeyboardEvent| {
        let count = offered.read().len();
        let chosen = active.get().and_then(|n| offered.read().get(n).cloned());
        match (event.key().as_str(), chosen) {
            ("ArrowDown", _) if count == 0 => show(true),
            ("ArrowDown", _) => active.set(Some(active.get().map_or(0, |n| (n + 1) % count))),
            ("ArrowUp", _) if count > 0 => active.set(Some((active.get().unwrap_or(0) + count - 1) % count)),
            ("Enter", Some(name)) => choose(name),
            ("Escape", _) if count > 0 => show(false),
            _ => return,
        }
        event.prevent_default();
    };
    let option = move |(n, name): (usize, String)| {
        let chosen = name.clone();
        view! {
            <li
                id=format!("suggestion-{n}")
                role="option"
                class="cursor-pointer truncate rounded-md px-2 py-1.5 font-mono text-small hover:bg-sunken aria-selected:bg-accent-soft"
                aria-selected=move || (active.get() == Some(n)).to_string()
                on:mousedown=move |event| {
                    event.prevent_default();
                    choose(chosen.clone());
                }
            >
                {name}
            </li>
        }
    };
    view! {
        <div class="relative w-56 max-w-full" on:keydown=on_key on:input=move |_| show(true)
            on:focusin=move |_| show(true) on:focusout=move |_| show(false)>
            <Input value label placeholder invalid look=Look::Code
                attr:role="combobox"
                attr:aria-autocomplete="list"
                attr:aria-controls="suggestions"
                attr:aria-expanded=move || (!offered.read().is_empty()).to_string()
                attr:aria-activedescendant=move || active.get().map(|n| format!("suggestion-{n}")) />
            <ul id="suggestions" role="listbox" aria-label="Seen in traffic" hidden=move || offered.read().is_empty()
                class="absolute top-full z-10 mt-1 w-full rounded-lg border bg-surface p-1 shadow-lg">
                {move || offered.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
        </div>
    }
}
