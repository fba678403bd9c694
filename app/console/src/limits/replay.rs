//! What the limit in an editor would have done to the last 7 days.

use std::time::Duration;

use capstan_contract::{Call, Replayed};
use capstan_rules::{LimitKind, Unit};
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use serde_json::{Value, json};

use super::Document;
use crate::address::activity_between;
use crate::browser::pause;
use crate::calls::{Failure, limits::replay_limit};
use crate::clock::day_name;
use crate::ui::*;

const TYPING_PAUSE: Duration = Duration::from_millis(400);
const SERIES: &[Series] = &[("would run", "text-chart"), ("over the limit", "text-danger")];

/// The last reply stays, dimmed, until the next comes.
#[derive(Clone, Copy, Default)]
struct Asking {
    reply: RwSignal<Option<Replayed>>,
    failure: RwSignal<Option<String>>,
    busy: RwSignal<bool>,
}

impl Asking {
    /// A new question drops the request for the one before, and so the server stops working on it.
    fn about(body: Memo<Option<Value>>, again: Trigger) -> Self {
        let asking = Self::default();
        Effect::new(move || {
            again.track();
            let body = body.get();
            asking.busy.set(body.is_some());
            asking.failure.set(None);
            let Some(body) = body else { return asking.reply.set(None) };
            spawn_local_scoped_with_cancellation(async move {
                pause(TYPING_PAUSE).await;
                let reply = replay_limit(body).await;
                asking.busy.set(false);
                asking
                    .reply
                    .set(reply.map_err(|Failure(problem)| asking.failure.set(Some(problem.detail))).ok());
            });
        });
        asking
    }
}

#[component]
pub fn Replay(
    document: Document,
    kind: LimitKind,
    /// The limit without its size. `None` while it cannot be read.
    shape: Signal<Option<Value>>,
    size: RwSignal<String>,
    #[prop(into)] unit: Signal<Unit>,
) -> impl IntoView {
    let body = move |draft: Value| json!({ "agent": document.agent.get(), "kind": kind, "draft": draft });
    let with_size = move || {
        let (mut draft, unit) = (shape.get()?, unit.get());
        let size = unit.amount(unit.parse_typed(&size.read()).ok()?);
        draft.as_object_mut()?.insert("limit".into(), json!(size));
        Some(draft)
    };
    let again = Trigger::new();
    let peak = Asking::about(Memo::new(move |_| shape.get().map(body)), again);
    let sized = Asking::about(Memo::new(move |_| with_size().map(body)), again);

    let offer = move || {
        let Replayed { summary, suggested, unit, .. } = peak.reply.get().filter(|_| !peak.busy.get())?;
        let start = suggested.map(|suggested| {
            let text = unit.exact(suggested.value());
            let words = format!("Start from {text}");
            view! { " " <Button kind=ButtonKind::Inline on_click=move || size.set(text.clone())>{words}</Button> }
        });
        Some(view! { <Hint>{summary}{start}</Hint> }.into_any())
    };
    let state = move || match sized.failure.get().or(peak.failure.get()) {
        Some(why) => view! {
            <Remark tone=Tone::Warning>
                {format!("No replay. {why} ")}
                <Button kind=ButtonKind::Inline on_click=move || again.notify()>"Replay again"</Button>
            </Remark>
        }
        .into_any(),
        None if peak.busy.get() || (sized.busy.get() && sized.reply.read().is_none()) => {
            view! { <Hint>"Replaying the last 7 days…"</Hint> }.into_any()
        }
        None => ().into_any(),
    };
    let summary = move || sized.reply.read().as_ref().map(|reply| reply.summary.clone());
    view! {
        <div class="mt-1 flex min-w-0 flex-col gap-2" role="group" aria-label="Replay">
            {offer}
            {state}
            <Awaiting busy=sized.busy.into()>
                <p class="-mb-2 text-small font-medium" aria-live="polite">{summary}</p>
                {move || sized.reply.get().map(|reply| findings(reply, document))}
            </Awaiting>
        </div>
    }
    .into_any()
}

fn findings(reply: Replayed, document: Document) -> AnyView {
    let Replayed { notes, ran, stopped, days, calls, .. } = reply;
    let bars = days.iter().map(|day| Bar {
        start: day.from,
        end: day.to,
        date: Some(day_name(day.day)),
        parts: [day.ran, day.stopped, 0],
    });
    let plot = Plot {
        unit: Unit::Calls,
        series: SERIES,
        bars: bars.collect(),
        limit: None,
        is_running_total: false,
    };
    let chart = (ran + stopped > 0).then(|| {
        let calls =
            Callback::new(move |between| activity_between(document.agent.read().as_deref(), between, &[]));
        view! { <BarChart title="Replay" plot=Memo::new(move |_| plot.clone()) calls /> }.into_any()
    });
    let list = (!calls.is_empty()).then(|| {
        let title = if calls.len() as i64 == stopped { "Show them" } else { "Show the latest" };
        view! {
            <details class="text-small">
                <summary class="w-fit cursor-pointer py-0.5 font-medium">{title}</summary>
                <ul class="mt-1 divide-y">{calls.into_iter().map(|call| line(call, document)).collect_view()}</ul>
            </details>
        }
        .into_any()
    });
    let notes = (!notes.is_empty()).then(|| view! { <Hint>{notes.join(" ")}</Hint> }.into_any());
    view! { {notes}{chart}{list} }.into_any()
}

fn line(call: Call, document: Document) -> AnyView {
    let whose = [(!document.is_agents()).then_some(call.agent_name), call.person, call.session_id];
    view! {
        <li class="flex flex-wrap items-baseline gap-x-3 py-1.5">
            <Code text=call.tool.or(call.model).unwrap_or_default() />
            <span class="min-w-0 flex-[1_1_6rem] truncate text-muted">{whose.into_iter().flatten().collect::<Vec<_>>().join(" · ")}</span>
            <span class="text-xs text-muted"><Moment at=call.at /></span>
        </li>
    }
    .into_any()
}
