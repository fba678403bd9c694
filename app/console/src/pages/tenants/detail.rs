//! What does this tenant get, and how much of it has it used?

use capstan_contract::{QuotaResetQuery, QuotasView, Tenant};
use capstan_rules::Dimension;
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use serde_json::json;

use super::quota_row::QuotaRow;
use super::{OffNotice, name_of, watch};
use crate::address::with_query;
use crate::calls::tenants::{read_tenant, remove_tenant, reset_tenant, save_tenant};
use crate::load::{Data, load, reloading};
use crate::pages::of_id;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

#[derive(Clone, Copy)]
enum Step {
    Rename,
    Reset,
    Remove,
}

pub fn tenant() -> AnyView {
    of_id(|id| load(move || read_tenant(id.get_value()), page))
}

fn page(data: Data<(Tenant, QuotasView)>) -> AnyView {
    let (tenant, quotas) =
        (data.part(|(tenant, _)| tenant.clone()), data.part(|(_, view)| view.quotas.clone()));
    let id = move || tenant.read_untracked().id.to_string();
    watch(data.part(|(tenant, _)| vec![tenant.id.to_string()]), move |mut pulses| {
        if let Some(pulse) = pulses.pop() {
            data.update(|(tenant, _)| tenant.meters = pulse.meters);
        }
    });
    let (is_admin, step) = (Session::get().is_admin(), RwSignal::new(None));
    let offer = move |next, words: &'static str| view! { <Button on_click=move || step.set(Some(next))>{words}</Button> };
    let on_close = Callback::new(move |()| step.set(None));
    let is_removing = Memo::new(move |_| matches!(step.get(), Some(Step::Remove)));
    Effect::watch(move || is_removing.get(), move |&held, _, _| data.is_held.set(held), false);
    let dialog = move |step| match step {
        Step::Rename => view! { <Rename tenant reload=data.reload on_close /> }.into_any(),
        Step::Reset => view! { <Reset id=id() reload=data.reload on_close /> }.into_any(),
        Step::Remove => view! { <Remove id=id() on_close /> }.into_any(),
    };
    let title = data
        .part(|(tenant, _)| if tenant.name.is_empty() { tenant.id.to_string() } else { tenant.name.clone() });
    let row = move |dimension: &Dimension| view! { <QuotaRow dimension=*dimension tenant quotas reload=data.reload /> };
    let can_reset = Memo::new(move |_| is_admin && quotas.read().enabled);
    view! {
        <Page title parent=("Tenants", "/tenants") badges=move || view! { <Code text=id() /> }
            actions=move || view! {
                <ButtonLink href=with_query("/usage", &[("tenant", &id())])>"Usage"</ButtonLink>
                {is_admin.then(|| view! { {offer(Step::Rename, "Rename")} {offer(Step::Remove, "Remove")} })}
            }>
            <OffNotice quotas />
            <Card title="Quotas" about="Each is the default, unless overridden here. Windows slide."
                actions=move || move || can_reset.get().then(|| offer(Step::Reset, "Reset counts"))>
                {Dimension::ALL.iter().map(row).collect_view()}
            </Card>
        </Page>
        {move || step.get().map(dialog)}
    }
    .into_any()
}

#[component]
fn Rename(tenant: Memo<Tenant>, reload: Trigger, on_close: Callback<()>) -> impl IntoView {
    let (task, name) = (Task::default(), RwSignal::new(tenant.read_untracked().name.clone()));
    let save = move || {
        let Tenant { id, version, .. } = tenant.get();
        let call = save_tenant(id.to_string(), json!({ "name": name.get() }), version);
        task.run(reloading(reload, call), move |_| on_close.run(()));
    };
    view! {
        <Dialog title="Rename this tenant" on_close>
            <Form task on_submit=save>
                <Field label="Name" error=task.error("name")><Input value=name /></Field>
                <FormActions task on_cancel=on_close />
            </Form>
        </Dialog>
    }
}

#[component]
fn Reset(id: String, reload: Trigger, on_close: Callback<()>) -> impl IntoView {
    let (task, toasts, chosen) = (Task::default(), Toasts::get(), RwSignal::<String>::default());
    let each = Dimension::ALL
        .iter()
        .map(|dimension| (dimension.as_str().to_owned(), name_of(*dimension).to_owned()));
    let options: Choices = choices(&[("", "All five")]).into_iter().chain(each).collect();
    let reset = move || {
        let query = QuotaResetQuery { dimension: unless_blank(chosen, str::to_owned) };
        task.run(reloading(reload, reset_tenant(id.clone(), query)), move |()| {
            toasts.show("Counts reset");
            on_close.run(());
        });
    };
    view! {
        <Confirm title="Reset this tenant’s counts?" verb="Reset" task on_confirm=reset on_close
            consequence="They start again from zero. Recorded usage stays.">
            <Field label="Counts"><Select value=chosen options /></Field>
        </Confirm>
    }
}

#[component]
fn Remove(id: String, on_close: Callback<()>) -> impl IntoView {
    let (task, navigate) = (Task::default(), use_navigate());
    let remove = move || {
        let navigate = navigate.clone();
        task.run(remove_tenant(id.clone()), move |()| navigate("/tenants", Default::default()));
    };
    view! {
        <Confirm title="Remove this tenant?" verb="Remove tenant" task on_confirm=remove on_close
            consequence="Its name and overrides go. Agents can still act for it, under the defaults." />
    }
}
