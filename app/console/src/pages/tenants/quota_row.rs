//! One of a tenant's five quotas: inherited or overridden, beside its live count.

use capstan_contract::Tenant;
use capstan_rules::{Allowance, Dimension, LimitKind, Quotas};
use leptos::prelude::*;
use serde_json::json;

use super::{allowance_in_words, gauge_of, name_of, size_of, window_of};
use crate::browser::hand_focus_back;
use crate::calls::tenants::save_tenant;
use crate::limits::{Place, STOPPED_CALLS};
use crate::load::reloading;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

const INHERIT: &str = "inherit";
const LIMIT: &str = "limit";
const UNLIMITED: &str = "unlimited";

#[component]
pub fn QuotaRow(
    dimension: Dimension,
    tenant: Memo<Tenant>,
    quotas: Memo<Quotas>,
    reload: Trigger,
) -> impl IntoView {
    let name = name_of(dimension);
    let own = Memo::new(move |_| tenant.read().quota.get(dimension));
    let words = move |allowance| allowance_in_words(dimension, size_of(allowance), &quotas.read());
    let default = move || words(quotas.read().default.get(dimension));
    let detail = Signal::derive(move || match own.get() {
        Some(own) => format!("{} · Default: {}", words(Some(own)), default()),
        None => default(),
    });
    let badge = move || match own.read().is_some() {
        true => view! { <Badge tone=Tone::Good>"Overridden"</Badge> }.into_any(),
        false => view! { <Badge>"Inherited"</Badge> }.into_any(),
    };
    let meter =
        Memo::new(move |_| tenant.read().meters.iter().find(|meter| meter.dimension == dimension).cloned());
    let gauge = Memo::new(move |_| gauge_of(meter.read().as_ref()?));
    let uncapped = move || {
        let used = dimension.unit().show(meter.get().filter(|meter| meter.limit.is_none())?.used.value());
        Some(view! { <p class="text-muted tabular-nums"><b class="text-ink">{used}</b>" used"</p> })
    };
    let (editing, is_admin) = (RwSignal::new(false), Session::get().is_admin());
    let is_editing = Memo::new(move |_| editing.get());
    let on_close = Callback::new(move |()| editing.set(false));
    let place = Place { kind: LimitKind::TenantQuota, source: None, id: dimension.field() };
    let link = Some((STOPPED_CALLS, place.stopped_calls(None, Some(tenant.read_untracked().id.as_str()))));
    view! {
        <CardRow marked=place.is_marked() label=Signal::stored(name.to_owned())>
            <Titled detail link><b>{name}</b> " " <Code text=dimension.field() /></Titled>
            {badge}
            <RowMeter><MaybeMeter label=Signal::stored(name.to_owned()) gauge />{uncapped}</RowMeter>
            {is_admin.then(|| view! { <IconButton glyph=Glyph::Pencil label="Edit" on_click=move || editing.set(true) /> })}
        </CardRow>
        {move || is_editing.get().then(|| view! { <CardFooter><Override dimension tenant quotas reload on_close /></CardFooter> })}
    }
}

#[component]
fn Override(
    dimension: Dimension,
    tenant: Memo<Tenant>,
    quotas: Memo<Quotas>,
    reload: Trigger,
    on_close: Callback<()>,
) -> impl IntoView {
    let (task, toasts, unit) = (Task::default(), Toasts::get(), dimension.unit());
    hand_focus_back();
    let base = tenant.read_untracked().quota.get(dimension);
    let manner = RwSignal::new(if base == Some(Allowance::Unlimited) { UNLIMITED } else { LIMIT }.to_owned());
    let size = RwSignal::new(size_of(base).map(|size| unit.exact(size)).unwrap_or_default());
    let is_sized = Memo::new(move |_| *manner.read() == LIMIT);
    let parsed = move || unless_blank(size, |text| unit.parse_typed(text)).filter(|_| is_sized.get());
    // The outer `None` is a draft that cannot be saved yet, and the inner one inherits.
    let draft = Memo::new(move |_| match manner.read().as_str() {
        INHERIT => Some(None),
        UNLIMITED => Some(Some(Allowance::Unlimited)),
        _ => Some(Some(Allowance::Limit(unit.amount(parsed()?.ok()?)))),
    });
    let mistake = move || parsed()?.err();
    unsaved::guard(Memo::new(move |_| mistake().is_some() || draft.get().is_some_and(|draft| draft != base)));
    let theirs = Signal::derive(move || {
        let now = tenant.read().quota.get(dimension);
        (!task.is_busy() && now != base).then(|| match now {
            Some(_) => format!("It is now {}", allowance_in_words(dimension, size_of(now), &quotas.read())),
            None => "It is now inherited".to_owned(),
        })
    });
    let save = move || {
        let (Some(allowance), Tenant { id, mut quota, version, .. }) = (draft.get(), tenant.get()) else {
            return;
        };
        quota.set(dimension, allowance);
        task.run(
            reloading(reload, save_tenant(id.to_string(), json!({ "quota": quota }), version)),
            move |_| {
                toasts.show("Quota saved");
                on_close.run(());
            },
        );
    };
    let options = choices(&[(LIMIT, "At most"), (UNLIMITED, "Unlimited"), (INHERIT, "Inherit the default")]);
    view! {
        <Form task on_submit=save label=name_of(dimension)>
            <TheirChange now=theirs />
            <Inline>
                <Select value=manner label="Quota" options />
                {move || is_sized.get().then(|| view! {
                    <Input value=size label="Amount" look=Look::Amount focus=true invalid=Signal::derive(move || mistake().is_some()) />
                    {move || window_of(dimension, &quotas.read())}
                })}
                <FormActions task on_cancel=on_close ready=Signal::derive(move || draft.read().is_some()) />
            </Inline>
            {move || mistake().map(|words| view! { <Remark tone=Tone::Danger>{words}</Remark> })}
        </Form>
    }
}
