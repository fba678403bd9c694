//! Importing LiteLLM's price file, with a preview of what that changes.

use std::collections::BTreeMap;

use capstan_contract::{PriceChange, PriceImport};
use capstan_rules::Price;
use capstan_rules::words::{counted, grouped};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::in_dollars;
use crate::calls::prices::import_prices;
use crate::load::reloading;
use crate::task::Task;
use crate::ui::*;

const CHANGES_SHOWN: usize = 3;

#[component]
pub fn Import(reload: Trigger, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    let (file, chosen) = (RwSignal::new_local(None::<JsValue>), RwSignal::<Vec<String>>::default());
    // The providers that a preview was last asked for. One is fetched at a time.
    let asked = RwSignal::new(None::<Vec<String>>);
    let preview = RwSignal::new(None::<PriceImport>);
    let providers = RwSignal::new(Choices::new());
    Effect::new(move || {
        let (Some(sent), wanted) = (file.get(), chosen.get()) else { return };
        if task.is_busy() || asked.read().as_ref() == Some(&wanted) {
            return;
        }
        asked.set(Some(wanted.clone()));
        preview.set(None);
        task.run(import_prices(sent.clone(), wanted, None), move |found| {
            if file.get_untracked() != Some(sent) {
                return;
            }
            if providers.read_untracked().is_empty() {
                providers.set(provider_choices(&found));
            }
            preview.set(Some(found));
        });
    });
    let choose_file = move |new| {
        chosen.set(Vec::new());
        providers.set(Vec::new());
        preview.set(None);
        asked.set(None);
        file.set(new);
    };
    let changes = move || preview.read().as_ref().map_or(0, |found| found.added.len() + found.changed.len());
    let apply = move || {
        let (Some(file), Some(version)) = (file.get(), preview.read().as_ref().map(|found| found.version))
        else {
            return;
        };
        let call = reloading(reload, import_prices(file, chosen.get(), Some(version)));
        let call = async move {
            match call.await {
                Err(failure) if failure.0.status == 412 => Ok(None),
                reply => reply.map(Some),
            }
        };
        task.run(call, move |done| {
            let Some(done) = done else {
                toasts.show("Someone changed the prices meanwhile. Look over the new preview.");
                return asked.set(None);
            };
            toasts.show(format!(
                "{} imported",
                counted((done.added.len() + done.changed.len()) as i64, "price")
            ));
            on_close.run(());
        });
    };
    view! {
        <Dialog title="Import LiteLLM’s prices" on_close>
            <Form task on_submit=apply>
                <Field label="Price file" hint="Usually model_prices_and_context_window.json.">
                    <FileInput accept=".json" on_choose=choose_file />
                </Field>
                {move || Some(providers.get()).filter(|options| !options.is_empty()).map(|options| view! {
                    <Checklist label="Providers" hint="With none ticked, all are imported. No model is removed." options chosen />
                })}
                <div role="status" aria-label="Preview" class="flex flex-col gap-3 empty:hidden">
                    {move || match preview.read().as_ref() {
                        Some(found) => summary(found),
                        None => task.is_busy().then(|| view! { <Hint>"Reading the file…"</Hint> }).into_any(),
                    }}
                </div>
                <FormActions task verb="Import prices" on_cancel=on_close ready=Signal::derive(move || changes() > 0) />
            </Form>
        </Dialog>
    }
}

fn provider_choices(found: &PriceImport) -> Choices {
    let words = |name: &str, models: usize| format!("{name} ({})", grouped(models as i64));
    found.providers.iter().map(|each| (each.provider.clone(), words(&each.provider, each.models))).collect()
}

fn summary(found: &PriceImport) -> AnyView {
    let counts = [
        ("New", found.added.len()),
        ("Changed", found.changed.len()),
        ("The same", found.unchanged),
        ("Skipped", found.skipped.len()),
    ];
    let facts = counts.map(|(name, count)| (name, grouped(count as i64))).to_vec();
    let pair = |price: &Price| format!("{} in, {} out", in_dollars(price.input), in_dollars(price.output));
    let line = |PriceChange { model, before, after }: &PriceChange| {
        let before = match before.as_ref().map(pair) {
            Some(before) if before == pair(after) => ", with other cache prices".to_owned(),
            Some(before) => format!(" (was {before})"),
            None => String::new(),
        };
        let (text, words) = (model.to_string(), format!(" {}{before}", pair(after)));
        view! { <Hint><Code text />{words}</Hint> }
    };
    let changes = found.changed.iter().chain(&found.added);
    let more = changes.clone().count().saturating_sub(CHANGES_SHOWN);
    let lines = changes.take(CHANGES_SHOWN).map(line).collect_view();

    let mut reasons = BTreeMap::<&str, i64>::new();
    for skipped in &found.skipped {
        *reasons.entry(&skipped.reason).or_default() += 1;
    }
    let skips = reasons.into_iter().map(|(reason, models)| format!("{} skipped. {reason}", grouped(models)));
    let tiers = (!found.tiered.is_empty()).then(|| {
        format!(
            "For {}, higher prices for long prompts are left out.",
            counted(found.tiered.len() as i64, "model")
        )
    });
    let notes = (more > 0)
        .then(|| format!("And {} more.", grouped(more as i64)))
        .into_iter()
        .chain(tiers)
        .chain(skips);
    let notes = notes.map(|note| view! { <Hint>{note}</Hint> }).collect_view();
    view! { <Facts facts /> <div class="flex flex-col gap-1">{lines}{notes}</div> }.into_any()
}
