//! Is anything wrong now?

use capstan_contract::{HeldCall, Holder, Totals, UsageRow, UsageSeries};
use capstan_rules::words::grouped;
use capstan_rules::{BudgetUnit, LimitKind, Unit};
use leptos::prelude::*;

use super::checklist::Checklist;
use super::plots;
use crate::address::{activity, activity_between};
use crate::calls::reports::{Overview, read_overview};
use crate::limits::{LimitMeter, Place};
use crate::live::Live;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::session::Session;
use crate::ui::*;

const BUSIEST: &[Column] = &[
    Column::Always("Agent"),
    Column::Number("Requests"),
    Column::Number("Stopped"),
    Column::Number("Spend"),
];

pub fn overview() -> AnyView {
    load(read_overview, page)
}

fn page(data: Data<Overview>) -> AnyView {
    let live = Live::get();
    live.follow_calls(data.reload);
    Effect::watch(move || live.inbox.track(), move |(), _, _| data.reload.notify(), false);

    let tile = move |label: &'static str, words: fn(&Overview) -> (String, String)| {
        let words = data.part(words);
        view! { <Stat label words /> }
    };
    let (refusals, spend) = (
        data.part(|page| plots::refusals(&page.hours)),
        data.part(|page| plots::consumed(&page.days, BudgetUnit::Dollars)),
    );
    let refused = Callback::new(|between| activity_between(None, between, &[("decision", "refused")]));
    let all = Callback::new(|between| activity_between(None, between, &[]));

    let warning = data.part(|page| page.retention_warning.clone());
    let retention = move || {
        let warning = warning.get()?;
        let link = view! { <TextLink href="/settings/organization">"Choose what to keep"</TextLink> };
        Some(view! { <Notice tone=Tone::Warning>{warning}" "{link}</Notice> }.into_any())
    };
    let near_full = data.part(|page| page.near_full.clone());
    let (busiest, waiting) = (data.part(|page| page.busiest.clone()), data.part(|page| page.waiting.clone()));
    let is_idle = data.part(|page| page.busiest.is_empty());
    let when_empty = |is_empty: Memo<bool>, words: &'static str| {
        move || is_empty.get().then(|| view! { <CardBody><Hint>{words}</Hint></CardBody> })
    };
    let approvals = move || {
        let all = move || match live.waiting.get() {
            0 => None,
            count => {
                Some(view! { <TextLink href="/approvals">{format!("Answer {count} waiting")}</TextLink> })
            }
        };
        view! {
            <Card title="Waiting for approval" actions=move || all>
                {rows(waiting, |call| call.approval.id.to_string(), held_call)}
                {when_empty(data.part(|page| page.waiting.is_empty()), "No call is waiting for you.")}
            </Card>
        }
    };
    view! {
        <Page title="Overview">
            {retention}
            <Checklist progress=data.part(|page| page.first_run.clone()) />
            <Tiles>
                {tile("Requests, last 24 hours", |page| {
                    (grouped(sum(&page.hours, |sum| sum.calls)), format!("{} ran", grouped(sum(&page.hours, |sum| sum.allowed))))
                })}
                {tile("Stopped, last 24 hours", |page| {
                    let held = grouped(sum(&page.hours, |sum| sum.held));
                    (grouped(sum(&page.hours, |sum| sum.blocked)), format!("{held} more held for a person"))
                })}
                {tile("Spend today", |page| {
                    let today = page.days.items.last().map_or(0, |day| day.totals.dollars.nanos());
                    let month = Unit::Dollars.show(sum(&page.days, |sum| sum.dollars.nanos()));
                    (Unit::Dollars.show(today), format!("{month} in the last 30 days"))
                })}
            </Tiles>
            <Halves>
                <div class="flex min-w-0 flex-col gap-4 *:first:grow">
                    {Session::get().sees_approvals().then(approvals)}
                    <BarChart title="Refusals, last 24 hours" plot=refusals calls=refused />
                </div>
                <Card title="Nearest to full">
                    {rows(near_full, key_of, limit)}
                    {when_empty(data.part(|page| page.near_full.is_empty()), "No limit has counted anything in its current window.")}
                </Card>
                <BarChart title="Spend, last 30 days" plot=spend calls=all />
                <Card title="Busiest agents" about="Last 24 hours">
                    {move || (!is_idle.get()).then(|| view! {
                        <Table label="Busiest agents" columns=BUSIEST>{rows(busiest, |row| row.agent.clone().unwrap_or_default(), agent)}</Table>
                    })}
                    {when_empty(is_idle, "No agent has made a call.")}
                </Card>
            </Halves>
        </Page>
    }
    .into_any()
}

fn sum(series: &UsageSeries, pick: fn(&Totals) -> i64) -> i64 {
    series.items.iter().map(|step| pick(&step.totals)).fold(0, i64::saturating_add)
}

fn held_call(call: Memo<HeldCall>) -> AnyView {
    let HeldCall { approval, agent_name, .. } = call.get_untracked();
    view! {
        <LinkedRow>
            <Titled detail=agent_name>
                <RowLink href=format!("/approvals/{}", approval.id)><Code text=approval.tool.to_string() /></RowLink>
            </Titled>
            <Hint><Since at=approval.created_at /></Hint>
        </LinkedRow>
    }
    .into_any()
}

fn key_of(Holder { meter, agent_id, name }: &Holder) -> String {
    let agent = agent_id.as_ref().map_or("", |agent| agent.as_str());
    let subject = meter.subject.as_deref().filter(|_| meter.kind != LimitKind::CallCap).unwrap_or(name);
    [meter.kind.as_str(), meter.source.as_str(), meter.id.as_str(), agent, subject].join("\n")
}

fn limit(holder: Memo<Holder>) -> AnyView {
    let Holder { name, agent_id, meter } = holder.get_untracked();
    let place = Place { kind: meter.kind, source: Some(meter.source), id: meter.id.as_str() };
    let (href, title) = (place.address(agent_id.as_ref().map(|agent| agent.as_str()), None), place.title());
    view! {
        <LinkedRow>
            <Titled detail=title><RowLink href>{name}</RowLink></Titled>
            <div class="w-1/2 shrink-0"><LimitMeter meter=Signal::derive(move || Some(holder.get().meter)) /></div>
        </LinkedRow>
    }
    .into_any()
}

fn agent(row: Memo<UsageRow>) -> AnyView {
    let UsageRow { agent, agent_name, .. } = row.get_untracked();
    let href = activity(agent.as_deref(), &[]);
    view! {
        <Row>
            <Cell><RowLink href>{agent_name.or(agent)}</RowLink></Cell>
            <Cell number=true>{move || grouped(row.read().totals.calls)}</Cell>
            <Cell number=true>{move || grouped(row.read().totals.blocked)}</Cell>
            <Cell number=true>{move || Unit::Dollars.show(row.read().totals.dollars.nanos())}</Cell>
        </Row>
    }
    .into_any()
}
