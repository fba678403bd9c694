//! Word of held calls for someone who is looking elsewhere: the count in a hidden tab's title, and
//! desktop notifications for those who ask. Neither carries a call's arguments.

use std::time::Duration;

use capstan_contract::{Waiting, WaitingCall};
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::prelude::*;
use web_sys::js_sys::{JSON, Promise, futures::JsFuture};

use crate::browser::{listen, visit};
use crate::calls::approvals::read_waiting;
use crate::live::Live;
use crate::ui::*;

/// A hidden tab gives up its stream, and asks this often instead.
const POLL: Duration = Duration::from_secs(5);
const CHOICE: &str = "capstan.notifications";

#[wasm_bindgen]
extern "C" {
    type Notification;

    #[wasm_bindgen(catch, constructor)]
    fn new(title: &str, options: &JsValue) -> Result<Notification, JsValue>;

    #[wasm_bindgen(catch, static_method_of = Notification, getter)]
    fn permission() -> Result<String, JsValue>;

    #[wasm_bindgen(catch, static_method_of = Notification, js_name = requestPermission)]
    fn request_permission() -> Result<Promise, JsValue>;

    #[wasm_bindgen(method, setter)]
    fn set_onclick(this: &Notification, handler: &JsValue);

    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = getItem)]
    fn stored(name: &str) -> Result<Option<String>, JsValue>;

    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = setItem)]
    fn store(name: &str, value: &str) -> Result<(), JsValue>;
}

#[derive(Clone, Copy)]
pub struct Alerts {
    live: Live,
    is_on: RwSignal<bool>,
    /// The newest call heard of, once there has been a first look. Ids sort by time.
    heard: StoredValue<Option<String>>,
}

impl Alerts {
    pub fn provide() {
        let alerts = Self { live: Live::get(), is_on: RwSignal::new(false), heard: StoredValue::new(None) };
        provide_context(alerts);
        Effect::new(move || {
            alerts.read_choice();
            listen(&window(), "storage", move |_| alerts.read_choice());
            alerts.poll();
        });
        Effect::new(move || {
            alerts.live.inbox.track();
            match alerts.is_on.get() {
                true => spawn_local(alerts.look()),
                false => alerts.heard.set_value(None),
            }
        });
    }

    fn read_choice(self) {
        let is_chosen = stored(CHOICE).ok().flatten().is_some_and(|choice| choice == "on");
        self.is_on.set(is_chosen && is_permitted());
    }

    /// Browsers slow a chain of timers in a hidden tab to one a minute. A reply in between breaks the chain.
    fn poll(self) {
        let turn = async move {
            if document().hidden() {
                self.look().await;
            }
            self.poll();
        };
        set_timeout(move || spawn_local(turn), POLL);
    }

    async fn look(self) {
        let Ok(Waiting { count, newest }) = read_waiting().await else { return };
        if document().hidden() {
            self.live.waiting.set(count);
        }
        let (heard, id) =
            (self.heard.get_value(), newest.as_ref().map(|call| call.id.to_string()).unwrap_or_default());
        let is_news = heard.as_ref().is_some_and(|heard| id > *heard);
        self.heard.set_value(heard.max(Some(id)));
        let is_looking = !document().hidden() && document().has_focus().unwrap_or(false);
        if let Some(call) = newest.filter(|_| is_news && !is_looking && self.is_on.get_untracked()) {
            announce(&call, count);
        }
    }
}

fn is_permitted() -> bool {
    Notification::permission().is_ok_and(|permission| permission == "granted")
}

fn announce(WaitingCall { id, agent, tool }: &WaitingCall, count: u64) -> Option<()> {
    // The tag makes one notification of those from several tabs.
    let body = format!("{count} waiting");
    let options = serde_json::json!({ "body": body, "tag": id, "icon": "/icon-192.png" });
    let options = JSON::parse(&options.to_string()).ok()?;
    let address = format!("/approvals/{id}");
    let open = Closure::once_into_js(move || {
        _ = window().focus();
        visit(&address);
    });
    Notification::new(&format!("{agent} wants to call {tool}"), &options).ok()?.set_onclick(&open);
    Some(())
}

/// The choice is this browser's, not the account's.
#[component]
pub fn AlertSwitch() -> impl IntoView {
    let (alerts, toasts) = (expect_context::<Alerts>(), Toasts::get());
    let switch = move || {
        let wanted = !alerts.is_on.get_untracked();
        let question = wanted.then(Notification::request_permission).and_then(Result::ok);
        spawn_local(async move {
            if let Some(question) = question {
                _ = JsFuture::from(question).await;
            }
            _ = store(CHOICE, if wanted { "on" } else { "off" });
            alerts.read_choice();
            toasts.show(match (wanted, alerts.is_on.get_untracked()) {
                (true, true) => "You will be notified while Capstan is open in a tab.",
                (true, false) => {
                    "The browser does not allow notifications here. They need HTTPS, and its permission."
                }
                (false, _) => "Notifications are off.",
            });
        });
    };
    view! {
        <span class="flex pointer-coarse:hidden">
            <Button glyph=Glyph::Bell on_click=switch>
                {move || if alerts.is_on.get() { "Stop notifying me" } else { "Notify me" }}
            </Button>
        </span>
    }
}
