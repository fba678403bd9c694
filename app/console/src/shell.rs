//! What surrounds every page for someone signed in: a sidebar, or on a phone a bar with a menu.

use leptos::prelude::*;
use leptos_router::hooks::use_location;

use crate::jump::Jump;
use crate::live::{Live, LiveMark};
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;
use crate::{browser, calls};

#[component]
pub fn Shell(#[prop(into)] routing: Signal<bool>, children: Children) -> impl IntoView {
    let session = Session::get();
    let (is_demo, sees_approvals) = (session.me.is_demo, session.sees_approvals());
    let sees_tenants = session.reads_all();
    let (menu_open, jumping) = (RwSignal::new(false), RwSignal::new(false));
    view! {
        <a href="#page" rel="external" class="fixed -top-20 left-2 z-40 rounded-md bg-surface px-3 py-2 focus:top-2">
            "Skip to the page"
        </a>
        <div class="fixed inset-x-0 top-0 z-40 h-0.5 animate-pulse bg-accent" hidden=move || !routing.get()></div>
        <header class="sticky top-0 z-20 flex flex-col bg-canvas max-md:border-b md:fixed md:h-dvh md:w-56 md:border-r">
            <div class="flex h-14 shrink-0 items-center gap-2.5 px-4 md:mt-3.5 md:px-5">
                <img src="/icon.svg" alt="" class="size-6" />
                <span class="text-base font-semibold tracking-tight">"Capstan"</span>
                <span class="ml-auto"><LiveMark /></span>
                <span class="-mr-1.5 flex items-center md:hidden">
                    <WaitingCount />
                    <IconButton glyph=Glyph::Menu label="Menu" expanded=menu_open
                        on_click=move || menu_open.update(|open| *open = !*open) />
                </span>
            </div>
            <div class="flex grow flex-col gap-3 px-3 pt-1 pb-3" class=("max-md:hidden", move || !menu_open.get())>
                <nav class="flex grow flex-col gap-0.5" aria-label="Main" on:click=move |_| menu_open.set(false)>
                    <button type="button" aria-keyshortcuts="Control+K Meta+K" on:click=move |_| jumping.set(true)
                        class="mb-2 flex h-10 items-center gap-2.5 rounded-lg border bg-surface px-2.75 text-muted shadow-xs hover:text-ink md:h-8.5">
                        <Icon glyph=Glyph::Search />
                        "Jump to"
                        <kbd class="ml-auto font-sans text-xs max-md:hidden" aria-hidden="true">"Ctrl K"</kbd>
                    </button>
                    <Destination href="/overview" glyph=Glyph::Overview>"Overview"</Destination>
                    <Destination href="/agents" glyph=Glyph::Agent>"Agents"</Destination>
                    {sees_approvals.then(|| view! {
                        <Destination href="/approvals" glyph=Glyph::Inbox>"Approvals" <WaitingCount /></Destination>
                    })}
                    <Destination href="/limits" glyph=Glyph::Gauge>"Limits & budgets"</Destination>
                    {sees_tenants.then(|| view! { <Destination href="/tenants" glyph=Glyph::Tenants>"Tenants"</Destination> })}
                    <Destination href="/usage" glyph=Glyph::Chart>"Usage"</Destination>
                    <Destination href="/activity" glyph=Glyph::Activity>"Activity"</Destination>
                    <Destination href="/audit" glyph=Glyph::History>"Audit"</Destination>
                    <Destination href="/settings" glyph=Glyph::Sliders>"Settings"</Destination>
                </nav>
                {is_demo.then(|| view! {
                    <Notice tone=Tone::Warning><b>"Demo."</b>" These agents and their traffic are simulated."</Notice>
                })}
                <Account />
            </div>
        </header>
        <main id="page" class="md:pl-56">
            <div class="mx-auto max-w-300 px-4 pt-5 pb-16 md:px-10 md:pt-10">{children()}</div>
        </main>
        <Jump is_open=jumping />
    }
}

#[component]
fn Destination(href: &'static str, glyph: Glyph, children: Children) -> impl IntoView {
    let path = use_location().pathname;
    view! {
        <a
            href=href
            class="flex h-10 items-center gap-2.5 rounded-lg px-3 font-medium text-muted hover:bg-ink/4 hover:text-ink aria-[current]:bg-accent-soft aria-[current]:text-accent md:h-8.5"
            aria-current=move || path.read().starts_with(href).then_some("page")
        >
            <Icon glyph />
            {children()}
        </a>
    }
}

#[component]
fn WaitingCount() -> impl IntoView {
    let waiting = Live::get().waiting;
    view! {
        <span class="ml-auto flex tabular-nums" hidden=move || waiting.get() == 0>
            <Badge tone=Tone::Warning>{move || waiting.get().to_string()}<span class="sr-only">" waiting"</span></Badge>
        </span>
    }
}

#[component]
fn Account() -> impl IntoView {
    let me = Session::get().me;
    let task = Task::default();
    let sign_out = move || task.run(calls::account::sign_out(), |()| browser::visit("/sign-in"));
    view! {
        <TaskError task />
        <div class="flex items-center gap-1 border-t pt-3 pl-2">
            <div class="min-w-0 grow text-small">
                <p class="truncate font-medium">{me.email.to_string()}</p>
                <p class="text-xs text-muted capitalize">{me.role.as_str()}</p>
            </div>
            <IconButton glyph=Glyph::SignOut label="Sign out" on_click=sign_out />
        </div>
    }
}
