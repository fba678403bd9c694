//! What every limit's editor does: checking against the organization's, noticing others' saves, saving.

use capstan_rules::lower_only::Finding;
use capstan_rules::{LimitId, Mode, Unit};
use leptos::prelude::*;

use super::document::Objection;
use super::limit::unused_id;
use super::{Document, Family, Limit};
use crate::browser::hand_focus_back;
use crate::task::Task;
use crate::ui::*;

#[derive(Clone, Copy)]
pub struct Editing {
    pub document: Document,
    pub family: Family,
    /// The limit as it was when editing began, if there was one.
    pub base: StoredValue<Option<Limit>>,
    pub edited: RwSignal<bool>,
    pub on_close: Callback<()>,
}

impl Editing {
    pub fn base_id(self) -> Option<LimitId> {
        self.base.read_value().as_ref().map(|limit| limit.id().clone())
    }

    /// The id that it has, or else one made from `about`.
    pub fn id(self, about: &str) -> Option<LimitId> {
        self.base_id().or_else(|| unused_id(about, &self.document.list(self.family)))
    }

    /// `limit` is `None` until every field is filled in and readable.
    pub fn check(self, limit: Signal<Option<Limit>>) -> Checked {
        let limit = Memo::new(move |_| limit.get());
        let findings =
            Memo::new(move |_| match (self.document.above.read().as_ref(), limit.read().as_ref()) {
                (Some(org), Some(limit)) => limit.findings(org),
                _ => Vec::new(),
            });
        Checked { editing: self, limit, findings }
    }
}

#[derive(Clone, Copy)]
pub struct Checked {
    editing: Editing,
    limit: Memo<Option<Limit>>,
    findings: Memo<Vec<Finding>>,
}

impl Checked {
    pub fn refuses(self, field: &str) -> bool {
        self.findings.read().iter().any(|finding| finding.refuses() && finding.field == field)
    }
}

/// A limit's sentence with fields in it, which are the children.
#[component]
pub fn LimitForm(
    checked: Checked,
    /// The field that a ceiling goes into.
    size: RwSignal<String>,
    #[prop(into)] unit: Signal<Unit>,
    /// Nothing has been typed into a new limit.
    is_blank: Signal<bool>,
    mistakes: Signal<Vec<String>>,
    #[prop(into)] options: ViewFn,
    children: Children,
) -> impl IntoView {
    let Checked { editing, limit, findings } = checked;
    let Editing { document, family, base, edited, on_close } = editing;
    let (task, toasts) = (Task::default(), Toasts::get());
    hand_focus_back();
    Effect::new(move || {
        edited.set(!is_blank.get() && (limit.read().is_none() || *limit.read() != *base.read_value()))
    });
    let ready =
        Signal::derive(move || limit.read().is_some() && !findings.read().iter().any(Finding::refuses));
    let theirs = Signal::derive(move || {
        let saved = editing.base_id().and_then(|id| document.find(family, id.as_str()));
        (!task.is_busy() && saved != *base.read_value()).then(|| match saved {
            Some(limit) => format!("It now reads “{}”", limit.sentence(document.is_agents()).text()),
            None => "They removed it".to_owned(),
        })
    });
    let done = Callback::new(move |()| {
        toasts.show(format!("{} saved", family.noun()));
        on_close.run(());
    });
    let save = move || {
        let Some(limit) = limit.get().filter(|_| ready.get()) else { return };
        let mut list = document.list(family);
        match list.iter_mut().find(|other| other.id() == limit.id()) {
            Some(place) => *place = limit,
            None => list.push(limit),
        }
        document.save_list(task, family, list, done);
    };
    let objection = move |finding| view! { <Objection finding limit=size unit=unit.get() /> };
    let mistake = |words: String| view! { <Remark tone=Tone::Danger>{words}</Remark> };
    view! {
        <Form task on_submit=save label=family.noun()>
            <TheirChange now=theirs />
            <Inline>"At most" {children()} <FormActions task ready on_cancel=on_close /></Inline>
            <div class="-mt-1.5 flex flex-col gap-2">
                {move || mistakes.get().into_iter().map(mistake).collect_view()}
                {move || findings.get().into_iter().map(objection).collect_view()}
                {options.run()}
            </div>
        </Form>
    }
}

/// How a row says that its limit has `fail_open`.
pub const FAILS_OPEN: &str = "Not enforced while the database is down";

#[component]
pub fn FailOpen(checked: RwSignal<bool>) -> impl IntoView {
    view! {
        <div class="text-muted">
            <Checkbox label="If the database is down, let requests through uncounted" checked />
        </div>
    }
}

#[component]
pub fn Observe(checked: RwSignal<bool>) -> impl IntoView {
    view! { <Checkbox label="Only observe: record what it would refuse, and refuse nothing" checked /> }
}

pub fn mode_of(observes: RwSignal<bool>) -> Mode {
    if observes.get() { Mode::Observe } else { Mode::Enforce }
}
