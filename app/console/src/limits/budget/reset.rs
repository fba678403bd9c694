use capstan_contract::BudgetReset;
use capstan_rules as rules;
use leptos::prelude::*;
use serde_json::json;

use crate::calls::limits::reset_budget;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

/// An admin's button that sets one of a budget's counts back to zero.
#[component]
pub fn ResetCount(
    /// Each count, with the name of whoever holds it.
    counts: Signal<Vec<(String, rules::Meter)>>,
) -> impl IntoView {
    let is_admin = Session::get().is_admin();
    let has_use = Memo::new(move |_| is_admin && counts.read().iter().any(|(_, meter)| meter.used > 0));
    // A copy, so that live counts do not reorder the choices.
    let offered = RwSignal::new(None);
    let open = move || offered.set(Some(counts.get()));
    view! {
        {move || has_use.get().then(|| view! { <IconButton glyph=Glyph::Reset label="Reset a count" on_click=open /> })}
        {move || offered.get().map(|counts| view! { <Resetting counts on_close=move || offered.set(None) /> })}
    }
}

#[component]
fn Resetting(counts: Vec<(String, rules::Meter)>, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, toasts, chosen) = (Task::default(), Toasts::get(), RwSignal::new("0".to_owned()));
    let options = counts.iter().enumerate().map(|(place, (name, meter))| {
        (place.to_string(), format!("{name}: {} used", meter.unit.show(meter.used)))
    });
    let options: Choices = options.collect();
    let reset = move || {
        let Some((_, meter)) = chosen.read().parse().ok().and_then(|place: usize| counts.get(place)) else {
            return;
        };
        let count = BudgetReset {
            id: meter.id.to_string(),
            source: Some(meter.source),
            subject: meter.subject.clone(),
        };
        task.run(reset_budget(json!(count)), move |()| {
            toasts.show("Count reset");
            on_close.run(());
        });
    };
    view! {
        <Confirm title="Reset this count?" verb="Reset count" task on_confirm=reset on_close
            consequence="It starts again from zero, so the whole budget can be spent again in this window. Recorded usage stays.">
            <Field label="Count"><Select value=chosen options /></Field>
        </Confirm>
    }
}
