//! Answering several calls at once, with the arguments of each in view.

use capstan_contract::{AnswerResult, ApprovalQuery, HeldCall, SeveralCalls};
use capstan_rules::words::counted;
use leptos::{ev::KeyboardEvent, html, prelude::*};
use serde_json::json;

use super::arguments::{Arguments, visible};
use super::selection::id_of;
use crate::browser::plain_key;
use crate::calls::approvals::{answer_calls, read_inbox};
use crate::load::reloading;
use crate::pages::filled;
use crate::task::Task;
use crate::ui::*;

/// Whether the calls were approved, and what came of each.
type Outcome = RwSignal<Option<(bool, Vec<AnswerResult>)>>;

#[component]
pub fn Several(calls: Vec<HeldCall>, reload: Trigger, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, note, outcome) = (Task::default(), RwSignal::default(), Outcome::new(None));
    let ids = StoredValue::new(calls.iter().map(id_of).collect::<Vec<_>>());
    // A list leaves out arguments that are long.
    let unread = RwSignal::new(calls.iter().filter(|call| call.arguments.is_null()).count());
    let answer = move |approve: bool| {
        if outcome.read().is_none() && (!approve || unread.get() == 0) {
            let body = json!(SeveralCalls { ids: ids.get_value(), note: filled(note) });
            task.run(reloading(reload, answer_calls(body, approve)), move |results| {
                outcome.set(Some((approve, results)))
            });
        }
    };
    let on_key = move |event: KeyboardEvent| match plain_key(&event, "input").as_deref() {
        Some("a") => answer(true),
        Some("d") => answer(false),
        _ => {}
    };
    // The button that was pressed goes away, and the keys must keep working.
    let list = NodeRef::<html::Ul>::new();
    let refocus = move || _ = list.get_untracked().map(|list| list.focus());
    Effect::watch(move || (unread.track(), outcome.track()), move |_, _, _| refocus(), false);
    let busy = Signal::derive(move || task.is_busy());
    let controls = move || {
        match outcome.get() {
        None => view! {
            {move || (unread.get() > 0).then(|| view! { <Remark tone=Tone::Warning>"Open the long arguments before approving."</Remark> })}
            <Input value=note label="Note for all" placeholder="Note for the agents (optional)" />
            <div class="flex justify-end gap-2 max-sm:*:grow">
                <Button shortcut="D" disabled=busy on_click=move || answer(false)>"Deny all"</Button>
                <Button shortcut="A" kind=ButtonKind::Primary on_click=move || answer(true)
                    disabled=Signal::derive(move || busy.get() || unread.get() > 0)>"Approve all"</Button>
            </div>
        }
        .into_any(),
        Some((approve, results)) => {
            let taken = results.iter().filter(|result| result.problem.is_none()).count();
            let tone = if taken == results.len() { Tone::Good } else { Tone::Warning };
            let words = format!("{taken} of {} {}.", results.len(), if approve { "approved" } else { "denied" });
            view! { <Notice tone>{words}</Notice> <Button on_click=on_close>"Done"</Button> }.into_any()
        }
    }
    };
    let title = format!("Answer {}", counted(calls.len() as i64, "call"));
    let items = calls.into_iter().map(|call| item(call, unread, outcome)).collect_view();
    view! {
        <Dialog title on_close>
            <div class="flex flex-col gap-3" on:keydown=on_key>
                <ul node_ref=list class="max-h-[48vh] divide-y overflow-y-auto rounded-lg border px-3" tabindex="0" aria-label="Selected calls">{items}</ul>
                {controls}
                <TaskError task />
            </div>
        </Dialog>
    }
}

fn item(call: HeldCall, unread: RwSignal<usize>, outcome: Outcome) -> AnyView {
    let (id, task) = (StoredValue::new(id_of(&call)), Task::default());
    let HeldCall { approval, agent_name, arguments, .. } = call;
    let arguments = RwSignal::new(arguments);
    let open = move || {
        let query = ApprovalQuery { limit: Some(1), ..Default::default() };
        task.run(read_inbox(query, Some(id.get_value())), move |inbox| {
            if let Some(open) = inbox.open {
                arguments.set(open.call.arguments);
                *unread.write() -= 1;
            }
        });
    };
    let body = move || {
        let outcome = outcome.read();
        let result = outcome.as_ref().and_then(|(approve, results)| {
            Some((*approve, results.iter().find(|result| result.id == *id.read_value())?.problem.clone()))
        });
        match result {
            Some((_, Some(problem))) => {
                view! { <Remark tone=Tone::Warning>{problem.detail}</Remark> }.into_any()
            }
            Some((true, None)) => view! { <Badge tone=Tone::Good>"Approved"</Badge> }.into_any(),
            Some((false, None)) => view! { <Badge tone=Tone::Danger>"Denied"</Badge> }.into_any(),
            None if arguments.read().is_null() => {
                view! { <Button on_click=open>"Open long arguments"</Button> <TaskError task /> }.into_any()
            }
            None => view! { <Arguments arguments=arguments.get() /> }.into_any(),
        }
    };
    let facts = [Some(agent_name), approval.tenant.map(|tenant| tenant.to_string())].into_iter().flatten();
    let reasons = approval.reasons.iter().map(|reason| visible(&reason.text));
    let detail = facts.chain(reasons).collect::<Vec<_>>().join(" · ");
    view! {
        <li class="flex flex-col gap-2 py-3">
            <Titled detail><Code text=approval.tool.to_string() /></Titled>
            <div>{body}</div>
        </li>
    }
    .into_any()
}
