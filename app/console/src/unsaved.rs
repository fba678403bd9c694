//! Asks before edits are lost.

use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::browser::{happened_in, listen};

/// True if the person is content to lose their edits.
pub fn may_discard() -> bool {
    window().confirm_with_message("You have unsaved changes. Discard them?").unwrap_or(true)
}

/// While `edited`, following a link, going back and closing the tab all ask first.
pub fn guard(edited: Memo<bool>) {
    Effect::new(move || {
        if !edited.get() {
            return;
        }
        let here = location().href().ok();
        listen(&window(), "beforeunload", |event| event.prevent_default());
        listen(&window(), "click", |event| {
            if happened_in(&event, "a[href^='/']") && !may_discard() {
                event.prevent_default();
            }
        });
        // By now the address has changed, but the router has not heard of it.
        listen(&window(), "popstate", move |event| {
            if !may_discard() {
                event.stop_immediate_propagation();
                _ = window()
                    .history()
                    .and_then(|history| history.push_state_with_url(&JsValue::NULL, "", here.as_deref()));
            }
        });
    });
}
