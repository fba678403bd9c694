//! What holds for every agent, and who is nearest to it?

use capstan_contract::{AffectedAgent, Holder, LiveEvent, OrgLimitsView};
use capstan_rules::words::grouped;
use capstan_rules::{AgentId, LimitKind, OrgLimits};
use leptos::prelude::*;

use super::people_choices;
use crate::calls::limits::{LimitsOfOrg, read_org_limits, save_org_limits};
use crate::limits::{Document, Exceptions, Family, Limit, LimitList, LimitMeter, RateTile, ResetCount, Save};
use crate::live::Live;
use crate::load::{Data, load};
use crate::session::Session;
use crate::ui::*;

const HOLDERS_SHOWN: usize = 3;

pub fn org_limits() -> AnyView {
    load(read_org_limits, page)
}

fn page(data: Data<LimitsOfOrg>) -> AnyView {
    Live::get().watch("org=true".into(), move |event| {
        if let LiveEvent::Org(limits) = event {
            data.update(|page| page.activity.limits = limits);
        }
    });
    let (is_admin, version) = (Session::get().is_admin(), data.part(|page| page.view.version));
    // Apart from the page's data, which is fetched again after a save.
    let warnings = RwSignal::new(Vec::<String>::new());
    let document = Document {
        agent: data.part(|_| None),
        limits: data.part(|page| Limit::of_org(&page.view.limits)),
        above: data.part(|_| None),
        zone: data.part(|page| page.view.limits.timezone.clone()),
        tools: data.part(|page| page.activity.tools.clone()),
        people: data.part(|page| people_choices(&page.people)),
        can_edit: data.part(move |_| is_admin),
        reload: data.reload,
        on_save: Callback::new(move |save: Save| {
            save.send(
                |body| save_org_limits(body, version.get()),
                move |view: OrgLimitsView| {
                    warnings.try_set(view.warnings.clone());
                    data.update(|page| page.view = view);
                },
            );
        }),
    };
    let exceptions = Exceptions::provide(data.part(|page| page.exceptions.clone()), data.reload, None);
    let rate_tile = move |label, kind: LimitKind, pick: fn(&OrgLimits) -> Option<i64>| {
        let rate = data.part(move |page| pick(&page.view.limits));
        view! {
            <RateTile label kind rate document>
                <Figure value=Signal::derive(move || rate.get().map_or("No limit".into(), grouped)) />
                {move || rate.read().is_some().then(|| view! { <Fullest holders=holders(data, kind, kind.as_str().to_owned()) steady=true /> })}
            </RateTile>
        }
    };
    let beside = Callback::new(move |(_, limit): (_, Memo<Limit>)| {
        let first = limit.get_untracked();
        let Some(kind) = first.family().meter_kind() else { return ().into_any() };
        let holders = holders(data, kind, first.id().to_string());
        let observed = data.part(move |page| {
            let of_limit = page.activity.limits.iter().find(|it| it.kind == kind && it.id == *first.id());
            of_limit.map_or(0, |it| it.observed)
        });
        let observed = move || {
            let words = limit.read().stopped(observed.get()).filter(|_| limit.read().observes())?;
            Some(view! { <Hint>{words}</Hint> }.into_any())
        };
        let counts =
            move || holders.read().iter().map(|holder| (name_of(holder), holder.meter.clone())).collect();
        let id = limit.read_untracked().id().clone();
        let excepted = move || {
            exceptions.covers(kind, id.as_str()).then(|| view! { <Badge>"Has exceptions"</Badge> }.into_any())
        };
        view! {
            {excepted}
            {(kind == LimitKind::Budget).then(|| view! { <ResetCount counts=Signal::derive(counts) /> })}
            <RowMeter><Fullest holders />{observed}</RowMeter>
        }
        .into_any()
    });
    let affected = data.part(|page| page.view.affected_agents.clone());
    view! {
        <Page title="Limits & budgets" about="These hold for every agent. An agent can add its own, but only lower.">
            <Tiles>
                {rate_tile("Requests a minute, each agent", LimitKind::AgentRate, |org| org.rate_limit_rpm)}
                {rate_tile("Requests a minute, each key", LimitKind::KeyRate, |org| org.rate_limit_rpm_per_key)}
                {rate_tile("Requests a minute, each person", LimitKind::PersonRate, |org| org.rate_limit_rpm_per_user)}
            </Tiles>
            <LimitList document beside family=Family::Caps about="Each agent has its own count. The fullest are shown." />
            <LimitList document beside family=Family::Budgets about="Every budget applies to a model request. The fullest are shown." />
            {exceptions.card("Exceptions", "Each ends if its limit is removed, and may if it changes what it counts or does.")}
            {move || after_saving(warnings.get())}
            {move || superseded(affected.get())}
        </Page>
    }
    .into_any()
}

/// The agents, keys or people nearest to one limit.
fn holders(data: Data<LimitsOfOrg>, kind: LimitKind, id: String) -> Memo<Vec<Holder>> {
    data.part(move |page| {
        let of_limit = page.activity.limits.iter().filter(|limit| limit.id.as_str() == id);
        of_limit
            .flat_map(|limit| &limit.fullest)
            .filter(|holder| holder.meter.kind == kind)
            .cloned()
            .collect()
    })
}

#[component]
fn Fullest(
    holders: Memo<Vec<Holder>>,
    /// Keeps room for those who come and go each minute, so that the buttons below stay put.
    #[prop(optional)]
    steady: bool,
) -> impl IntoView {
    let place = move |n: usize| {
        let meter = Signal::derive(move || holders.read().get(n).map(|holder| holder.meter.clone()));
        let aside = Signal::derive(move || holders.read().get(n).map(name_of).unwrap_or_default());
        view! { <LimitMeter meter aside /> }
    };
    let class = if steady { "flex flex-col gap-2.5 lg:min-h-29" } else { "flex flex-col gap-2.5" };
    view! {
        <div class=class>
            {(0..HOLDERS_SHOWN).map(place).collect_view()}
            {move || holders.read().is_empty().then(|| view! { <Hint>"Nothing counted in this window"</Hint> })}
        </div>
    }
}

/// Keys of different agents often share a name.
fn name_of(holder: &Holder) -> String {
    let Holder { meter, agent_id, .. } = holder;
    let is_key = |agent: &AgentId| {
        meter.kind != LimitKind::CallCap && meter.subject.as_deref() != Some(agent.as_str())
    };
    match agent_id {
        Some(agent) if meter.subject.is_some() && is_key(agent) => format!("{agent} · {}", holder.name),
        _ => holder.name.clone(),
    }
}

fn after_saving(warnings: Vec<String>) -> Option<AnyView> {
    let row = |warning: String| view! { <CardRow><Remark tone=Tone::Warning>{warning}</Remark></CardRow> };
    (!warnings.is_empty()).then(|| {
        view! { <Card title="After your last save">{warnings.into_iter().map(row).collect_view()}</Card> }
            .into_any()
    })
}

fn superseded(agents: Vec<AffectedAgent>) -> Option<impl IntoView> {
    let row = |agent: AffectedAgent| {
        let detail =
            agent.superseded.into_iter().map(|finding| finding.message).collect::<Vec<_>>().join(" ");
        let href = format!("/agents/{}", agent.id);
        view! { <CardRow><Titled detail><TextLink href>{agent.name}</TextLink></Titled></CardRow> }
    };
    (!agents.is_empty()).then(|| view! {
        <Card title="Superseded" about="These agents have higher limits of their own. The organization’s apply.">
            {agents.into_iter().map(row).collect_view()}
        </Card>
    })
}
