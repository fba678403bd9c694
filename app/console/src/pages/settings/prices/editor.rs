//! The dialogs that change one model's price.

use capstan_rules::{ModelName, Price};
use leptos::prelude::*;
use serde_json::json;

use super::{Go, Step, in_dollars, read_dollars};
use crate::calls::prices::{PricePage, reprice_model, save_prices};
use crate::load::{Data, reloading};
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

/// `price` is the model's as editing began, if it had one.
#[component]
pub fn PriceEditor(
    data: Data<PricePage>,
    model: Option<ModelName>,
    price: Option<Price>,
    go: Go,
) -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    let name = RwSignal::new(model.as_ref().map(ModelName::to_string).unwrap_or_default());
    let parts =
        price.map(|price| [Some(price.input), Some(price.output), price.cache_read, price.cache_write]);
    let [input, output, cache_read, cache_write] =
        parts.unwrap_or_default().map(|part| RwSignal::new(part.map(in_dollars).unwrap_or_default()));
    let parsed_name = move || unless_blank(name, ModelName::parse);
    let draft = Memo::new(move |_| {
        let read = |field: RwSignal<String>| read_dollars(&field.read()).ok();
        let (cache_read, cache_write) = (read(cache_read)?, read(cache_write)?);
        Some((
            parsed_name()?.ok()?,
            Price { input: read(input)??, output: read(output)??, cache_read, cache_write },
        ))
    });
    unsaved::guard(Memo::new(move |_| draft.get().is_some_and(|(_, draft)| Some(draft) != price)));
    let listed = data.part(move |page| {
        page.prices.iter().find(|(model, _)| model.as_str() == name.read().trim()).map(|(_, price)| *price)
    });
    let theirs = Signal::derive(move || {
        let now = listed.get().filter(|now| !task.is_busy() && price.is_some_and(|price| price != *now))?;
        Some(format!(
            "It is now {} for input and {} for output",
            in_dollars(now.input),
            in_dollars(now.output)
        ))
    });
    let save = move || {
        let Some((model, price)) = draft.get() else { return };
        let call = save_prices(json!({ model.as_str(): price }), data.peek(|page| page.version));
        task.run(reloading(data.reload, call), move |()| {
            toasts.show("Price saved");
            go.set(None);
        });
    };
    let field = move |label, placeholder, value: RwSignal<String>| {
        view! {
            <Field label error=Signal::derive(move || read_dollars(&value.read()).err())><Input value placeholder /></Field>
        }
    };
    let is_edited = move || draft.get().map(|(_, draft)| draft) != price;
    let others = model.clone().filter(|_| price.is_some()).map(|model| {
        let removed = model.clone();
        view! {
            <Button disabled=Signal::derive(is_edited) on_click=move || go.set(Some(Step::Reprice(model.clone())))>"Reprice usage"</Button>
            <Button on_click=move || go.set(Some(Step::Remove(removed.clone())))>"Remove"</Button>
        }
    });
    let (on_close, is_named) = (move || go.set(None), model.is_some());
    view! {
        <Dialog title=model.map_or("Add a model".into(), |model| model.to_string()) on_close>
            <Form task on_submit=save>
                <TheirChange now=theirs />
                {(!is_named).then(|| view! {
                    <Field label="Model" hint="As agents name it. A price that it has already is replaced."
                        error=Signal::derive(move || parsed_name()?.err())>
                        <Input value=name look=Look::Code />
                    </Field>
                })}
                <FieldGrid>
                    {field("Input", "$2.50", input)}
                    {field("Output", "$10", output)}
                    {field("Cache read", "As input", cache_read)}
                    {field("Cache write", "As input", cache_write)}
                </FieldGrid>
                <Hint>"Dollars for a million tokens. Usage so far keeps its cost unless you reprice it."</Hint>
                <Inline>{others}<FormActions task on_cancel=on_close ready=Signal::derive(move || draft.read().is_some()) /></Inline>
            </Form>
        </Dialog>
    }
}

#[component]
pub fn Repricing(model: ModelName, go: Go) -> impl IntoView {
    let (task, toasts, title) = (Task::default(), Toasts::get(), format!("Reprice {model}?"));
    let reprice = move || {
        task.run(reprice_model(json!({ "model": model })), move |()| {
            toasts.show("Usage repriced");
            go.set(None);
        });
    };
    view! {
        <Confirm title verb="Reprice" task on_confirm=reprice on_close=move || go.set(None)
            consequence="Its usage in the current windows is counted again at the saved price, which moves budgets and tenants’ spend." />
    }
}

#[component]
pub fn Removal(data: Data<PricePage>, model: ModelName, go: Go) -> impl IntoView {
    let (task, title) = (Task::default(), format!("Remove the price of {model}?"));
    let remove = move || {
        let call = save_prices(json!({ model.as_str(): null }), data.peek(|page| page.version));
        task.run(reloading(data.reload, call), move |()| go.set(None));
    };
    view! {
        <Confirm title verb="Remove price" task on_confirm=remove on_close=move || go.set(None)
            consequence="It takes the fallback price. If there is none, a dollar limit refuses it." />
    }
}
