use leptos::prelude::*;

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
