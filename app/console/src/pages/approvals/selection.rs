//! The calls that the reader has ticked. Only they add to it; a call that is settled drops out.

use capstan_contract::HeldCall;
use leptos::prelude::*;

use crate::browser::shortcut;
use crate::clock::Clock;
use crate::ui::*;

#[derive(Clone, Copy)]
pub struct Selection {
    /// The listed calls that the reader may decide.
    offered: Memo<Vec<HeldCall>>,
    ids: RwSignal<Vec<String>>,
    /// The calls in the dialog, as they were when it opened.
    pub reviewing: RwSignal<Option<Vec<HeldCall>>>,
}

pub fn id_of(call: &HeldCall) -> String {
    call.approval.id.to_string()
}

impl Selection {
    pub fn new(offered: Memo<Vec<HeldCall>>, open_id: Memo<Option<String>>) -> Self {
        let selection = Self { offered, ids: RwSignal::default(), reviewing: RwSignal::new(None) };
        Effect::new(move || {
            let offered: Vec<_> = offered.read().iter().map(id_of).collect();
            selection.ids.update(|ids| ids.retain(|id| offered.contains(id)));
        });
        shortcut(move |key| match key {
            "x" => _ = open_id.get().map(|id| selection.set(&id, !selection.has(&id))),
            "s" => selection.set_all(!selection.has_all()),
            "escape" => selection.set_all(false),
            "a" | "d" => selection.review(),
            _ => {}
        });
        selection
    }

    pub fn count(self) -> usize {
        self.ids.read().len()
    }

    fn has(self, id: &String) -> bool {
        self.ids.read().contains(id)
    }

    fn offers(self, id: &str) -> bool {
        self.offered.read().iter().any(|call| id_of(call) == id)
    }

    fn has_all(self) -> bool {
        self.count() > 0 && self.count() == self.offered.read().len()
    }

    fn set(self, id: &str, wanted: bool) {
        let added = (wanted && self.offers(id)).then(|| id.to_owned());
        let mut ids = self.ids.write();
        ids.retain(|other| other != id);
        ids.extend(added);
    }

    pub fn set_all(self, wanted: bool) {
        self.ids.set(self.offered.read_untracked().iter().filter(|_| wanted).map(id_of).collect());
    }

    fn review(self) {
        let calls: Vec<_> =
            self.offered.read().iter().filter(|call| self.has(&id_of(call))).cloned().collect();
        if !calls.is_empty() {
            self.reviewing.set(Some(calls));
        }
    }

    pub fn tick_for(self, id: String, tool: &str) -> AnyView {
        let id = StoredValue::new(id);
        tick(
            format!("Select {tool}"),
            Signal::derive(move || self.has(&id.read_value())),
            Signal::derive(move || self.offers(&id.read_value())),
            Callback::new(move |wanted| self.set(&id.read_value(), wanted)),
        )
    }

    /// Its height is fixed, so that ticking a call moves no row.
    pub fn bar(self) -> AnyView {
        let all = tick(
            "Select all".into(),
            Signal::derive(move || self.has_all()),
            Signal::derive(move || !self.offered.read().is_empty()),
            Callback::new(move |wanted| self.set_all(wanted)),
        );
        let words = move || match self.count() {
            0 => "Select several".to_owned(),
            count => format!("{count} selected"),
        };
        view! {
            <div class="sticky top-14 z-10 flex h-12 rounded-t-xl bg-surface pr-3 md:top-0">
                {all}
                <div class="flex grow items-center justify-between">
                    <span class="text-small text-muted" role="status">{words}</span>
                    <Button disabled=Signal::derive(move || self.count() == 0) on_click=move || self.review()>"Review"</Button>
                </div>
            </div>
        }
        .into_any()
    }
}

fn tick(label: String, checked: Signal<bool>, enabled: Signal<bool>, on_change: Callback<bool>) -> AnyView {
    let clock = Clock::get();
    view! {
        <label class="flex w-11 shrink-0 items-center justify-center">
            <input type="checkbox" class="size-4" aria-label=label prop:checked=checked
                disabled=move || !(clock.is_running() && enabled.get())
                on:change=move |event| on_change.run(event_target_checked(&event)) />
        </label>
    }
    .into_any()
}
