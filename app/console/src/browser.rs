//! The few browser interfaces that Leptos does not wrap. Call them only from effects and event handlers.

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::js_sys::{Function, JSON, Promise, Reflect, futures::JsFuture};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(extends = web_sys::EventTarget)]
    pub type EventSource;

    #[wasm_bindgen(constructor)]
    pub fn new(url: &str) -> EventSource;

    #[wasm_bindgen(method)]
    pub fn close(this: &EventSource);

    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = writeText)]
    fn write_text(text: &str) -> Result<Promise, JsValue>;

    fn fetch(url: &str, request: &JsValue) -> Promise;

    type Response;

    #[wasm_bindgen(method, getter)]
    fn ok(this: &Response) -> bool;

    #[wasm_bindgen(method)]
    fn text(this: &Response) -> Promise;
}

/// The file just chosen in a file field.
pub fn chosen_file(event: &web_sys::Event) -> Option<JsValue> {
    let files = Reflect::get(event.target()?.as_ref(), &"files".into()).ok()?;
    Reflect::get_u32(&files, 0).ok().filter(JsValue::is_object)
}

/// Posts a file. Gives whether that succeeded and the reply's text, or `None` if no reply came.
pub async fn upload(url: &str, file: &JsValue, if_match: Option<i64>) -> Option<(bool, String)> {
    let mut request =
        serde_json::json!({ "method": "POST", "headers": { "content-type": "application/json" } });
    if let Some(version) = if_match {
        request["headers"]["if-match"] = format!("\"{version}\"").into();
    }
    let request = JSON::parse(&request.to_string()).ok()?;
    Reflect::set(&request, &"body".into(), file).ok()?;
    let response: Response = JsFuture::from(fetch(url, &request)).await.ok()?.unchecked_into();
    Some((response.ok(), JsFuture::from(response.text()).await.ok()?.as_string()?))
}

/// Browsers refuse on a site that is neither HTTPS nor local.
pub async fn copy(text: &str) -> bool {
    match write_text(text) {
        Ok(written) => JsFuture::from(written).await.is_ok(),
        Err(_) => false,
    }
}

pub async fn pause(time: std::time::Duration) {
    let over = Promise::new(&mut |resolve, _| set_timeout(move || _ = resolve.call0(&JsValue::NULL), time));
    _ = JsFuture::from(over).await;
}

/// Loads a page afresh, as is needed when the person signed in changes.
pub fn visit(path: &str) {
    _ = location().assign(path);
}

/// Listens, ahead of the page's own handlers, until the current reactive owner is cleaned up.
pub fn listen(
    target: &web_sys::EventTarget,
    event: &'static str,
    handler: impl FnMut(web_sys::Event) + 'static,
) {
    let listener = Listener { target: target.clone(), event, handler: Closure::new(handler) };
    _ = target.add_event_listener_with_callback_and_bool(event, listener.function(), true);
    StoredValue::new_local(listener);
}

struct Listener {
    target: web_sys::EventTarget,
    event: &'static str,
    handler: Closure<dyn FnMut(web_sys::Event)>,
}

impl Listener {
    fn function(&self) -> &Function {
        self.handler.as_ref().unchecked_ref()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = self.target.remove_event_listener_with_callback_and_bool(self.event, self.function(), true);
    }
}

/// When the calling component goes, focus returns to whatever opened it.
pub fn hand_focus_back() {
    let opener =
        document().active_element().and_then(|element| element.dyn_into::<web_sys::HtmlElement>().ok());
    let opener = StoredValue::new_local(opener);
    on_cleanup(move || {
        let Some(opener) = opener.try_get_value().flatten() else { return };
        request_animation_frame(move || {
            // Unless something else has taken it meanwhile.
            if document().active_element() == document().body().map(Into::into) {
                _ = opener.focus();
            }
        });
    });
}

/// Whether the event happened on or inside an element that `selector` matches.
pub fn happened_in(event: &web_sys::Event, selector: &str) -> bool {
    let element = event.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok());
    element.is_some_and(|element| matches!(element.closest(selector), Ok(Some(_))))
}

/// The key in lower case, unless it is held down, has a modifier, or is pressed in what `except` matches.
pub fn plain_key(event: &web_sys::Event, except: &str) -> Option<String> {
    let key = event.dyn_ref::<web_sys::KeyboardEvent>()?;
    let is_plain = !(key.repeat() || key.ctrl_key() || key.meta_key() || key.alt_key());
    (is_plain && !happened_in(event, except)).then(|| key.key().to_ascii_lowercase())
}

/// Hears single keys, except those that are typed into a field or while a dialog is open.
pub fn shortcut(on_key: impl Fn(&str) + Clone + 'static) {
    Effect::new(move || {
        let on_key = on_key.clone();
        listen(&window(), "keydown", move |event| {
            let except = "input:not([type=checkbox]), textarea, select, body:has(dialog[open])";
            if let Some(key) = plain_key(&event, except) {
                untrack(|| on_key(&key));
            }
        });
    });
}
