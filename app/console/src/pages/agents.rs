//! Which agent needs a look?

use capstan_contract::{AgentOrder, AgentPulse, AgentQuery, AgentSummary, LiveEvent};
use capstan_rules::Unit;
use capstan_rules::words::grouped;
use leptos::prelude::*;

use super::agent::{NewAgent, PausedBadge};
use super::search::{NextPage, Search};
use super::{people_choices, query_value};
use crate::calls::agents::{AgentList, list_agents};
use crate::limits::{LimitMeter, name_of};
use crate::live::Live;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::session::Session;
use crate::ui::*;

const ORDERS: &[(&str, &str)] =
    &[("name", "By name"), ("fullest", "Fullest first"), ("busiest", "Busiest first")];
const COLUMNS: &[Column] = &[
    Column::Always("Agent"),
    Column::Wide("Owners"),
    Column::Wide("Last 24 hours"),
    Column::Wide("Spend this month"),
    Column::Always("Fullest limit"),
];

pub fn agents() -> AnyView {
    let (search, sort, cursor) = (query_value("search"), query_value("sort"), query_value("cursor"));
    let fetch = move || {
        let sort = match sort.read().as_deref() {
            Some("fullest") => AgentOrder::Fullest,
            Some("busiest") => AgentOrder::Busiest,
            _ => AgentOrder::Name,
        };
        list_agents(AgentQuery { search: search.get(), sort, cursor: cursor.get(), limit: None })
    };
    load(fetch, page)
}

fn page(data: Data<AgentList>) -> AnyView {
    let shown = data.part(|list| {
        let ids: Vec<_> = list.agents.items.iter().map(|row| row.agent.id.as_str()).collect();
        format!("agents=true&only={}", ids.join(","))
    });
    Live::get().watch(shown.into(), move |event| {
        if let LiveEvent::Agents(pulses) = event {
            data.update(|list| follow(&mut list.agents.items, pulses));
        }
    });
    let search = Search::at("/agents", Some(("sort", "name")));

    let agents = data.part(|list| list.agents.items.clone());
    let (is_empty, next) =
        (data.part(|list| list.agents.items.is_empty()), data.part(|list| list.agents.next.clone()));
    let people = data.part(|list| people_choices(&list.people));
    let (adding, is_admin) = (RwSignal::new(false), Session::get().is_admin());
    let add = move || {
        let add = move || adding.set(true);
        is_admin.then(
            || view! { <Button kind=ButtonKind::Primary glyph=Glyph::Plus on_click=add>"New agent"</Button> },
        )
    };
    let nothing = move || {
        let (title, about) = match (search.text.read().is_empty(), is_admin) {
            (false, _) => ("No agent matches", "The search looks in names, ids and owners."),
            (true, true) => {
                ("No agents yet", "Add an agent, give it a key, and its calls show here as they happen.")
            }
            (true, false) => ("No agents yet", "An admin adds agents, and names who owns each."),
        };
        view! { <Empty glyph=Glyph::Agent title about /> }
    };
    view! {
        <Page title="Agents" actions=add>
            <SearchBar>
                <Input value=search.text kind="search" look=Look::Search label="Search agents" placeholder="Search agents" />
                <Select value=search.choice label="Order" options=choices(ORDERS) />
            </SearchBar>
            <Card>
                {move || match is_empty.get() {
                    true => nothing.into_any(),
                    false => view! {
                        <Table label="Agents" columns=COLUMNS>{rows(agents, |row| row.agent.id.to_string(), move |summary| row(summary, data))}</Table>
                    }.into_any(),
                }}
            </Card>
            <NextPage search next />
        </Page>
        {move || adding.get().then(|| view! { <NewAgent people=people.get_untracked() on_close=move || adding.set(false) /> })}
    }
    .into_any()
}

/// Counts move, but rows keep their places.
fn follow(rows: &mut [AgentSummary], pulses: Vec<AgentPulse>) {
    for pulse in pulses {
        if let Some(row) = rows.iter_mut().find(|row| row.agent.id == pulse.id) {
            (row.fullest, row.traffic) = (pulse.fullest, pulse.traffic);
        }
    }
}

fn row(summary: Memo<AgentSummary>, data: Data<AgentList>) -> AnyView {
    let agent = Memo::new(move |_| summary.read().agent.clone());
    let id = agent.read_untracked().id.to_string();
    let href = format!("/agents/{id}");
    let spend = data.part(move |list| {
        let own = list.spend.iter().find(|(id, _)| id == agent.read().id.as_str());
        Unit::Dollars.show(own.map_or(0, |(_, dollars)| dollars.nanos()))
    });
    let owners = move || match agent.read().owners.as_slice() {
        [] => "No owner".to_owned(),
        [only] => only.to_string(),
        [first, others @ ..] => format!("{first} +{}", others.len()),
    };
    let hours = Signal::derive(move || {
        let traffic = &summary.read().traffic;
        traffic
            .ran
            .iter()
            .zip(&traffic.stopped)
            .map(|(ran, stopped)| (ran + stopped) as i64)
            .collect::<Vec<_>>()
    });
    let meter = Signal::derive(move || summary.read().fullest.clone());
    let aside = Signal::derive(move || meter.read().as_ref().map(name_of).unwrap_or_default());
    view! {
        <Row>
            <Cell>
                <Titled detail=id>
                    <Inline><RowLink href>{move || agent.read().name.clone()}</RowLink><PausedBadge agent /></Inline>
                </Titled>
            </Cell>
            <Cell wide=true>{owners}</Cell>
            <Cell wide=true>
                <div class="flex items-center gap-3 tabular-nums">
                    <Sparkline values=hours />
                    <span class="w-14">{move || grouped(hours.read().iter().sum())}</span>
                </div>
            </Cell>
            <Cell wide=true><span class="tabular-nums">{spend}</span></Cell>
            <Cell meter=true>
                <LimitMeter meter aside />
                {move || meter.read().is_none().then(|| view! { <Hint>"No limits"</Hint> })}
            </Cell>
        </Row>
    }
    .into_any()
}
