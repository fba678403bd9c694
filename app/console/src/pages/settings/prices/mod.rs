//! What does a model's token cost?

mod editor;
mod import;

use capstan_contract::UnpricedModel;
use capstan_rules::words::counted;
use capstan_rules::{Dollars, ModelName, PRICES_DATED, Price, Unit};
use editor::{PriceEditor, Removal, Repricing};
use import::Import;
use leptos::prelude::*;
use serde_json::json;

use super::SettingsPage;
use super::setting::{Saving, Setting};
use crate::calls::prices::{PricePage, read_prices};
use crate::calls::tenants::save_quotas;
use crate::load::{Data, load};
use crate::pages::query_value;
use crate::pages::search::{NextPage, Search};
use crate::rows::rows;
use crate::session::Session;
use crate::ui::*;

const UNPRICED_SHOWN: usize = 10;
const COLUMNS: &[Column] = &[
    Column::Always("Model"),
    Column::Always("Input"),
    Column::Always("Output"),
    Column::Wide("Cache read"),
    Column::Wide("Cache write"),
    Column::Actions,
];

#[derive(Clone)]
enum Step {
    Edit(Option<ModelName>, Option<Price>),
    Reprice(ModelName),
    Remove(ModelName),
    Import,
}

type Go = RwSignal<Option<Step>>;

pub fn prices() -> AnyView {
    let (search, cursor) = (query_value("search"), query_value("cursor"));
    load(move || read_prices(search.get(), cursor.get()), page)
}

fn page(data: Data<PricePage>) -> AnyView {
    let (is_admin, go) = (Session::get().is_admin(), Go::default());
    let search = Search::at("/settings/prices", None);
    let dialog = move |step| match step {
        Step::Edit(model, price) => view! { <PriceEditor data model price go /> }.into_any(),
        Step::Reprice(model) => view! { <Repricing model go /> }.into_any(),
        Step::Remove(model) => view! { <Removal data model go /> }.into_any(),
        Step::Import => view! { <Import reload=data.reload on_close=move || go.set(None) /> }.into_any(),
    };
    let row = move |entry: Memo<(ModelName, Price)>| {
        let model = move || entry.read_untracked().0.clone();
        let cell = move |wide, pick: fn(&Price) -> Option<Dollars>| {
            let words = move || pick(&entry.read().1).map_or("As input".into(), in_dollars);
            view! { <Cell wide><span class="tabular-nums">{words}</span></Cell> }
        };
        let edit = move || go.set(Some(Step::Edit(Some(model()), Some(entry.read().1))));
        view! {
            <Row>
                <Cell><span class="font-mono text-small wrap-anywhere">{model().to_string()}</span></Cell>
                {cell(false, |price| Some(price.input))}
                {cell(false, |price| Some(price.output))}
                {cell(true, |price| price.cache_read)}
                {cell(true, |price| price.cache_write)}
                <Cell actions=true>
                    {is_admin.then(|| view! {
                        <div class="-my-1.5"><IconButton glyph=Glyph::Pencil label=format!("Edit {}", model()) on_click=edit /></div>
                    })}
                </Cell>
            </Row>
        }
        .into_any()
    };
    let actions = move || {
        is_admin.then(|| view! {
            <div class="flex flex-wrap justify-end gap-2">
                <Button glyph=Glyph::Upload on_click=move || go.set(Some(Step::Import))>"Import"</Button>
                <Button glyph=Glyph::Plus on_click=move || go.set(Some(Step::Edit(None, None)))>"Add a model"</Button>
            </div>
        })
    };
    let origin = data.part(|page| match (counted(page.total as i64, "model"), page.is_built_in) {
        (models, true) => {
            format!("{models}, from the built-in table of {PRICES_DATED}. Check them against your bill.")
        }
        (models, false) => format!("{models}. Changed here since the built-in table of {PRICES_DATED}."),
    });
    let (entries, is_empty) =
        (data.part(|page| page.prices.clone()), data.part(|page| page.prices.is_empty()));
    view! {
        <SettingsPage tab="Prices">
            <Unpriced data go />
            <Card title="Prices" about="Dollars for a million tokens. Any other model takes the fallback price, below." actions>
                <CardRow>
                    <Hint>{origin}</Hint>
                    <Input value=search.text kind="search" look=Look::Search label="Search models" placeholder="Search models" />
                </CardRow>
                {move || match is_empty.get() {
                    true => view! { <Empty glyph=Glyph::Search title="No model matches" about="The search looks in names." /> }.into_any(),
                    false => view! {
                        <Table label="Prices" columns=COLUMNS>{rows(entries, |(model, _)| model.to_string(), row)}</Table>
                    }.into_any(),
                }}
            </Card>
            <NextPage search next=data.part(|page| page.next.clone()) />
            <Fallback data />
        </SettingsPage>
        {move || go.get().map(dialog)}
    }
    .into_any()
}

fn in_dollars(price: Dollars) -> String {
    Unit::Dollars.exact(price.nanos())
}

fn read_dollars(text: &str) -> Result<Option<Dollars>, String> {
    let nanos = (!text.trim().is_empty()).then(|| Unit::Dollars.parse_typed(text)).transpose()?;
    Ok(nanos.map(Dollars::from_nanos))
}

#[component]
fn Unpriced(data: Data<PricePage>, go: Go) -> impl IntoView {
    let (models, is_admin) = (data.part(|page| page.unpriced.clone()), Session::get().is_admin());
    let fate = data.part(|page| match page.quotas.quotas.dollars_per_1k_tokens {
        Some(_) => "Charged at the fallback price".to_owned(),
        None => "Refused wherever a dollar limit applies".to_owned(),
    });
    let row = move |UnpricedModel { model, requests, .. }| {
        let text = model.to_string();
        let detail = Signal::derive(move || format!("{} · {}", counted(requests, "request"), fate.read()));
        let price = move || go.set(Some(Step::Edit(Some(model.clone()), None)));
        view! {
            <CardRow label=Signal::stored(text.clone())>
                <Titled detail><Code text /></Titled>
                {is_admin.then(|| view! { <Button on_click=price>"Set its price"</Button> })}
            </CardRow>
        }
    };
    move || {
        let models = Some(models.get()).filter(|models| !models.is_empty())?;
        let more = models.len().saturating_sub(UNPRICED_SHOWN);
        Some(view! {
            <Card title="Models without a price" about="Agents have asked for these.">
                {models.into_iter().take(UNPRICED_SHOWN).map(row).collect_view()}
                {(more > 0).then(|| view! { <CardBody><Hint>{format!("And {more} more.")}</Hint></CardBody> })}
            </Card>
        })
    }
}

#[component]
fn Fallback(data: Data<PricePage>) -> impl IntoView {
    let saved =
        data.part(|page| page.quotas.quotas.dollars_per_1k_tokens.map(in_dollars).unwrap_or_default());
    let on_save = Callback::new(move |(task, text, done): Saving| {
        let Ok(price) = read_dollars(&text) else { return };
        let version = data.peek(|page| page.quotas.version);
        task.run(save_quotas(json!({ "dollars_per_1k_tokens": price }), version), move |quotas| {
            data.update(|page| page.quotas = quotas);
            done.run(());
        });
    });
    view! {
        <Setting title="Fallback price" label="Dollars for 1,000 tokens" field="dollars_per_1k_tokens" saved on_save
            hint="For any model not listed. $0 makes those free. With none, a dollar limit refuses them."
            words={|price| if price.is_empty() { "None" } else { price }.to_owned()} mistake={|text| read_dollars(text).err()}
            control=Callback::new(|value| view! { <Input value look=Look::Amount placeholder="None" /> }.into_any()) />
    }
}
