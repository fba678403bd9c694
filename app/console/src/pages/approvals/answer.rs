use capstan_contract::{AnswerNote, HeldCall};
use capstan_rules::{Approval, ApprovalStatus};
use leptos::{html, prelude::*};
use serde_json::json;

use super::Place;
use super::selection::Selection;
use crate::browser::shortcut;
use crate::calls::approvals::{approve_call, deny_call};
use crate::pages::filled;
use crate::task::Task;
use crate::ui::*;

/// The buttons while a call waits, and afterwards what became of it.
#[component]
pub fn Answer(
    call: Memo<HeldCall>,
    next: Memo<Option<String>>,
    selection: Selection,
    reload: Trigger,
) -> impl IntoView {
    let (task, note) = (Task::default(), RwSignal::default());
    let can_decide = Memo::new(move |_| call.read().can_decide);
    let answer = move |approve: bool| {
        let (id, body) = (call.read().approval.id.to_string(), json!(AnswerNote { note: filled(note) }));
        let send = async move {
            let reply = if approve { approve_call(id, body).await } else { deny_call(id, body).await };
            // A refusal changes the call too: someone else was first, or a limit has stopped it.
            reload.notify();
            reply
        };
        task.run(send, drop);
    };
    let named = Place::get().named;
    let frame = NodeRef::<html::Div>::new();
    shortcut(move |key| {
        // A narrow screen keeps the first call ready, but out of sight.
        let is_seen = frame.get().is_some_and(|frame| frame.offset_parent().is_some());
        // The reader may have moved on to a call that has yet to load.
        let is_meant = named.get().is_none_or(|id| id == call.read().approval.id.to_string());
        // While calls are ticked, these keys are for them.
        if matches!(key, "a" | "d") && selection.count() == 0 && is_seen && is_meant && can_decide.get() {
            answer(key == "a");
        }
    });
    let busy = Signal::derive(move || task.is_busy());
    let controls = move || {
        match can_decide.get() {
        true => view! {
            <div class="grow basis-60"><Input value=note label="Note" placeholder="Note for the agent (optional)" /></div>
            <div class="flex gap-2 max-sm:grow max-sm:*:grow">
                <Button shortcut="D" disabled=busy on_click=move || answer(false)>"Deny"</Button>
                <Button shortcut="A" disabled=busy kind=ButtonKind::Primary on_click=move || answer(true)>
                    "Approve this call"
                </Button>
            </div>
        }
        .into_any(),
        false => view! {
            <p class="grow basis-60 text-small wrap-anywhere" role="status">{move || story(&call.read().approval)}</p>
            {move || next.get().map(|href| view! { <ButtonLink href>"Next call"</ButtonLink> })}
        }
        .into_any(),
    }
    };
    view! {
        <div node_ref=frame class="flex flex-col gap-3">
            <div class="flex min-h-8 flex-wrap items-center gap-2">{controls}</div>
            <TaskError task />
        </div>
    }
}

fn story(approval: &Approval) -> String {
    let who = approval.decided_by.as_ref().map_or("Someone", |email| email.as_str());
    let story = match approval.status {
        ApprovalStatus::Pending => "Waiting for one of the people whom its cap names.".to_owned(),
        ApprovalStatus::Approved => format!("{who} approved it. The agent has yet to collect it."),
        ApprovalStatus::Released => format!("{who} approved it, and it was released to the agent."),
        ApprovalStatus::Uncollected => format!("{who} approved it, but the agent never came back for it."),
        ApprovalStatus::Blocked => format!("{who} approved it, but a limit that stops calls was used up."),
        ApprovalStatus::Denied => format!("{who} denied it."),
        ApprovalStatus::Expired => "Nobody answered in time.".to_owned(),
    };
    approval.note.iter().fold(story, |story, note| format!("{story} Note: “{note}”"))
}
