//! The jump box: any page, agent or tenant by a few letters of its name.

use capstan_contract::{Match, Matches, SearchQuery};
use leptos::{ev::KeyboardEvent, prelude::*, task::spawn_local};
use leptos_router::location::Url;
use wasm_bindgen::JsCast;

use crate::browser::listen;
use crate::calls::search::find_matches;
use crate::session::Session;
use crate::ui::*;

#[derive(Clone, PartialEq)]
struct Target {
    name: String,
    kind: String,
    href: String,
}

fn pages(session: &Session) -> Vec<Target> {
    let pages = [
        ("Overview", "/overview", true),
        ("Approvals", "/approvals", session.sees_approvals()),
        ("Agents", "/agents", true),
        ("Limits & budgets", "/limits", true),
        ("Tenants", "/tenants", session.reads_all()),
        ("Usage", "/usage", true),
        ("Activity", "/activity", true),
        ("Audit", "/audit", true),
        ("Settings", "/settings", true),
        ("People", "/settings/people", session.reads_all()),
        ("Prices", "/settings/prices", true),
        ("Single sign-on", "/settings/sso", session.is_admin()),
        ("Upstreams", "/settings/upstreams", session.reads_all()),
        ("Notifications", "/settings/notifications", session.reads_all()),
        ("Organization", "/settings/organization", true),
    ];
    let shown = pages.into_iter().filter(|(.., is_shown)| *is_shown);
    shown
        .map(|(name, href, _)| Target { name: name.into(), kind: "Page".into(), href: href.into() })
        .collect()
}

fn targets<'a>(matches: &'a [Match], kind: &'a str, path: &'a str) -> impl Iterator<Item = Target> + 'a {
    matches.iter().map(move |Match { id, name }| {
        let (name, kind) =
            if name.is_empty() || name == id { (id, kind.into()) } else { (name, format!("{kind} {id}")) };
        Target { name: name.clone(), kind, href: format!("{path}/{}", Url::escape(id)) }
    })
}

/// Opens on Ctrl-K or Cmd-K, and whenever `is_open` is set.
#[component]
pub fn Jump(is_open: RwSignal<bool>) -> impl IntoView {
    Effect::new(move || {
        listen(&window(), "keydown", move |event| {
            let Some(key) = event.dyn_ref::<KeyboardEvent>() else { return };
            if (key.ctrl_key() || key.meta_key()) && !key.alt_key() && key.key().eq_ignore_ascii_case("k") {
                event.prevent_default();
                is_open.update(|is_open| *is_open = !*is_open);
            }
        });
    });
    move || is_open.get().then(|| jump_box(is_open))
}

fn jump_box(is_open: RwSignal<bool>) -> AnyView {
    let (text, active) = (RwSignal::<String>::default(), RwSignal::new(0));
    // The server's last answer, with the text that it answers.
    let (found, failure) = (RwSignal::<(String, Matches)>::default(), RwSignal::new(None));
    let is_entered = RwSignal::new(false);
    let search = move |search: String| async move {
        let reply = find_matches(SearchQuery { search: search.clone() }).await;
        if text.try_get_untracked().as_ref() == Some(&search) {
            failure.set(reply.as_ref().err().map(|failure| failure.0.detail.clone()));
            found.set((search, reply.unwrap_or_default()));
        }
    };
    let on_typed = move |text: &String| {
        active.set(0);
        spawn_local(search(text.clone()));
    };
    Effect::watch(move || text.get(), move |text, _, _| on_typed(text), false);
    let is_current = move || found.read().0 == *text.read();

    let pages = pages(&Session::get());
    let offered = Memo::new(move |_| {
        let (typed, found) = (text.read().trim().to_ascii_lowercase(), found.read());
        let word_start = format!(" {typed}");
        let pages =
            pages.iter().filter(|page| format!(" {}", page.name.to_ascii_lowercase()).contains(&word_start));
        let others = targets(&found.1.agents, "Agent", "/agents").chain(targets(
            &found.1.tenants,
            "Tenant",
            "/tenants",
        ));
        pages.cloned().chain(others).collect::<Vec<_>>()
    });
    let option_at = |n: usize| {
        document().get_element_by_id(&format!("jump-{n}"))?.dyn_into::<web_sys::HtmlElement>().ok()
    };
    // Enter waits for the answer to what was typed. It clicks the link, so unsaved edits still ask first.
    Effect::new(move || {
        if is_entered.get() && is_current() {
            is_entered.set(false);
            let chosen = active.get_untracked();
            request_animation_frame(move || _ = option_at(chosen).map(|option| option.click()));
        }
    });
    let on_key = move |event: KeyboardEvent| {
        let count = offered.read().len().max(1);
        match event.key().as_str() {
            "ArrowDown" => active.set((active.get() + 1) % count),
            "ArrowUp" => active.set((active.get() + count - 1) % count),
            "Enter" if !event.is_composing() => is_entered.set(true),
            _ => return,
        }
        event.prevent_default();
    };
    let option = move |(n, Target { name, kind, href }): (usize, Target)| {
        view! {
            <a id=format!("jump-{n}") href=href role="option" tabindex="-1"
                class="flex h-9 items-center justify-between gap-4 rounded-md px-2.5 hover:bg-sunken aria-selected:bg-accent-soft"
                aria-selected=move || (active.get() == n).to_string()>
                <span class="truncate">{name}</span>
                <span class="max-w-1/2 shrink-0 truncate text-xs text-muted">{kind}</span>
            </a>
        }
    };
    let is_empty = move || offered.read().is_empty();
    let remark = move || {
        failure.get().or_else(|| (is_empty() && is_current()).then(|| "Nothing has that name or id.".into()))
    };
    view! {
        <Dialog title="Jump to" on_close=move || is_open.set(false)>
            <div on:keydown=on_key>
                <Input value=text label="Page, agent or tenant" placeholder="Page, agent or tenant"
                    attr:role="combobox"
                    attr:aria-autocomplete="list"
                    attr:aria-controls="jump-targets"
                    attr:aria-expanded=move || (!is_empty()).to_string()
                    attr:aria-activedescendant=move || (!is_empty()).then(|| format!("jump-{}", active.get())) />
            </div>
            <div id="jump-targets" role="listbox" aria-label="Matches" class="-my-1" hidden=is_empty on:click=move |_| is_open.set(false)>
                {move || offered.get().into_iter().enumerate().map(option).collect_view()}
            </div>
            {move || remark().map(|remark| view! { <Notice>{remark}</Notice> })}
        </Dialog>
    }
    .into_any()
}
