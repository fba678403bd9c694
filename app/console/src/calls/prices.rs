use capstan_contract::{PriceImport, QuotasView, UnpricedModel};
use capstan_rules::{ModelName, Price};
use leptos::{prelude::*, server_fn::codec::Json};
use leptos_router::location::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasm_bindgen::JsValue;

#[cfg(feature = "ssr")]
use super::acting::signed_in;
use super::{Reply, upload};

/// The browser gets one page of a table that may hold thousands.
#[derive(Clone, Serialize, Deserialize)]
pub struct PricePage {
    pub prices: Vec<(ModelName, Price)>,
    /// The first model of the next page.
    pub next: Option<String>,
    pub total: usize,
    pub version: i64,
    pub is_built_in: bool,
    /// Empty for a member, since it tells of others' agents.
    pub unpriced: Vec<UnpricedModel>,
    /// It holds the fallback price.
    pub quotas: QuotasView,
}

#[server(prefix = "/_console", endpoint = "read_prices", input = Json)]
pub async fn read_prices(search: Option<String>, cursor: Option<String>) -> Reply<PricePage> {
    const PAGE_SIZE: usize = 25;
    signed_in(|admin, actor| async move {
        let list = admin.prices(&actor).await?;
        let (search, cursor) = (search.unwrap_or_default().trim().to_lowercase(), cursor.unwrap_or_default());
        let mut found = list.prices.0.iter().filter(|(model, _)| {
            model.as_str() >= cursor.as_str() && model.as_str().to_lowercase().contains(&search)
        });
        let prices = found.by_ref().take(PAGE_SIZE).map(|(model, price)| (model.clone(), *price)).collect();
        let next = found.next().map(|(model, _)| model.to_string());
        let unpriced = match actor.role() {
            capstan_contract::Role::Member => Vec::new(),
            _ => admin.unpriced_models(&actor).await?,
        };
        Ok(PricePage {
            prices,
            next,
            total: list.prices.0.len(),
            version: list.version,
            is_built_in: list.is_built_in,
            unpriced,
            quotas: admin.quotas(&actor).await?,
        })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "save_prices", input = Json)]
pub async fn save_prices(body: Value, version: i64) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.save_prices(&actor, &body, Some(version)).await.map(drop) })
        .await
}

#[server(prefix = "/_console", endpoint = "reprice_model", input = Json)]
pub async fn reprice_model(body: Value) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.reprice(&actor, &body).await }).await
}

/// It only previews, unless given the version of a preview to apply.
pub async fn import_prices(file: JsValue, providers: Vec<String>, apply: Option<i64>) -> Reply<PriceImport> {
    let mut url = format!("/api/prices/import?apply={}", apply.is_some());
    if !providers.is_empty() {
        url = format!("{url}&providers={}", Url::escape(&providers.join(",")));
    }
    upload(&url, &file, apply).await
}
