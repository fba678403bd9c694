use capstan_rules::{Gate, GateReading, Port};
use leptos::prelude::*;
use serde_json::{Value, json};

use super::{REFERENCE, unit_of, whose};
use crate::calls::limits::try_gate;
use crate::limits::Document;
use crate::task::Task;
use crate::ui::*;

/// Asks what `gate`, saved or not, would answer to a sample input now.
#[component]
pub fn Trial(document: Document, gate: Signal<Option<Gate>>) -> impl IntoView {
    let (task, sample) = (Task::default(), RwSignal::<String>::default());
    let input = Memo::new(move |_| match unless_blank(sample, |text| serde_json::from_str::<Value>(text)) {
        Some(parsed) => parsed.map_err(|error| format!("This is not JSON: {error}.")),
        None => Ok(Value::Null),
    });
    let asked = move || Some((gate.get()?, input.get().ok()?));
    let answer = RwSignal::new(None);
    let ask = move || {
        let (Some(agent), Some((gate, input))) = (document.agent.get(), asked()) else { return };
        let call = try_gate(agent, json!({ "gate": gate, "in": input }));
        task.run(call, move |reading| answer.set(Some(((gate, input), reading))));
    };
    // An answer goes as soon as its question is edited.
    let shown = move || {
        let ((gate, _), reading) = answer.get().filter(|(question, _)| Some(question) == asked().as_ref())?;
        Some(in_words(&gate, reading))
    };
    view! {
        <Form task on_submit=ask label="Trial">
            <Hint>"Try a sample of the JSON that a workflow sends as “in”. Nothing is counted."</Hint>
            <div class="-mt-2 flex items-center gap-2">
                <Input value=sample label="Sample input" look=Look::Code placeholder=r#"{"userId": "u-1"}"# />
                <FormActions task verb="Try it" kind=ButtonKind::Plain ready=Signal::derive(move || asked().is_some()) />
            </div>
            <div class="-mt-2 flex flex-col gap-2 empty:hidden">
                {move || input.get().err().map(|mistake| view! { <Hint>{mistake}</Hint> })}
                {shown}
            </div>
        </Form>
    }
}

fn in_words(gate: &Gate, reading: GateReading) -> impl IntoView + use<> {
    let unit = unit_of(gate);
    let count = format!(
        " The count for {} is {} of {}.",
        whose(&reading),
        unit.show(reading.used),
        unit.show(reading.limit)
    );
    let (tone, verdict) = match reading.port {
        Port::Allow => (Tone::Good, "Allow.".to_owned()),
        Port::Deny => (Tone::Warning, format!("Deny: {}.", reading.reason.unwrap_or_default())),
    };
    let key = &gate.key_expr;
    let unresolved = (gate.is_per_key() && key.starts_with(REFERENCE) && !reading.resolved).then(|| {
        let words =
            format!("{key} does not resolve in this input, so all such inputs share that text as their key.");
        view! { <Remark tone=Tone::Warning>{words}</Remark> }
    });
    view! { <Notice tone><b>{verdict}</b>{count}</Notice> {unresolved} }
}
