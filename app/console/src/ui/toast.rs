use std::time::Duration;

use leptos::prelude::*;

const SHOWN_FOR: Duration = Duration::from_secs(4);

/// Brief word that something worked. The newest replaces the one before.
#[derive(Clone, Copy)]
pub struct Toasts {
    message: RwSignal<Option<String>>,
    timer: StoredValue<Option<TimeoutHandle>>,
}

impl Toasts {
    pub fn provide() {
        provide_context(Self { message: RwSignal::new(None), timer: StoredValue::new(None) });
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn show(self, message: impl Into<String>) {
        if let Some(timer) = self.timer.get_value() {
            timer.clear();
        }
        self.message.set(Some(message.into()));
        self.timer.set_value(set_timeout_with_handle(move || self.message.set(None), SHOWN_FOR).ok());
    }
}

#[component]
pub fn ToastRegion() -> impl IntoView {
    let Toasts { message, .. } = Toasts::get();
    let toast = |message| {
        view! {
            <p class="rounded-lg bg-ink px-3.5 py-2 text-small font-medium wrap-anywhere text-canvas shadow-lg">{message}</p>
        }
    };
    view! {
        <div class="pointer-events-none fixed inset-x-4 bottom-6 z-30 flex justify-center" role="status">
            {move || message.get().map(toast)}
        </div>
    }
}
