use capstan_rules::{self as rules, LimitId, Source};
use leptos::prelude::*;

use super::budget::BudgetEditor;
use super::cap::CapEditor;
use super::editor::Editing;
use super::gate::GateEditor;
use super::row::LimitRow;
use super::{Document, Family, Limit};
use crate::rows::{keyed, row_of, rows};
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

/// Stands in the list for the limit being added. No id is empty.
const NEW: &str = "";

/// The card of one of a document's lists, with one editor at a time beneath the limit that it edits.
/// On an agent's page the organization's come first, locked.
#[component]
pub fn LimitList(
    document: Document,
    family: Family,
    about: &'static str,
    /// A limit's own meter, where it has just one.
    #[prop(optional)]
    meter_of: Option<Callback<(Source, LimitId), Option<rules::Meter>>>,
    /// What stands between a limit's sentence and its buttons.
    beside: Callback<(Source, Memo<Limit>), AnyView>,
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
    let removing = RwSignal::new(None::<Limit>);

    let own_source = if untrack(|| document.is_agents()) { Source::Agent } else { Source::Org };
    let row = move |source: Source, limit: Memo<Limit>| {
        let id = move || limit.read_untracked().id().clone();
        let buttons = move || {
            match (source == own_source, document.can_edit.get()) {
            (false, _) => view! {
                <span class="p-2" role="img" aria-label="Set by the organization" title="Set by the organization">
                    <Icon glyph=Glyph::Lock />
                </span>
            }
            .into_any(),
            (true, true) => view! {
                <IconButton glyph=Glyph::Pencil label="Edit" on_click=move || edit(id().to_string()) />
                <IconButton glyph=Glyph::Trash label="Remove" on_click=move || removing.set(Some(limit.get())) />
            }
            .into_any(),
            (true, false) => ().into_any(),
        }
        };
        view! {
            <LimitRow limit source document meter=Signal::derive(move || meter_of?.run((source, id())))>
                {beside.run((source, limit))}
                <RowActions>{buttons}</RowActions>
            </LimitRow>
        }
        .into_any()
    };
    let inherited = Memo::new(move |_| {
        let all = document.above.read().as_ref().map(Limit::of_org).unwrap_or_default();
        all.into_iter().filter(|limit| limit.family() == family).collect::<Vec<_>>()
    });
    // An editor outlives its limit, should someone else remove that.
    let keys = Signal::derive(move || {
        let mut keys: Vec<_> = document.list(family).iter().map(|limit| limit.id().to_string()).collect();
        keys.extend(editing.get().filter(|key| !keys.contains(key)));
        keys
    });
    let entry = Callback::new(move |key: String| {
        let key = StoredValue::new(key);
        let find = move || document.find(family, &key.read_value());
        let is_edited = Memo::new(move |_| editing.read().as_ref() == Some(&*key.read_value()));
        let editor = move || {
            untrack(|| editor(Editing { document, family, base: StoredValue::new(find()), edited, on_close }))
        };
        view! { {row_of(find).map(|limit| row(own_source, limit))} {move || is_edited.get().then(editor)} }
            .into_any()
    });

    let add = move || {
        let (add, words) =
            (move || edit(NEW.to_owned()), format!("Add a {}", family.noun().to_ascii_lowercase()));
        document.can_edit.get().then(|| view! { <Button glyph=Glyph::Plus on_click=add>{words}</Button> })
    };
    let is_empty = Memo::new(move |_| keys.read().is_empty() && inherited.read().is_empty());
    let nothing = move || {
        let words = format!("No {}. {}", family.title().to_ascii_lowercase(), family.purpose());
        view! { <CardBody><Hint>{words}</Hint></CardBody> }
    };
    view! {
        <Card title=family.title() about actions=move || add>
            {rows(inherited, |limit| limit.id().to_string(), move |limit| row(Source::Org, limit))}
            {keyed(keys, entry)}
            {move || is_empty.get().then(nothing)}
        </Card>
        {move || removing.get().map(|limit| view! { <Removal document limit on_close=move || removing.set(None) /> })}
    }
}

fn editor(editing: Editing) -> impl IntoView {
    view! {
        <CardFooter>
            {match editing.family {
                Family::Caps => view! { <CapEditor editing /> }.into_any(),
                Family::Budgets => view! { <BudgetEditor editing /> }.into_any(),
                Family::Gates => view! { <GateEditor editing /> }.into_any(),
            }}
        </CardFooter>
    }
}

#[component]
fn Removal(document: Document, limit: Limit, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, family) = (Task::default(), limit.family());
    let sentence = limit.sentence(untrack(|| document.is_agents())).text();
    let (title, verb, outcome) = match family {
        Family::Caps => ("Remove this cap?", "Remove cap", "stops applying at once"),
        Family::Budgets => ("Remove this budget?", "Remove budget", "stops applying at once"),
        Family::Gates => {
            ("Remove this gate?", "Remove gate", "goes at once, and a workflow that runs it gets an error")
        }
    };
    let consequence = format!("“{sentence}” {outcome}.");
    let remove = move || {
        let kept = document.list(family).into_iter().filter(|other| other.id() != limit.id()).collect();
        document.save_list(task, family, kept, on_close);
    };
    view! { <Confirm title consequence verb task on_confirm=remove on_close /> }
}
