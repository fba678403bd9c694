use leptos::{prelude::*, task::spawn_local};

use super::{Glyph, IconButton, Notice, Toasts, Tone};
use crate::browser;

#[component]
pub fn CodeBlock(#[prop(into)] label: String, #[prop(into)] text: Signal<String>) -> impl IntoView {
    let (toasts, action) = (Toasts::get(), format!("Copy: {label}"));
    let copy = move || {
        spawn_local(async move {
            let copied = browser::copy(&text.get_untracked()).await;
            toasts.show(if copied { "Copied" } else { "This browser refused. Select the text and copy it." });
        });
    };
    view! {
        <figure class="flex items-start gap-2 rounded-lg border bg-canvas p-1.5 text-left" aria-label=label>
            <pre class="min-w-0 grow p-1.5 font-mono text-small whitespace-pre-wrap wrap-anywhere select-all">{text}</pre>
            <IconButton glyph=Glyph::Copy label=action on_click=copy />
        </figure>
    }
}

/// A key, token or link that the server keeps only as a hash.
#[component]
pub fn SecretOnce(label: &'static str, secret: String) -> impl IntoView {
    view! {
        <CodeBlock label text=secret />
        <Notice tone=Tone::Warning>"Copy it now. It is not shown again."</Notice>
    }
}
