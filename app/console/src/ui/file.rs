use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::field::labelled_id;
use crate::browser::chosen_file;

/// Goes inside a `Field`.
#[component]
pub fn FileInput(accept: &'static str, on_choose: impl Fn(Option<JsValue>) + 'static) -> impl IntoView {
    view! {
        <input
            type="file"
            id=labelled_id()
            accept=accept
            class="w-full text-small text-muted file:mr-3 file:h-8 file:cursor-pointer file:rounded-md file:border file:border-edge file:bg-surface file:px-3 file:font-medium file:text-ink"
            on:change=move |event| on_choose(chosen_file(&event))
        />
    }
}
