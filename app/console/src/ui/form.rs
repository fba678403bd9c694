use leptos::{ev::SubmitEvent, prelude::*};

use super::{Button, ButtonKind, Notice, Tone};
use crate::task::Task;

#[component]
pub fn Form(
    task: Task,
    #[prop(optional)] label: Option<&'static str>,
    #[prop(into)] on_submit: Callback<()>,
    children: Children,
) -> impl IntoView {
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        <form class="flex flex-col gap-4" method="post" novalidate aria-label=label on:submit=submit on:input=move |_| task.clear()>
            {children()}
            <TaskError task />
        </form>
    }
}

/// Whatever went wrong that no field shows.
#[component]
pub fn TaskError(task: Task) -> impl IntoView {
    move || task.unplaced_error().map(|error| view! { <Notice tone=Tone::Danger>{error}</Notice> })
}

#[component]
pub fn FormActions(
    task: Task,
    #[prop(default = "Save")] verb: &'static str,
    #[prop(default = ButtonKind::Primary)] kind: ButtonKind,
    #[prop(into, default = true.into())] ready: Signal<bool>,
    #[prop(optional, into)] on_cancel: Option<Callback<()>>,
) -> impl IntoView {
    view! {
        <div class="flex gap-2" class=("ml-auto", on_cancel.is_some())>
            {on_cancel.map(|cancel| view! { <Button on_click=cancel>"Cancel"</Button> })}
            <Button kind disabled=Signal::derive(move || task.is_busy() || !ready.get())>{verb}</Button>
        </div>
    }
}

/// Words and controls on one line, wrapping as a sentence does.
#[component]
pub fn Inline(children: Children) -> impl IntoView {
    view! { <div class="flex flex-wrap items-center gap-2">{children()}</div> }
}

/// Short fields, two to a line.
#[component]
pub fn FieldGrid(children: Children) -> impl IntoView {
    view! { <div class="grid grid-cols-2 gap-x-4 gap-y-3">{children()}</div> }
}

/// A list's search field, and a filter at the other end.
#[component]
pub fn SearchBar(children: Children) -> impl IntoView {
    view! { <div class="flex justify-between gap-2 *:last:shrink-0">{children()}</div> }
}

/// Shown over an editor whose subject was saved by someone else meanwhile.
#[component]
pub fn TheirChange(#[prop(into)] now: Signal<Option<String>>) -> impl IntoView {
    move || {
        let words = format!(
            "Someone else changed this while you were editing. {}. Saving replaces that.",
            now.get()?
        );
        Some(view! { <Notice tone=Tone::Warning>{words}</Notice> })
    }
}
