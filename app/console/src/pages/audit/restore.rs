//! A restore also undoes every later change, so it shows what it does to today's version first.

use capstan_contract::{Restoration, Side};
use leptos::prelude::*;

use super::entry::changes_table;
use crate::calls::audit::{read_restoration, restore_version};
use crate::load::reloading;
use crate::task::Task;
use crate::ui::*;

#[component]
pub fn Restore(id: i64, about: String, side: Side, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (reading, task, toasts) = (Task::default(), Task::default(), Toasts::get());
    let (preview, again) = (RwSignal::new(None::<Restoration>), Trigger::new());
    Effect::new(move || {
        again.track();
        reading.run(read_restoration(id.to_string(), side), move |read| preview.set(Some(read)));
    });
    let restore = move || {
        let Some(version) = preview.read().as_ref().map(|preview| preview.version) else { return };
        task.run(reloading(again, restore_version(id.to_string(), side, version)), move |_| {
            toasts.show("Restored");
            on_close.run(());
        });
    };
    let effect = move || match preview.get() {
        None => view! { <Hint>"Comparing with today’s version…"</Hint> }.into_any(),
        Some(same) if same.changes.is_empty() => {
            view! { <Notice>"That is the same as today’s version."</Notice> }.into_any()
        }
        Some(preview) => changes_table(preview.changes, ["Today", "Restored"]),
    };
    let ready =
        Signal::derive(move || preview.read().as_ref().is_some_and(|preview| !preview.changes.is_empty()));
    let when = if side == Side::Before { "before" } else { "after" };
    view! {
        <Dialog title="Restore this version?" on_close>
            <Form task on_submit=restore>
                <Hint>{format!("{about}, just {when} this change. Later changes are undone, and today’s ceilings apply.")}</Hint>
                {effect}
                <TaskError task=reading />
                <FormActions task verb="Restore" ready on_cancel=on_close />
            </Form>
        </Dialog>
    }
}
