//! What may this agent do, and how near is it to that?

use capstan_contract::{LiveEvent, Traffic};
use capstan_rules::words::{counted, grouped};
use capstan_rules::{BudgetUnit, LimitKind, Source};
use leptos::prelude::*;
use leptos_router::location::Url;

use super::chart::{FirstCall, TrafficChart};
use super::lists::Lists;
use super::{AgentPage, of_id};
use crate::calls::limits::{LimitsOfAgent, read_agent_limits, save_agent_limits};
use crate::limits::{BudgetTile, Document, Exceptions, Limit, LimitMeter, RateTile, Save};
use crate::live::Live;
use crate::load::{Data, load};
use crate::ui::*;

pub fn agent_limits() -> AnyView {
    of_id(|id| load(move || read_agent_limits(id.get_value()), page))
}

fn page(data: Data<LimitsOfAgent>) -> AnyView {
    let agent = data.part(|page| page.agent.clone());
    let id = move || agent.read_untracked().id.to_string();
    Live::get().watch(format!("agent={}&gates=true", Url::escape(&id())).into(), move |event| match event {
        LiveEvent::Agent { effective, traffic, .. } => {
            data.update(|page| (page.view.effective, page.activity.traffic) = (effective, traffic));
        }
        LiveEvent::Gates(gates) => data.update(|page| page.gates = gates),
        _ => {}
    });
    let traffic = data.part(|page| page.activity.traffic.clone());
    let is_quiet = data.part(|page| page.activity.traffic.total() == 0);
    // The stream carries no tool names, and the first call is sure to bring a new one.
    Effect::watch(move || is_quiet.get(), move |_, _, _| data.reload.notify(), false);

    let version = data.part(|page| page.view.version);
    let document = Document {
        agent: data.part(|page| Some(page.agent.id.to_string())),
        limits: data.part(|page| Limit::of_agent(&page.view.limits)),
        above: data.part(|page| Some(page.view.org.clone())),
        zone: data.part(|page| page.view.org.timezone.clone()),
        tools: data.part(|page| page.activity.tools.clone()),
        people: data.part(|_| Vec::new()),
        can_edit: data.part(|page| page.agent.can_edit),
        reload: data.reload,
        on_save: Callback::new(move |save: Save| {
            save.send(
                |body| save_agent_limits(id(), body, version.get()),
                move |view| data.update(|page| page.view = view),
            );
        }),
    };
    let exceptions =
        Exceptions::provide(data.part(|page| page.exceptions.clone()), data.reload, Some(document));
    let fullest_budget = move |unit: BudgetUnit| {
        data.part(move |page| {
            let meters = page
                .view
                .effective
                .iter()
                .filter(|meter| meter.kind == LimitKind::Budget && meter.mode.enforces());
            let budgets = meters.filter_map(|meter| {
                let list = if meter.source == Source::Org {
                    &page.view.org.budgets
                } else {
                    &page.view.limits.budgets
                };
                Some((list.iter().find(|budget| budget.id == meter.id && budget.unit == unit)?, meter))
            });
            let (budget, meter) = budgets.max_by_key(|(_, meter)| (meter.permille(), -meter.limit))?;
            Some((budget.clone(), meter.clone()))
        })
    };
    view! {
        <AgentPage agent tab="Limits" reload=data.reload>
            <Tiles>
                <Rate data document />
                <BudgetTile fullest=fullest_budget(BudgetUnit::Dollars)><FullestCap data /></BudgetTile>
                <BudgetTile fullest=fullest_budget(BudgetUnit::Tokens)><Stopped traffic /></BudgetTile>
            </Tiles>
            <Lists data document />
            {exceptions.card("Exceptions", "This agent’s own values for the organization’s limits.")}
            {move || match is_quiet.get() {
                true => view! { <FirstCall id=id() /> }.into_any(),
                false => view! { <TrafficChart id=id() traffic /> }.into_any(),
            }}
        </AgentPage>
    }
    .into_any()
}

#[component]
fn Rate(data: Data<LimitsOfAgent>, document: Document) -> impl IntoView {
    let rate = data.part(|page| page.view.limits.rate_limit_rpm);
    let meter = data.part(|page| {
        let rates = page.view.effective.iter().filter(|meter| meter.kind == LimitKind::AgentRate);
        rates.min_by_key(|meter| meter.limit).cloned()
    });
    let exceptions = Exceptions::get();
    let is_excepted = move || exceptions.covers(LimitKind::AgentRate, LimitKind::AgentRate.as_str());
    let origin =
        data.part(move |page| match (page.view.limits.rate_limit_rpm, page.view.org.rate_limit_rpm) {
            (Some(own), Some(org)) if own > org => {
                format!("Its own {} is superseded by the organization’s", grouped(own))
            }
            (Some(own), Some(org)) if own < org && is_excepted() => {
                format!("Lowered from an exception of {}", grouped(org))
            }
            (None, Some(_)) if is_excepted() => "Set by an exception".to_owned(),
            (Some(own), Some(org)) if own < org => {
                format!("Lowered from the organization’s {}", grouped(org))
            }
            (Some(_), _) => "Set for this agent".to_owned(),
            (None, Some(_)) => "Set by the organization".to_owned(),
            (None, None) => "Neither it nor the organization sets one".to_owned(),
        });
    view! {
        <RateTile label="Requests a minute" kind=LimitKind::AgentRate rate document>
            <LimitMeter meter large=true />
            {move || meter.read().is_none().then(|| view! { <Figure value="No limit" /> })}
            <Hint>{origin}</Hint>
        </RateTile>
    }
}

#[component]
fn FullestCap(data: Data<LimitsOfAgent>) -> impl IntoView {
    let fullest = data.part(|page| {
        let caps = page
            .view
            .effective
            .iter()
            .filter(|meter| meter.kind == LimitKind::CallCap && meter.mode.enforces());
        let meter = caps.max_by_key(|meter| (meter.permille(), -meter.limit))?;
        let caps =
            if meter.source == Source::Org { &page.view.org.call_caps } else { &page.view.limits.call_caps };
        let cap = caps.iter().find(|cap| cap.id == meter.id)?;
        Some((meter.clone(), format!("Calls to {} {}", cap.target, cap.window.phrase())))
    });
    view! {
        <Tile label="Fullest cap">
            <LimitMeter meter=Signal::derive(move || fullest.get().map(|(meter, _)| meter)) large=true />
            {move || fullest.read().is_none().then(|| view! { <Figure value="No caps" /> })}
            <Hint>{move || fullest.get().map_or("Any tool, any number of times".into(), |(_, words)| words)}</Hint>
        </Tile>
    }
}

#[component]
fn Stopped(traffic: Memo<Traffic>) -> impl IntoView {
    let stopped = Signal::derive(move || traffic.read().stopped.iter().sum::<u64>() as i64);
    let total = move || traffic.read().total() as i64;
    view! {
        <Tile label="Stopped, last 24 hours">
            <Figure value=Signal::derive(move || grouped(stopped.get())) />
            <Hint>{move || format!("Out of {}", counted(total(), "request"))}</Hint>
        </Tile>
    }
}
