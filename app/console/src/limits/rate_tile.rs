use capstan_rules::typed::parse_count;
use capstan_rules::words::grouped;
use capstan_rules::{LimitKind, Unit, lower_only};
use leptos::prelude::*;
use serde_json::json;

use super::document::Objection;
use super::replay::Replay;
use super::{Document, Place, STOPPED_CALLS};
use crate::browser::hand_focus_back;
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

/// A limit on requests a minute. It shows its children, or in their place its editor.
#[component]
pub fn RateTile(
    label: &'static str,
    kind: LimitKind,
    rate: Memo<Option<i64>>,
    document: Document,
    children: ChildrenFn,
) -> impl IntoView {
    let editing = RwSignal::new(false);
    let pencil = move || {
        document.can_edit.get().then(
            || view! { <IconButton glyph=Glyph::Pencil label="Edit" on_click=move || editing.set(true) /> },
        )
    };
    let on_close = Callback::new(move |()| editing.set(false));
    let is_editing = Memo::new(move |_| editing.get());
    let place = Place { kind, source: None, id: kind.as_str() };
    let actions = move || {
        let href = place.stopped_calls(document.agent.read_untracked().as_deref(), None);
        view! { <IconLink glyph=Glyph::Activity label=STOPPED_CALLS href /> {pencil} }
    };
    view! {
        <Tile label actions marked=place.is_marked()>
            {move || match is_editing.get() {
                true => view! { <RateEditor label kind rate document on_close /> }.into_any(),
                false => children(),
            }}
        </Tile>
    }
}

#[component]
fn RateEditor(
    label: &'static str,
    kind: LimitKind,
    rate: Memo<Option<i64>>,
    document: Document,
    on_close: Callback<()>,
) -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    hand_focus_back();
    let base = rate.get_untracked();
    let text = RwSignal::new(base.map(grouped).unwrap_or_default());
    let parsed = Memo::new(move |_| unless_blank(text, parse_count).transpose());
    unsaved::guard(Memo::new(move |_| parsed.get() != Ok(base)));

    let finding =
        Memo::new(move |_| lower_only::check_rate(document.above.read().as_ref()?, parsed.get().ok()??));
    let ready = Signal::derive(move || parsed.read().is_ok() && finding.read().is_none());
    let theirs = Signal::derive(move || {
        let words = |rate: Option<i64>| {
            rate.map_or("They removed it".into(), |rate| format!("It is now {}", grouped(rate)))
        };
        (!task.is_busy() && rate.get() != base).then(|| words(rate.get()))
    });
    let done = Callback::new(move |()| {
        toasts.show("Rate saved");
        on_close.run(());
    });
    let save = move || {
        if let (Ok(rate), true) = (parsed.get(), ready.get()) {
            document.save(task, json!({ kind.as_str(): rate }), done);
        }
    };
    let remark = move || match (parsed.get(), finding.get()) {
        (Err(mistake), _) => view! { <Remark tone=Tone::Danger>{mistake}</Remark> }.into_any(),
        (_, Some(finding)) => view! { <Objection finding limit=text unit=Unit::Requests /> }.into_any(),
        _ => view! { <Hint>"Leave it empty to remove it."</Hint> }.into_any(),
    };
    view! {
        <Form task on_submit=save>
            <TheirChange now=theirs />
            <div class="mt-1 flex flex-col gap-2.5">
                <Inline>
                    <Input value=text label look=Look::Count focus=true invalid=Signal::derive(move || !ready.get()) />
                    <FormActions task ready on_cancel=on_close />
                </Inline>
                {remark}
                <Replay document kind shape=Signal::derive(|| Some(json!({}))) size=text unit=Unit::Requests />
            </div>
        </Form>
    }
}
