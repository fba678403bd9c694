use capstan_contract::{self as contract, QuotasView, Tenant, TenantQuery};
use capstan_rules::{Dimension, TenantId};
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use serde_json::json;

use super::defaults::Defaults;
use super::{OffNotice, address_of, gauge_of, name_of, watch};
use crate::calls::tenants::{list_tenants, save_tenant};
use crate::load::{Data, load};
use crate::pages::query_value;
use crate::pages::search::{NextPage, Search};
use crate::rows::rows;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

const PAGE_SIZE: u32 = 25;
const FILTERS: &[(&str, &str)] = &[("all", "All tenants"), ("overridden", "With overrides")];
const COLUMNS: &[Column] = &[
    Column::Always("Tenant"),
    Column::Wide("Overrides"),
    Column::Wide("Last seen"),
    Column::Always("Fullest quota"),
];

pub fn tenants() -> AnyView {
    let (search, show, cursor) = (query_value("search"), query_value("show"), query_value("cursor"));
    let fetch = move || {
        let overridden = show.read().as_deref() == Some("overridden");
        list_tenants(TenantQuery {
            search: search.get(),
            overridden,
            cursor: cursor.get(),
            limit: Some(PAGE_SIZE),
        })
    };
    load(fetch, page)
}

fn page(data: Data<(contract::Page<Tenant>, QuotasView)>) -> AnyView {
    let ids =
        data.part(|(list, _)| list.items.iter().map(|tenant| tenant.id.to_string()).collect::<Vec<_>>());
    watch(ids, move |pulses| {
        data.update(|(list, _)| {
            for pulse in pulses {
                if let Some(tenant) = list.items.iter_mut().find(|tenant| tenant.id == pulse.id) {
                    tenant.meters = pulse.meters;
                }
            }
        });
    });
    let search = Search::at("/tenants", Some(("show", "all")));
    let (tenants, next) =
        (data.part(|(list, _)| list.items.clone()), data.part(|(list, _)| list.next.clone()));
    let is_empty = data.part(|(list, _)| list.items.is_empty());
    let (adding, is_admin) = (RwSignal::new(false), Session::get().is_admin());
    let add = move || {
        let add = move || adding.set(true);
        is_admin.then(|| view! { <Button kind=ButtonKind::Primary glyph=Glyph::Plus on_click=add>"Add a tenant"</Button> })
    };
    let nothing = move || {
        let (title, about) = match search.text.read().is_empty() && *search.choice.read() == "all" {
            true => ("No tenants yet", "A tenant shows here once an agent acts for it, or an admin adds it."),
            false => ("No tenant matches", "The search looks in names and ids."),
        };
        view! { <Empty glyph=Glyph::Tenants title about /> }
    };
    view! {
        <Page title="Tenants" about="The customers that agents act for. Each has its own counts." actions=add>
            <OffNotice quotas=data.part(|(_, view)| view.quotas.clone()) />
            <Defaults saved=data.part(|(_, view)| view.clone()) reload=data.reload />
            <SearchBar>
                <Input value=search.text kind="search" look=Look::Search label="Search tenants" placeholder="Search tenants" />
                <Select value=search.choice label="Show" options=choices(FILTERS) />
            </SearchBar>
            <Card>
                {move || match is_empty.get() {
                    true => nothing.into_any(),
                    false => view! {
                        <Table label="Tenants" columns=COLUMNS>{rows(tenants, |tenant| tenant.id.to_string(), row)}</Table>
                    }.into_any(),
                }}
            </Card>
            <NextPage search next />
        </Page>
        {move || adding.get().then(|| view! { <NewTenant on_close=move || adding.set(false) /> })}
    }
    .into_any()
}

fn row(tenant: Memo<Tenant>) -> AnyView {
    let id = move || tenant.read_untracked().id.to_string();
    let name = Memo::new(move |_| Some(tenant.read().name.clone()).filter(|name| !name.is_empty()));
    let overrides = move || {
        let overridden =
            Dimension::ALL.iter().filter(|dimension| tenant.read().quota.get(**dimension).is_some());
        let names: Vec<_> = overridden.map(|dimension| name_of(*dimension)).collect();
        if names.is_empty() { "None".to_owned() } else { names.join(", ") }
    };
    let last_seen = Memo::new(move |_| tenant.read().last_seen_at);
    let fullest = Memo::new(move |_| {
        let meters = &tenant.read().meters;
        let gauges = meters.iter().filter_map(|meter| Some((gauge_of(meter)?, name_of(meter.dimension))));
        gauges.max_by_key(|(gauge, _)| (gauge.percent(), gauge.used > 0))
    });
    let gauge = Memo::new(move |_| fullest.get().map(|(gauge, _)| gauge));
    let label = Signal::derive(move || fullest.get().map(|(_, name)| name.to_owned()).unwrap_or_default());
    view! {
        <Row>
            <Cell>
                <Titled detail=Signal::derive(move || name.get().map(|_| id()).unwrap_or_default())>
                    <RowLink href=address_of(&id())>{move || name.get().unwrap_or_else(id)}</RowLink>
                </Titled>
            </Cell>
            <Cell wide=true>{overrides}</Cell>
            <Cell wide=true>{move || last_seen.get().map_or("Never".into_any(), |at| view! { <Since at /> }.into_any())}</Cell>
            <Cell meter=true>
                <MaybeMeter label gauge aside=label />
                {move || gauge.read().is_none().then(|| view! { <Hint>"No limits"</Hint> })}
            </Cell>
        </Row>
    }
    .into_any()
}

#[component]
fn NewTenant(#[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, navigate) = (Task::default(), use_navigate());
    let (id, name) = (RwSignal::<String>::default(), RwSignal::<String>::default());
    let parsed = move || unless_blank(id, TenantId::parse);
    let add = move || {
        let (Some(Ok(id)), navigate) = (parsed(), navigate.clone()) else { return };
        // Version 0 is a tenant that nobody has listed.
        let call = async move {
            save_tenant(id.to_string(), json!({ "name": name.get_untracked() }), 0).await.map_err(
                |mut failure| {
                    if failure.0.status == 412 {
                        failure.0.detail = format!("There is already a tenant with the id {id}.");
                    }
                    failure
                },
            )
        };
        task.run(call, move |tenant| navigate(&address_of(tenant.id.as_str()), Default::default()));
    };
    view! {
        <Dialog title="Add a tenant" on_close>
            <Form task on_submit=add>
                <Field label="Id" hint="What agents send as tenant_id." error=Signal::derive(move || parsed()?.err())>
                    <Input value=id look=Look::Code placeholder="acme" />
                </Field>
                <Field label="Name" hint="Optional." error=task.error("name")><Input value=name /></Field>
                <FormActions task verb="Add tenant" on_cancel=on_close ready=Signal::derive(move || matches!(parsed(), Some(Ok(_)))) />
            </Form>
        </Dialog>
    }
}
