use leptos::{html, prelude::*};

use super::{ButtonKind, Form, FormActions, Glyph, Hint, IconButton};
use crate::browser::hand_focus_back;
use crate::task::Task;

/// A modal dialog, open for as long as it is rendered.
#[component]
pub fn Dialog(
    #[prop(into)] title: String,
    #[prop(into)] on_close: Callback<()>,
    children: Children,
) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || _ = dialog.get().map(|dialog| dialog.show_modal()));
    hand_focus_back();
    view! {
        <dialog
            node_ref=dialog
            class="mx-auto mt-[10vh] max-h-[85vh] w-120 max-w-[calc(100vw-2rem)] rounded-xl border bg-surface p-5 text-left text-ink shadow-2xl backdrop:bg-scrim"
            aria-label=title.clone()
            on:cancel=move |_: leptos::ev::Event| on_close.run(())
        >
            <h2 class="mb-4 pr-8 text-base font-semibold wrap-anywhere">{title.clone()}</h2>
            <div class="flex flex-col gap-4">{children()}</div>
            <div class="absolute top-4 right-4">
                <IconButton glyph=Glyph::Close label="Close" on_click=on_close />
            </div>
        </dialog>
    }
}

/// Asks before something that cannot be taken back.
#[component]
pub fn Confirm(
    #[prop(into)] title: String,
    #[prop(into)] consequence: String,
    verb: &'static str,
    task: Task,
    #[prop(into)] on_confirm: Callback<()>,
    #[prop(into)] on_close: Callback<()>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    task.clear();
    view! {
        <Dialog title on_close>
            <Form task on_submit=on_confirm>
                <Hint>{consequence}</Hint>
                {children.map(|children| children())}
                <FormActions task verb kind=ButtonKind::Danger on_cancel=on_close />
            </Form>
        </Dialog>
    }
}
