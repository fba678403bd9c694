use capstan_rules::window::Period;
use capstan_rules::{Budget, BudgetUnit, LimitKind, Per, Unit};
use leptos::prelude::*;
use serde_json::json;

use crate::limits::Limit;
use crate::limits::editor::{Editing, FailOpen, LimitForm, Observe, mode_of};
use crate::limits::replay::Replay;
use crate::ui::*;

#[component]
pub fn BudgetEditor(editing: Editing) -> impl IntoView {
    let base = match editing.base.get_value() {
        Some(Limit::Budget(budget)) => Some(budget),
        _ => None,
    };
    let base = base.as_ref();
    let word = |word: &str| RwSignal::new(word.to_owned());
    let size = word(&base.map(|base| Unit::from(base.unit).exact(base.limit.value())).unwrap_or_default());
    let counts = word(base.map_or(BudgetUnit::Dollars, |base| base.unit).as_str());
    let window = word(base.map_or(Period::Month, |base| base.window).as_str());
    let per = word(base.map_or(Per::Agent, |base| base.per).as_str());
    let observes = RwSignal::new(base.is_some_and(|base| base.mode.observes()));
    let fail_open = RwSignal::new(base.is_some_and(|base| base.fail_open));

    let chosen_unit = move || BudgetUnit::parse(&counts.read()).unwrap_or(BudgetUnit::Dollars);
    let unit = Signal::derive(move || Unit::from(chosen_unit()));
    let parsed = move || unless_blank(size, |text| unit.get().parse_typed(text));
    let mistakes = Signal::derive(move || parsed().and_then(Result::err).into_iter().collect::<Vec<_>>());
    let checked = editing.check(Signal::derive(move || {
        let (per, window) = (Per::parse(&per.read())?, Period::parse(&window.read())?);
        Some(Limit::Budget(Budget {
            id: editing.id(&format!("{} {} per {}", per.as_str(), counts.read(), window.as_str()))?,
            per,
            window,
            unit: chosen_unit(),
            limit: unit.get().amount(parsed()?.ok()?),
            mode: mode_of(observes),
            fail_open: fail_open.get(),
        }))
    }));
    let shape = Signal::derive(move || {
        Some(
            json!({ "id": editing.base_id(), "per": per.get(), "window": window.get(), "unit": counts.get() }),
        )
    });

    let units: Choices =
        BudgetUnit::ALL.iter().map(|unit| (unit.as_str().into(), unit.as_str().into())).collect();
    let windows: Choices =
        Period::ALL.iter().map(|window| (window.as_str().into(), window.phrase().into())).collect();
    let holders = (!editing.document.is_agents()).then(|| {
        let options: Choices =
            Per::ALL.iter().map(|per| (per.as_str().into(), per.phrase().into())).collect();
        view! { "for" <Select value=per label="Counted for" options /> }
    });
    view! {
        <LimitForm checked size unit mistakes is_blank=Signal::derive(move || size.read().is_empty())
            options=move || view! {
                <Observe checked=observes />
                {move || (!observes.get()).then(|| view! { <FailOpen checked=fail_open /> })}
                <Replay document=editing.document kind=LimitKind::Budget shape size unit />
            }>
            <Input value=size label="Amount" look=Look::Amount placeholder="$250 or 5M" focus=true
                invalid=Signal::derive(move || !mistakes.read().is_empty() || checked.refuses("limit")) />
            <Select value=counts label="Unit" options=units />
            <Select value=window label="Window" options=windows />
            {holders}
        </LimitForm>
    }
}
