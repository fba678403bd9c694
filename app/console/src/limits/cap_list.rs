use capstan_rules::{self as rules, CallCap, LimitId};
use leptos::prelude::*;
use serde_json::json;

use super::cap_editor::CapEditor;
use super::{CapRow, Document};
use crate::rows::{keyed, row_of};
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

/// Stands in the list for the cap being added. No id is empty.
const NEW: &str = "";

/// The card of a document's caps, with one editor at a time beneath the cap that it edits.
#[component]
pub fn CapList(
    document: Document,
    about: &'static str,
    /// A cap's own meter, where it has just one.
    meter_of: Callback<LimitId, Option<rules::Meter>>,
    /// What stands between a cap's sentence and its buttons.
    beside: Callback<LimitId, AnyView>,
    /// Rows to show above the document's own.
    #[prop(optional, into)]
    inherited: ViewFn,
) -> impl IntoView {
    let editing = RwSignal::new(None::<String>);
    let edited = RwSignal::new(false);
    unsaved::guard(Memo::new(move |_| editing.read().is_some() && edited.get()));
    let edit = move |key: String| {
        if editing.read().as_ref() == Some(&key) {
            return;
        }
        if editing.read().is_none() || !edited.get() || unsaved::may_discard() {
            editing.set(Some(key));
            // For the tools that have been called since the page was loaded.
            document.reload.notify();
        }
    };
    let on_close = Callback::new(move |()| editing.set(None));
    let removing = RwSignal::new(None::<CallCap>);

    // An editor outlives its cap, should someone else remove that.
    let keys = Signal::derive(move || {
        let mut keys: Vec<_> = document.caps.read().iter().map(|cap| cap.id.to_string()).collect();
        keys.extend(editing.get().filter(|key| !keys.contains(key)));
        keys
    });
    let cap_row = move |cap: Memo<CallCap>| {
        let id = move || cap.read_untracked().id.clone();
        view! {
            <CapRow cap document meter=Signal::derive(move || meter_of.run(id()))>
                {beside.run(id())}
                <RowActions>
                    {move || document.can_edit.get().then(|| view! {
                        <IconButton glyph=Glyph::Pencil label="Edit" on_click=move || edit(id().to_string()) />
                        <IconButton glyph=Glyph::Trash label="Remove" on_click=move || removing.set(Some(cap.get())) />
                    })}
                </RowActions>
            </CapRow>
        }
    };
    let entry = Callback::new(move |key: String| {
        let key = StoredValue::new(key);
        let find =
            move || document.caps.read().iter().find(|cap| cap.id.as_str() == *key.read_value()).cloned();
        let is_edited = Memo::new(move |_| editing.read().as_ref() == Some(&*key.read_value()));
        let editor = move || view! { <CapEditor document base=untrack(find) edited on_close /> };
        view! { {row_of(find).map(cap_row)} {move || is_edited.get().then(editor)} }.into_any()
    });

    let add = move || {
        let add = move || edit(NEW.to_owned());
        document.can_edit.get().then(|| view! { <Button glyph=Glyph::Plus on_click=add>"Add a cap"</Button> })
    };
    let is_empty = move || {
        keys.read().is_empty() && document.above.read().as_ref().is_none_or(|org| org.call_caps.is_empty())
    };
    view! {
        <Card title="Call caps" about actions=move || add>
            {inherited.run()}
            {keyed(keys, entry)}
            {move || is_empty().then(|| view! {
                <Empty glyph=Glyph::Gauge title="No call caps"
                    about="A cap says how often a tool may be called, and whether to stop or ask a person after that." />
            })}
        </Card>
        {move || removing.get().map(|cap| view! { <Removal document cap on_close=move || removing.set(None) /> })}
    }
}

#[component]
fn Removal(document: Document, cap: CallCap, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let task = Task::default();
    let consequence = format!("“{}” stops applying at once.", cap.sentence());
    let remove = move || {
        let kept: Vec<_> = document.caps.get().into_iter().filter(|other| other.id != cap.id).collect();
        document.save(task, json!({ "call_caps": kept }), on_close);
    };
    view! { <Confirm title="Remove this cap?" consequence verb="Remove cap" task on_confirm=remove on_close /> }
}
