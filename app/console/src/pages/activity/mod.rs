//! Why was this call stopped?

mod entry;
mod filter;

use capstan_contract::{Call, CallQuery};
use capstan_rules::words::counted;
use capstan_rules::{LimitKind, Source};
use leptos::{ev, prelude::*};

use self::entry::Entry;
use self::filter::{Applied, Controls};
use super::of_id;
use super::report::{Export, Mistake, Pager, ReportPage};
use crate::address::Filters;
use crate::calls::reports::{Activity, read_activity};
use crate::live::Live;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::ui::*;

const FILTERS: &[&str] = &[
    "decision",
    "agent",
    "name",
    "tenant",
    "session_id",
    "person",
    "key",
    "limit_id",
    "limit_kind",
    "limit_source",
    "from",
    "to",
];
const ROWS: u32 = 50;

pub fn activity() -> AnyView {
    of_id(|id| {
        let filters = Filters::new(FILTERS);
        let agent = move || Some(id.get_value()).filter(|id| !id.is_empty());
        load(move || read_activity(agent(), query_of(filters)), move |data| page(data, filters))
    })
}

fn query_of(filters: Filters) -> CallQuery {
    CallQuery {
        agent: filters.get("agent"),
        tenant: filters.get("tenant"),
        session_id: filters.get("session_id"),
        person: filters.get("person"),
        key: filters.get("key"),
        name: filters.get("name"),
        decision: filters.get("decision"),
        limit_id: filters.get("limit_id"),
        limit_kind: filters.get("limit_kind").and_then(|kind| LimitKind::parse(&kind)),
        limit_source: filters.get("limit_source").and_then(|source| Source::parse(&source)),
        from: filters.get("from"),
        to: filters.get("to"),
        cursor: filters.get("cursor"),
        limit: Some(ROWS),
        ..Default::default()
    }
}

/// A page of the log, and the query that it answers.
#[derive(Clone, PartialEq)]
struct Log {
    query: CallQuery,
    calls: Vec<Call>,
    next: Option<String>,
}

fn page(data: Data<Activity>, filters: Filters) -> AnyView {
    Live::get().follow_calls(data.reload);
    let agent = data.part(|page| page.agent.clone());
    let is_agents = agent.read_untracked().is_some();
    let latest = data.part(|page| {
        let (calls, next) = page.calls.clone().map(|calls| (calls.items, calls.next)).unwrap_or_default();
        Log { query: page.query.clone(), calls, next }
    });
    let (pointed_at, open) = (RwSignal::new(false), RwSignal::new(None::<String>));
    // Nothing moves under the pointer or around an open entry, unless the reader asks for other calls.
    let shown = Memo::new(move |before: Option<&Log>| {
        let (latest, is_held) = (latest.get(), pointed_at.get() | open.read().is_some());
        before
            .filter(|log| is_held && log.query == latest.query && !log.calls.is_empty())
            .cloned()
            .unwrap_or(latest)
    });
    let answered = data.part(|page| page.query.clone());
    Effect::watch(move || answered.track(), move |(), _, _| open.set(None), false);
    let calls = Memo::new(move |_| shown.read().calls.clone());
    let unseen = Memo::new(move |_| {
        let (latest, calls) = (latest.read(), calls.read());
        latest.calls.iter().filter(|new| calls.iter().all(|call| call.id != new.id)).count() as i64
    });
    let catch_up = move || {
        let words = match unseen.get() {
            0 => return None,
            unseen if unseen >= ROWS.into() => "Show new calls".to_owned(),
            unseen => format!("Show {}", counted(unseen, "new call")),
        };
        Some(view! { <Button on_click=move || open.set(None)>{words}</Button> })
    };

    let is_empty = data.part(|page| page.calls.as_ref().is_ok_and(|calls| calls.items.is_empty()));
    let nothing = move || {
        match filters.with(&[]) == filters.cleared() {
        true => view! { <Empty glyph=Glyph::Activity title="No calls yet" about="Each one shows here as it is decided." /> }.into_any(),
        false => view! {
            <Empty glyph=Glyph::Search title="No call matches" about="One that does shows here as it is decided.">
                <ButtonLink href=filters.cleared()>"Clear filters"</ButtonLink>
            </Empty>
        }
        .into_any(),
    }
    };
    let csv = Signal::derive(move || {
        let own = agent.get().map(|agent| agent.id.to_string());
        filters.at(
            "/api/calls",
            &[("agent", &own.or(filters.get("agent")).unwrap_or_default()), ("format", "csv")],
        )
    });
    let deleted = data.part(|page| page.deleted.clone());
    let entry = move |call| view! { <Entry call open filters is_agents /> }.into_any();
    view! {
        <ReportPage title="Activity" about="Every call that was decided, and why." agent reload=data.reload>
            <Inline><Controls filters is_agents /><Export href=csv /></Inline>
            <Applied filters calls />
            <Mistake words=data.part(|page| page.calls.as_ref().err().cloned()) />
            <Awaiting busy=Signal::derive(move || answered.get() != query_of(filters))>
                <Card title="Calls" about="Newest first" actions=move || view! { <div class="flex h-9 sm:h-8">{catch_up}</div> }>
                    <ul class="divide-y" aria-label="Calls" hidden=move || calls.read().is_empty()
                        on:pointerenter=move |event: ev::PointerEvent| pointed_at.set(event.pointer_type() == "mouse")
                        on:pointerleave=move |_| _ = pointed_at.try_set(false)>
                        {rows(calls, |call| call.id.to_string(), entry)}
                    </ul>
                    {move || (is_empty.get() && calls.read().is_empty()).then_some(nothing)}
                </Card>
            </Awaiting>
            {move || deleted.get().map(|note| view! { <Hint>{note}</Hint> }.into_any())}
            <Pager filters next=Memo::new(move |_| shown.read().next.clone()) />
        </ReportPage>
    }
    .into_any()
}
