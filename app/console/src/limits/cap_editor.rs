use capstan_rules::{Action, CallCap, CapWindow, lower_only};
use leptos::prelude::*;
use serde_json::json;

use super::Document;
use super::cap_draft::{ADMINS, CapDraft, NAMED, OWNERS};
use super::cap_row::matching;
use super::document::Objection;
use crate::browser::hand_focus_back;
use crate::task::Task;
use crate::ui::*;

const TARGET_HINT: &str = "Name a tool (stripe/refund), a server (github/*) or a pattern (*refund*).";
const MATCHES_SHOWN: usize = 6;

/// A cap's sentence with fields in it. `base` is the cap as it was when editing began, if there was one.
#[component]
pub fn CapEditor(
    document: Document,
    base: Option<CallCap>,
    edited: RwSignal<bool>,
    on_close: Callback<()>,
) -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    hand_focus_back();
    let draft = CapDraft::of(base.as_ref());
    let base = StoredValue::new(base);
    let id = move || base.read_value().as_ref().map(|cap| cap.id.clone());
    let cap = Memo::new(move |_| draft.cap(id(), &document.caps.read()));
    let saved =
        Memo::new(move |_| document.caps.read().iter().find(|cap| Some(&cap.id) == id().as_ref()).cloned());
    Effect::new(move || {
        edited.set(!draft.is_blank() && (cap.read().is_none() || *cap.read() != *base.read_value()))
    });

    let findings = Memo::new(move |_| match (document.above.read().as_ref(), cap.read().as_ref()) {
        (Some(org), Some(cap)) => lower_only::check_cap(org, cap),
        _ => Vec::new(),
    });
    let refused_at =
        move |field: &str| findings.read().iter().any(|finding| finding.refuses() && finding.field == field);
    let limit_error = move || draft.parsed_limit().and_then(Result::err);
    let target_error = move || draft.parsed_target().and_then(Result::err);
    let ready = Signal::derive(move || {
        cap.read().is_some() && !findings.read().iter().any(|finding| finding.refuses())
    });
    let theirs = Signal::derive(move || {
        (!task.is_busy() && *saved.read() != *base.read_value()).then(|| match saved.get() {
            Some(cap) => format!("It now reads “{}”", cap.sentence()),
            None => "They removed it".to_owned(),
        })
    });

    let done = Callback::new(move |()| {
        toasts.show("Cap saved");
        on_close.run(());
    });
    let save = move || {
        let Some(cap) = cap.get().filter(|_| ready.get()) else { return };
        let mut caps = document.caps.get();
        match caps.iter_mut().find(|other| other.id == cap.id) {
            Some(place) => *place = cap,
            None => caps.push(cap),
        }
        document.save(task, json!({ "call_caps": caps }), done);
    };

    let windows: Choices =
        CapWindow::ALL.iter().map(|window| (window.as_str().into(), window.phrase().into())).collect();
    let actions: Choices =
        Action::ALL.iter().map(|action| (action.as_str().into(), action.phrase().into())).collect();
    let objection = move |finding| view! { <Objection finding limit=draft.limit /> };
    let mistake = |words: String| view! { <Remark tone=Tone::Danger>{words}</Remark> };
    view! {
        <CardFooter>
            <Form task on_submit=save label="Cap">
                <TheirChange now=theirs />
                <Inline>
                    "At most"
                    <Input value=draft.limit label="Calls" look=Look::Count placeholder="20" focus=true
                        invalid=Signal::derive(move || limit_error().is_some() || refused_at("limit")) />
                    "calls to"
                    <Suggest value=draft.target label="Tool" placeholder="server/tool" known=document.tools
                        invalid=Signal::derive(move || target_error().is_some()) />
                    <Select value=draft.window label="Window" options=windows />
                    "then"
                    <Select value=draft.action label="Past the cap" options=actions
                        invalid=Signal::derive(move || refused_at("action")) />
                    <FormActions task ready on_cancel=on_close />
                </Inline>
                <div class="-mt-1.5 flex flex-col gap-2">
                    {move || limit_error().map(mistake)}
                    {move || target_error().map(mistake)}
                    {move || findings.get().into_iter().map(objection).collect_view()}
                    <Matches draft document />
                    <Options draft document />
                </div>
            </Form>
        </CardFooter>
    }
}

#[component]
fn Matches(draft: CapDraft, document: Document) -> impl IntoView {
    move || {
        let matched = draft
            .parsed_target()
            .and_then(Result::ok)
            .map(|target| matching(&target, &document.tools.read()));
        let words = match matched {
            None => TARGET_HINT.into_any(),
            Some(tools) if tools.is_empty() => "Matches no tool called in the last 24 hours.".into_any(),
            Some(tools) => {
                let more = tools.len().saturating_sub(MATCHES_SHOWN);
                let names = tools
                    .into_iter()
                    .take(MATCHES_SHOWN)
                    .map(|text| view! { " " <Code text /> })
                    .collect_view();
                view! { "Matches" {names} {(more > 0).then(|| format!(" and {more} more"))} }.into_any()
            }
        };
        view! { <Hint>{words}</Hint> }
    }
}

/// The settings that only some caps have.
#[component]
fn Options(draft: CapDraft, document: Document) -> impl IntoView {
    let names_approvers = Memo::new(move |_| draft.asks() && document.above.read().is_none());
    let approvers = move || {
        let options =
            choices(&[(OWNERS, "the agent’s owners"), (ADMINS, "admins only"), (NAMED, "these people")]);
        view! {
            <Inline>"Who approves:" <Select value=draft.approvers label="Who approves" options /></Inline>
            {move || (*draft.approvers.read() == NAMED).then(|| view! {
                <Checklist label="Approvers" hint="Choose one or more. Admins can always approve."
                    options=document.people.get_untracked() chosen=draft.named />
            })}
        }
    };
    view! {
        {move || draft.is_per_conversation().then(|| view! {
            <Checkbox label="Refuse calls that name no conversation" checked=draft.require_session />
        })}
        {move || names_approvers.get().then(approvers)}
    }
}
