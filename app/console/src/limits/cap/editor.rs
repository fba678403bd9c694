use capstan_rules::{Action, CapWindow, LimitKind, Unit};
use leptos::prelude::*;

use super::draft::{ADMINS, CapDraft, NAMED, OWNERS};
use super::matching;
use crate::limits::editor::{Editing, FailOpen, LimitForm, Observe};
use crate::limits::replay::Replay;
use crate::limits::{Document, Limit};
use crate::ui::*;

const TARGET_HINT: &str = "Name a tool (stripe/refund), a server (github/*) or a pattern (*refund*).";
const MATCHES_SHOWN: usize = 6;

#[component]
pub fn CapEditor(editing: Editing) -> impl IntoView {
    let document = editing.document;
    let draft = match &*editing.base.read_value() {
        Some(Limit::Cap(cap)) => CapDraft::of(Some(cap)),
        _ => CapDraft::of(None),
    };
    let checked = editing.check(Signal::derive(move || draft.cap(editing).map(Limit::Cap)));
    let limit_error = move || draft.parsed_limit().and_then(Result::err);
    let target_error = move || draft.parsed_target().and_then(Result::err);
    let mistakes = Signal::derive(move || limit_error().into_iter().chain(target_error()).collect());
    let shape = Signal::derive(move || draft.shape(editing));

    let windows: Choices =
        CapWindow::ALL.iter().map(|window| (window.as_str().into(), window.phrase().into())).collect();
    let actions: Choices =
        Action::ALL.iter().map(|action| (action.as_str().into(), action.phrase().into())).collect();
    view! {
        <LimitForm checked size=draft.limit unit=Unit::Calls mistakes is_blank=Signal::derive(move || draft.is_blank())
            options=move || view! { <Matches draft document /> <Options draft document /> <Replay document kind=LimitKind::CallCap shape size=draft.limit unit=Unit::Calls /> }>
            <Input value=draft.limit label="Calls" look=Look::Count placeholder="20" focus=true
                invalid=Signal::derive(move || limit_error().is_some() || checked.refuses("limit")) />
            "calls to"
            <Suggest value=draft.target label="Tool" placeholder="server/tool" known=document.tools
                invalid=Signal::derive(move || target_error().is_some()) />
            <Select value=draft.window label="Window" options=windows />
            "then"
            <Select value=draft.action label="Past the cap" options=actions
                invalid=Signal::derive(move || checked.refuses("action")) />
        </LimitForm>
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
        <Observe checked=draft.observes />
        {move || draft.is_per_conversation().then(|| view! {
            <Checkbox label="Refuse calls that name no conversation" checked=draft.require_session />
        })}
        {move || names_approvers.get().then(approvers)}
        {move || (!draft.observes.get()).then(|| view! { <FailOpen checked=draft.fail_open /> })}
    }
}
