use capstan_contract::HeldCall;
use capstan_rules::ApprovalStatus;
use leptos::{ev, prelude::*};
use leptos_router::hooks::use_navigate;

use super::selection::Selection;
use super::{Place, outcome};
use crate::browser::shortcut;
use crate::calls::approvals::Inbox;
use crate::clock::Clock;
use crate::load::Data;
use crate::rows::rows;
use crate::ui::*;

#[component]
pub fn CallList(
    data: Data<Inbox>,
    place: Place,
    open_id: Memo<Option<String>>,
    selection: Selection,
) -> impl IntoView {
    let clock = Clock::get();
    let current = data.part(|inbox| inbox.calls.items.clone());
    let pointed_at = RwSignal::new(false);
    // Under the pointer no row leaves or changes place. New ones join at the end.
    let shown =
        Memo::new(move |before: Option<&Vec<HeldCall>>| match (before, pointed_at.get(), current.get()) {
            (Some(before), true, current) => {
                let is_new =
                    |call: &HeldCall| before.iter().all(|other| other.approval.id != call.approval.id);
                before.iter().cloned().chain(current.into_iter().filter(is_new)).collect()
            }
            (_, _, current) => current,
        });
    let address_of =
        move |call: &HeldCall| place.address(Some(call.approval.id.to_string()), place.cursor.get());
    let is_open = move |call: &HeldCall| open_id.get() == Some(call.approval.id.to_string());

    let navigate = use_navigate();
    shortcut(move |key| {
        let calls = current.get();
        let wanted = match (key, calls.iter().position(is_open)) {
            ("j" | "k", None) => 0,
            ("j", Some(n)) => n + 1,
            ("k", Some(n)) => n.saturating_sub(1),
            _ => return,
        };
        if let Some(call) = calls.get(wanted) {
            navigate(&address_of(call), Default::default());
        }
    });

    let row = move |call: Memo<HeldCall>| {
        let HeldCall { approval, agent_name, .. } = call.get_untracked();
        let tenant = approval.tenant.map(|tenant| format!(" · {tenant}")).unwrap_or_default();
        let has_left = move || current.read().iter().all(|other| other.approval.id != approval.id);
        let end = move || match call.read().approval.status {
            ApprovalStatus::Pending if has_left() => view! { <Badge>"Settled"</Badge> }.into_any(),
            ApprovalStatus::Pending => clock.since(approval.created_at).into_any(),
            status => view! { <Badge tone=outcome(status).0>{outcome(status).1}</Badge> }.into_any(),
        };
        let tool = approval.tool.to_string();
        let tick =
            move || (!place.is_history.get()).then(|| selection.tick_for(approval.id.to_string(), &tool));
        view! {
            <li class="flex border-t first:border-0 hover:bg-ink/2 lg:has-aria-[current]:bg-accent-soft">
                {tick}
                <a
                    href=move || address_of(&call.read())
                    class="min-w-0 grow py-3 pr-4 -outline-offset-2 first:pl-4"
                    aria-current=move || is_open(&call.read()).then_some("true")
                >
                    <span class="flex h-5 items-center justify-between gap-3">
                        <span class="truncate font-mono text-small font-medium">{approval.tool.to_string()}</span>
                        <span class="flex shrink-0 text-xs text-muted tabular-nums">{end}</span>
                    </span>
                    <span class="mt-1 block truncate text-small text-muted">{format!("{agent_name}{tenant}")}</span>
                </a>
            </li>
        }
        .into_any()
    };
    let next = data.part(|inbox| inbox.calls.next.clone());
    view! {
        <Card>
            {move || (!place.is_history.get()).then(|| selection.bar())}
            <ul class="overflow-y-auto first:rounded-t-xl last:rounded-b-xl lg:max-h-[calc(100dvh-17rem)]" aria-label="Calls"
                on:pointerenter=move |event: ev::PointerEvent| pointed_at.set(event.pointer_type() == "mouse")
                on:pointerleave=move |_| pointed_at.set(false)>
                {rows(shown, |call| call.approval.id.to_string(), row)}
                {move || shown.read().is_empty().then(|| view! { <li class="px-4 py-3"><Hint>"No other calls."</Hint></li> })}
            </ul>
            {move || next.get().map(|next| view! {
                <CardBody><ButtonLink href=place.address(None, Some(next))>"Next page"</ButtonLink></CardBody>
            })}
        </Card>
    }
}
