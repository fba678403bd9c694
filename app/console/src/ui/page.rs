use leptos::prelude::*;
use leptos_meta::Title;

use super::Hint;

/// A number that leads the tab's title while it is above zero.
#[derive(Clone, Copy)]
pub struct TitleCount(pub RwSignal<u64>);

#[component]
pub fn Page(
    #[prop(into)] title: Signal<String>,
    /// The name and address of the page above this one.
    #[prop(optional)]
    parent: Option<(&'static str, &'static str)>,
    #[prop(optional)] about: Option<&'static str>,
    #[prop(optional, into)] badges: ViewFn,
    #[prop(optional, into)] actions: ViewFn,
    children: Children,
) -> impl IntoView {
    let crumb = parent.map(|(name, href)| {
        view! {
            <p class="text-small text-muted md:-mt-5"><a href=href class="hover:text-ink">{name}</a>" /"</p>
        }
    });
    let count = use_context::<TitleCount>();
    let lead = move || {
        count.map(|count| count.0.get()).filter(|count| *count > 0).map(|count| format!("({count}) "))
    };
    view! {
        <Title text=move || tab_title(&format!("{}{}", lead().unwrap_or_default(), title.read())) />
        <div class="flex flex-col gap-4">
            <header>
                {crumb}
                <div class="flex min-h-9 flex-wrap items-center gap-x-3 gap-y-2">
                    <h1 class="text-[1.375rem] font-semibold tracking-tight wrap-anywhere">{title}</h1>
                    {badges.run()}
                    <div class="ml-auto flex gap-2">{actions.run()}</div>
                </div>
                {about.map(|about| view! { <Hint>{about}</Hint> })}
            </header>
            {children()}
        </div>
    }
}

fn tab_title(title: &str) -> String {
    let text = format!("{title} · Capstan");
    // On the server, leptos_meta writes a title into the page unescaped. In the browser it sets text.
    if cfg!(feature = "ssr") { text.replace('&', "&amp;").replace('<', "&lt;") } else { text }
}

/// A page for someone who is not signed in.
#[component]
pub fn Doorway(title: &'static str, #[prop(into)] about: String, children: Children) -> impl IntoView {
    view! {
        <Title text=tab_title(title) />
        <div class="mx-auto flex max-w-sm flex-col items-center pt-[10vh]">
            <img src="/icon.svg" alt="Capstan" class="size-10" />
            <h1 class="mt-5 mb-1 text-xl font-semibold tracking-tight">{title}</h1>
            <div class="text-center"><Hint>{about}</Hint></div>
            <div class="mt-6 flex w-full flex-col gap-4 rounded-xl border bg-surface p-6 shadow-xs [&_button]:grow">
                {children()}
            </div>
        </div>
    }
}

#[component]
pub fn Tabs(label: &'static str, children: Children) -> impl IntoView {
    view! { <nav class="mb-1 flex flex-wrap gap-x-3 border-b sm:gap-x-6" aria-label=label>{children()}</nav> }
}

#[component]
pub fn Tab(
    #[prop(into)] href: String,
    #[prop(into)] current: Signal<bool>,
    children: Children,
) -> impl IntoView {
    view! {
        <a
            href=href
            class="-mb-px border-b-2 border-transparent py-2 font-medium whitespace-nowrap text-muted hover:text-ink aria-[current]:border-accent aria-[current]:text-ink"
            aria-current=move || current.get().then_some("page")
        >
            {children()}
        </a>
    }
}
