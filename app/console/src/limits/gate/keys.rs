use capstan_rules::{Gate, GateReading};
use leptos::prelude::*;

use super::trial::Trial;
use super::{unit_of, whose};
use crate::limits::Document;
use crate::ui::*;

const KEYS_SHOWN: usize = 3;

/// What stands beside a saved gate: a way to try it, and its busiest keys.
#[component]
pub fn GateKeys(
    document: Document,
    gate: Signal<Option<Gate>>,
    busiest: Memo<Vec<GateReading>>,
) -> impl IntoView {
    let place = move |n: usize| {
        let gauge = Memo::new(move |_| {
            let unit = unit_of(gate.read().as_ref()?);
            busiest.read().get(n).map(|reading| Gauge { used: reading.used, limit: reading.limit, unit })
        });
        let key = Signal::derive(move || busiest.read().get(n).map(whose).unwrap_or_default());
        view! { <MaybeMeter label=key gauge aside=key /> }
    };
    let trying = RwSignal::new(false);
    let dialog = move || {
        view! { <Dialog title="Try this gate" on_close=move || trying.set(false)><Trial document gate /></Dialog> }
    };
    view! {
        <Button on_click=move || trying.set(true)>"Try"</Button>
        <RowMeter>
            {(0..KEYS_SHOWN).map(place).collect_view()}
            {move || busiest.read().is_empty().then(|| view! { <Hint>"Nothing counted in this window"</Hint> })}
        </RowMeter>
        {move || trying.get().then(dialog)}
    }
}
