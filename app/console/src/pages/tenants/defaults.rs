//! What a tenant gets unless it overrides it, and the settings of all quotas.

use capstan_contract::QuotasView;
use capstan_rules::{Allowance, Dimension, Quotas, Seconds};
use leptos::prelude::*;
use serde_json::json;

use super::{allowance_in_words, name_of, size_of};
use crate::calls::tenants::save_quotas;
use crate::limits::FailOpen;
use crate::load::reloading;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;
use crate::{length, unsaved};

#[component]
pub fn Defaults(saved: Memo<QuotasView>, reload: Trigger) -> impl IntoView {
    let (editing, is_admin) = (RwSignal::new(false), Session::get().is_admin());
    let edit = move || {
        is_admin.then(|| view! { <Button glyph=Glyph::Pencil on_click=move || editing.set(true)>"Edit defaults"</Button> })
    };
    view! {
        <Card title="Defaults" about="Every tenant gets these, except where it overrides them." actions=edit>
            <CardBody>{move || view! { <Facts facts=in_words(&saved.read().quotas) /> }}</CardBody>
        </Card>
        {move || editing.get().then(|| view! { <Editor saved reload on_close=move || editing.set(false) /> })}
    }
}

fn in_words(quotas: &Quotas) -> Vec<(&'static str, String)> {
    let sizes = Dimension::ALL.iter().map(|&dimension| {
        (name_of(dimension), allowance_in_words(dimension, size_of(quotas.default.get(dimension)), quotas))
    });
    let outage = if quotas.fail_open { "Let through" } else { "Refuse" };
    sizes.chain([("If the database is down", outage.to_owned())]).collect()
}

#[component]
fn Editor(saved: Memo<QuotasView>, reload: Trigger, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    let base = saved.get_untracked().quotas;
    let (enabled, fail_open) = (RwSignal::new(base.enabled), RwSignal::new(base.fail_open));
    let [short, long] = [base.qps_window_seconds, base.monthly_window_seconds]
        .map(|seconds| RwSignal::new(length::exact(seconds.0)));
    let text_of =
        |dimension: Dimension| size_of(base.default.get(dimension)).map(|size| dimension.unit().exact(size));
    let sizes = Dimension::ALL
        .iter()
        .map(|&dimension| (dimension, RwSignal::new(text_of(dimension).unwrap_or_default())));
    let (sizes, base) = (StoredValue::new(sizes.collect::<Vec<_>>()), StoredValue::new(base.clone()));
    let parsed = |dimension: Dimension, text| {
        unless_blank(text, |text| dimension.unit().parse_typed(text)).transpose()
    };

    let draft = Memo::new(move |_| {
        let mut quotas = base.get_value();
        (quotas.enabled, quotas.fail_open) = (enabled.get(), fail_open.get());
        quotas.qps_window_seconds = Seconds(length::parse(&short.read()).ok()?);
        quotas.monthly_window_seconds = Seconds(length::parse(&long.read()).ok()?);
        for (dimension, text) in sizes.get_value() {
            let size = parsed(dimension, text).ok()?;
            if size != size_of(quotas.default.get(dimension)) {
                quotas
                    .default
                    .set(dimension, size.map(|size| Allowance::Limit(dimension.unit().amount(size))));
            }
        }
        Some(quotas)
    });
    unsaved::guard(Memo::new(move |_| draft.read().as_ref() != Some(&*base.read_value())));
    let theirs = Signal::derive(move || {
        let (before, now) = (base.read_value(), &saved.read().quotas);
        let changes = in_words(now).into_iter().filter(|fact| !in_words(&before).contains(fact));
        let mut changes: Vec<_> = changes.map(|(name, value)| format!("{name}: {value}")).collect();
        if now.enabled != before.enabled {
            changes.push(if now.enabled { "Quotas are on" } else { "Quotas are off" }.into());
        }
        (!task.is_busy() && !changes.is_empty()).then(|| changes.join(". "))
    });
    let save = move || {
        let Some(mut quotas) = draft.get() else { return };
        quotas.dollars_per_1k_tokens = saved.read().quotas.dollars_per_1k_tokens;
        let call = save_quotas(json!(quotas), saved.read().version);
        task.run(reloading(reload, call), move |_| {
            toasts.show("Defaults saved");
            on_close.run(());
        });
    };

    let size_field = move |(dimension, value): (Dimension, RwSignal<String>)| {
        view! {
            <Field label=name_of(dimension) error=Signal::derive(move || parsed(dimension, value).err())>
                <Input value placeholder="Unlimited" />
            </Field>
        }
    };
    let window_field = move |label, hint: &'static str, field, value: RwSignal<String>| {
        let refusal = task.error(field);
        let error = Signal::derive(move || length::parse(&value.read()).err().or_else(|| refusal.get()));
        view! { <Field label hint error><Input value /></Field> }
    };
    view! {
        <Dialog title="Defaults" on_close>
            <Form task on_submit=save>
                <TheirChange now=theirs />
                <Hint>"Fields take 50, 5M, $250 or 10 GiB. An empty one is unlimited."</Hint>
                <FieldGrid>{sizes.get_value().into_iter().map(size_field).collect_view()}</FieldGrid>
                <FieldGrid>
                    {window_field("Short window", "For requests.", "qps_window_seconds", short)}
                    {window_field("Long window", "For tokens, spend and queries.", "monthly_window_seconds", long)}
                </FieldGrid>
                <div>
                    <Checkbox label="Enforce tenant quotas" checked=enabled />
                    <FailOpen checked=fail_open />
                </div>
                <FormActions task on_cancel=on_close ready=Signal::derive(move || draft.read().is_some()) />
            </Form>
        </Dialog>
    }
}
