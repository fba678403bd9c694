//! An agent's caps, budgets and gates, each beside its live count.

use capstan_rules::{self as rules, LimitId, Per, Source};
use leptos::prelude::*;

use crate::calls::limits::LimitsOfAgent;
use crate::limits::{Document, Exceptions, Family, GateKeys, Limit, LimitList, LimitMeter, ResetCount};
use crate::load::Data;
use crate::ui::*;

#[component]
pub fn Lists(data: Data<LimitsOfAgent>, document: Document) -> impl IntoView {
    let meters = data.part(|page| page.view.effective.clone());
    let meter_of = move |family: Family, source, id: &LimitId| {
        let is_its = |meter: &&rules::Meter| {
            Some(meter.kind) == family.meter_kind() && meter.source == source && meter.id == *id
        };
        meters.read().iter().find(is_its).cloned()
    };
    let exceptions = Exceptions::get();
    let beside = Callback::new(move |(source, limit): (Source, Memo<Limit>)| {
        let meter = Memo::new(move |_| limit.with(|limit| meter_of(limit.family(), source, limit.id())));
        let counts = Signal::derive(move || match (&*limit.read(), meter.get()) {
            (Limit::Budget(budget), Some(meter)) => {
                vec![(
                    if budget.per == Per::Org { "The whole organization" } else { "This agent" }.to_owned(),
                    meter,
                )]
            }
            _ => Vec::new(),
        });
        let elsewhere = move || {
            matches!(&*limit.read(), Limit::Budget(budget) if matches!(budget.per, Per::Key | Per::Person))
                .then(|| view! { <Hint>"Counted in " <TextLink href="/limits">"Limits & budgets"</TextLink></Hint> })
        };
        let origin = move || {
            let limit = limit.read();
            match (source, limit.family().meter_kind()) {
                (Source::Org, Some(kind)) if exceptions.covers(kind, limit.id().as_str()) => "Exception",
                (Source::Org, _) => "Organization",
                _ => "This agent",
            }
        };
        view! {
            <ResetCount counts />
            <span class="max-sm:hidden"><Badge>{origin}</Badge></span>
            <RowMeter><LimitMeter meter />{elsewhere}</RowMeter>
        }
        .into_any()
    });
    let metered = move |family, about| {
        let meter_of = Callback::new(move |(source, id)| meter_of(family, source, &id));
        view! { <LimitList document family about meter_of beside /> }
    };
    let keys = Callback::new(move |(_, limit): (Source, Memo<Limit>)| {
        let id = limit.read_untracked().id().clone();
        let busiest = data.part(move |page| {
            page.gates.iter().find(|gate| gate.id == id).map(|gate| gate.busiest.clone()).unwrap_or_default()
        });
        let gate =
            Signal::derive(move || if let Limit::Gate(gate) = limit.get() { Some(gate) } else { None });
        view! { <GateKeys document gate busiest /> }.into_any()
    });
    view! {
        {metered(Family::Caps, "Every cap that matches a call applies. An agent’s can only be lower.")}
        {metered(Family::Budgets, "Every budget applies to a model request. An agent’s can only be lower.")}
        <LimitList document family=Family::Gates beside=keys about="Checks that a workflow runs by name. The busiest keys are shown." />
    }
}
