//! The server's live stream. A tab holds one, and only while it is visible, since browsers allow six
//! connections to a host.

use std::time::Duration;

use capstan_contract::LiveEvent;
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;

use crate::browser::{EventSource, listen};
use crate::calls;
use crate::ui::{Badge, Tone};

const RETRY_AFTER: Duration = Duration::from_secs(2);
const REFETCH_AT_MOST_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, PartialEq)]
enum Connection {
    #[default]
    Opening,
    Open,
    Lost,
}

#[derive(Clone, Copy, Default)]
pub struct Live {
    /// How many calls wait for the reader.
    pub waiting: RwSignal<u64>,
    /// Changes whenever the set of waiting calls does.
    pub inbox: RwSignal<String>,
    /// Changes whenever limits, agents, keys or pauses do, and when an exception expires.
    pub policy: RwSignal<Option<(i64, i64)>>,
    connection: RwSignal<Connection>,
    watcher: RwSignal<Option<(String, Callback<LiveEvent>)>>,
    reopen: Trigger,
}

impl Live {
    pub fn provide(waiting: u64) {
        let live = Self { waiting: RwSignal::new(waiting), ..Self::default() };
        provide_context(live);
        Effect::new(move || {
            listen(&document(), "visibilitychange", move |_| live.reopen.notify());
            listen(&window(), "offline", move |_| live.lose());
        });
        Effect::new(move || {
            live.reopen.track();
            let query = live.watcher.read().as_ref().map(|(query, _)| query.clone()).unwrap_or_default();
            if !document().hidden() {
                live.open(&query);
            }
        });
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Adds `query`'s events to the stream for as long as the calling page lasts.
    pub fn watch(self, query: Signal<String>, on_event: impl Fn(LiveEvent) + Send + Sync + 'static) {
        let on_event = Callback::new(on_event);
        Effect::new(move || {
            self.watcher.set(Some((query.get(), on_event)));
            on_cleanup(move || {
                // The next page may have taken over already.
                self.watcher
                    .maybe_update(|watcher| watcher.take_if(|(_, own)| own.matches(&on_event)).is_some());
            });
        });
    }

    /// Notifies `reload` when calls are decided: at once, and then no more often than a page can bear.
    pub fn follow_calls(self, reload: Trigger) {
        let (behind, resting) = (RwSignal::new(false), RwSignal::new(false));
        self.watch("calls=true".into(), move |event| {
            if let LiveEvent::Calls { .. } = event {
                behind.set(true);
            }
        });
        Effect::new(move || {
            if behind.get() && !resting.get() {
                behind.set(false);
                resting.set(true);
                reload.notify();
                set_timeout(move || _ = resting.try_set(false), REFETCH_AT_MOST_EVERY);
            }
        });
    }

    fn open(self, query: &str) {
        let source = EventSource::new(&format!("/api/live?{query}"));
        listen(&source, "message", move |message| {
            let data = message.unchecked_into::<web_sys::MessageEvent>().data().as_string();
            if let Some(event) = data.and_then(|data| serde_json::from_str(&data).ok()) {
                self.receive(event);
            }
        });
        let source = StoredValue::new_local(source);
        // Left open, the browser would retry some failures and give up on others.
        listen(&source.read_value(), "error", move |_| {
            source.read_value().close();
            self.lose();
        });
        on_cleanup(move || _ = source.try_with_value(EventSource::close));
    }

    fn receive(self, event: LiveEvent) {
        set_if_changed(self.connection, Connection::Open);
        match event {
            LiveEvent::Inbox { waiting, revision } => {
                set_if_changed(self.waiting, waiting);
                set_if_changed(self.inbox, revision);
            }
            LiveEvent::Policy { version, expired } => set_if_changed(self.policy, Some((version, expired))),
            event => _ = self.watcher.get_untracked().map(|(_, on_event)| on_event.try_run(event)),
        }
    }

    /// A stream does not say why it failed, so a plain call finds out whether the sign-in has ended.
    fn lose(self) {
        self.connection.set(Connection::Lost);
        let retry = async move {
            match calls::account::whoami().await {
                Err(failure) if failure.0.status == 401 => _ = location().reload(),
                _ => self.reopen.notify(),
            }
        };
        set_timeout(move || spawn_local(retry), RETRY_AFTER);
    }
}

fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}

/// Whether the figures on the page are current.
#[component]
pub fn LiveMark() -> impl IntoView {
    let connection = Live::get().connection;
    let mark = move || {
        let (tone, words) = match connection.get() {
            Connection::Opening => return None,
            Connection::Open => (Tone::Good, "Live"),
            Connection::Lost => (Tone::Danger, "Offline"),
        };
        Some(view! { <Badge tone dot=true>{words}</Badge> })
    };
    view! { <span class="flex" role="status" aria-label="Connection">{mark}</span> }
}
