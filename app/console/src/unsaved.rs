//! Asks before edits are lost.

use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::browser::{happened_in, listen};

/// The address of each form that holds edits.
#[derive(Clone, Copy, Default)]
struct Unsaved(StoredValue<Vec<String>>);

/// True if the person is content to lose their edits.
pub fn may_discard() -> bool {
    window().confirm_with_message("You have unsaved changes. Discard them?").unwrap_or(true)
}

/// Call it before the router is made, so that it hears the back button first.
pub fn provide() {
    let unsaved = Unsaved::default();
    provide_context(unsaved);
    if !cfg!(feature = "hydrate") {
        return;
    }
    let address = move || unsaved.0.read_value().last().cloned();
    listen(&window(), "beforeunload", move |event| {
        if address().is_some() {
            event.prevent_default();
        }
    });
    listen(&window(), "click", move |event| {
        if address().is_some() && happened_in(&event, "a[href^='/']") && !may_discard() {
            event.prevent_default();
        }
    });
    listen(&window(), "popstate", move |event| {
        // The address has changed already, so staying means putting it back.
        if let (Some(address), Ok(history)) = (address().filter(|_| !may_discard()), window().history()) {
            event.stop_immediate_propagation();
            _ = history.push_state_with_url(&JsValue::NULL, "", Some(&address));
        }
    });
}

/// While `edited`, following a link, going back and closing the tab all ask first.
pub fn guard(edited: Memo<bool>) {
    let Unsaved(addresses) = expect_context();
    Effect::new(move || {
        if edited.get() {
            addresses.write_value().push(location().href().unwrap_or_default());
            on_cleanup(move || _ = addresses.write_value().pop());
        }
    });
}
