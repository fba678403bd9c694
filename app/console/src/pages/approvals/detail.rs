//! One held call. Nothing above its buttons changes height while it waits.

use capstan_contract::{EarlierCall, HeldCall, HeldCallDetail};
use capstan_rules::words::grouped;
use capstan_rules::{ApprovalStatus, HoldReason, Source, Verdict};
use leptos::prelude::*;

use super::answer::Answer;
use super::arguments::{Arguments, visible};
use super::outcome;
use super::selection::Selection;
use crate::clock::Clock;
use crate::limits::LimitMeter;
use crate::ui::*;

const DELETED: &str = "Its arguments have been deleted, as the retention in Settings asks.";

#[component]
pub fn Detail(
    detail: Memo<HeldCallDetail>,
    next: Memo<Option<String>>,
    selection: Selection,
    reload: Trigger,
) -> impl IntoView {
    let clock = Clock::get();
    let HeldCallDetail { call: HeldCall { approval, agent_name, arguments, arguments_deleted, .. }, earlier } =
        detail.get_untracked();
    let call = Memo::new(move |_| detail.read().call.clone());
    let reasons = Memo::new(move |_| call.read().approval.reasons.clone());
    let state = move || {
        let approval = &call.read().approval;
        let (tone, words) = outcome(approval.status);
        let words = match approval.status {
            ApprovalStatus::Pending => format!("Expires in {}", clock.until(approval.expires_at)),
            _ => words.to_owned(),
        };
        view! { <Badge tone>{words}</Badge> }
    };
    let facts = [
        ("Tenant", approval.tenant.map(|tenant| tenant.to_string())),
        ("Person", approval.person.map(|person| person.to_string())),
        ("Conversation", approval.session_id.map(|session| session.to_string())),
    ];
    let facts: Vec<_> =
        facts.into_iter().filter_map(|(name, value)| Some((name, visible(&value?)))).collect();
    view! {
        <Card label="Held call">
            <header class="flex flex-col gap-1 px-4 py-3.5 sm:px-5">
                <div class="flex h-5 items-center justify-between gap-3 text-small whitespace-nowrap text-muted tabular-nums">
                    <span>"Held " <Moment at=approval.created_at /></span>
                    {state}
                </div>
                <h2 class="text-base/7 font-semibold wrap-anywhere">
                    {format!("{agent_name} wants to call ")} <Code text=approval.tool.to_string() />
                </h2>
            </header>
            {move || reasons.get().into_iter().map(reason).collect_view()}
            <CardBody>
                {(!facts.is_empty()).then(|| view! { <Facts facts /> })}
                <div class="flex flex-col gap-1.5">
                    <Hint>{if arguments_deleted { DELETED } else { "Arguments. An approval covers exactly these, once." }}</Hint>
                    {(!arguments_deleted).then(|| view! { <Arguments arguments /> })}
                </div>
                {(!earlier.is_empty()).then(|| view! { <Earlier calls=earlier /> })}
            </CardBody>
            <div class="sticky bottom-0"><CardFooter><Answer call next selection reload /></CardFooter></div>
        </Card>
    }
}

fn reason(HoldReason { text, limit, .. }: HoldReason) -> AnyView {
    let Some(meter) = limit else {
        return view! { <CardRow><Titled detail=visible(&text)>"Held at the agent’s own request."</Titled></CardRow> }
            .into_any();
    };
    let whose = if meter.source == Source::Org { "The organization’s" } else { "This agent’s" };
    let detail = format!("{whose} cap: {text}.");
    if meter.limit == 0 {
        return view! { <CardRow><Titled detail>"Held because every such call needs a person."</Titled></CardRow> }.into_any();
    }
    let window = match meter.window_seconds {
        None => " in this conversation.",
        Some(..=3600) => " in the hour.",
        Some(_) => " in the day.",
    };
    let number = grouped(meter.used + 1);
    view! {
        <CardRow>
            <Titled detail>"Held because this would be call " <b>{number}</b> {window}</Titled>
            <RowMeter><LimitMeter meter=Some(meter) aside="when it was held" /></RowMeter>
        </CardRow>
    }
    .into_any()
}

#[component]
fn Earlier(calls: Vec<EarlierCall>) -> impl IntoView {
    let clock = Clock::get();
    let line = move |EarlierCall { at, name, decision }| {
        let (tone, words) = match decision {
            Verdict::Allow => (Tone::Good, "ran"),
            Verdict::Block => (Tone::Danger, "stopped"),
            Verdict::Ask => (Tone::Warning, "held"),
        };
        view! {
            <li class="flex items-center gap-3">
                <span class="shrink-0 text-small text-muted tabular-nums">{move || clock.time_of_day(at)}</span>
                <Code text=name />
                <Badge tone>{words}</Badge>
            </li>
        }
    };
    view! {
        <div class="flex flex-col gap-1.5">
            <Hint>"Earlier in this conversation"</Hint>
            <ol class="flex flex-col gap-1.5">{calls.into_iter().map(line).collect_view()}</ol>
        </div>
    }
}
