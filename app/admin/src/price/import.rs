//! Previews and applies a price file.

use std::collections::{BTreeMap, BTreeSet};

use capstan_contract::{PriceChange, PriceImport, PriceImportQuery, ProviderModels, SkippedModel};
use capstan_rules::{FieldError, Prices};
use serde_json::json;

use super::litellm::{self, Listing};
use crate::audit::Action;
use crate::{Actor, Admin, Result};

impl Admin {
    /// Lets a caller refuse before it reads a large file.
    pub fn check_may_import_prices(&self, actor: &Actor) -> Result<()> {
        actor.require_admin("import prices")
    }

    pub async fn import_prices(
        &self,
        actor: &Actor,
        file: bytes::Bytes,
        query: &PriceImportQuery,
        if_match: Option<i64>,
    ) -> Result<PriceImport> {
        self.check_may_import_prices(actor)?;
        let listings = crate::parsing::in_turn(file.len(), move || litellm::read(&file)).await??;
        let chosen = chosen_providers(query, &listings)?;
        let mut import =
            PriceImport { applied: query.apply, providers: providers(&listings), ..Default::default() };

        let mut offered = Prices::default();
        for Listing { name, provider, priced } in listings {
            match priced {
                _ if !chosen.is_empty() && !chosen.contains(&provider) => {}
                Ok(priced) => {
                    import.tiered.extend(priced.is_tiered.then(|| priced.model.clone()));
                    offered.0.insert(priced.model, priced.price);
                }
                Err(reason) => import.skipped.push(SkippedModel { model: name, reason }),
            }
        }

        let (body, before) = (json!(offered), self.prices(actor).await?);
        let (before, version) = if query.apply {
            let (before, after) = self.change_prices(actor, Action::PricesImported, &body, if_match).await?;
            (before, after.version)
        } else {
            // A preview is refused for whatever applying would be.
            before.prices.merged(&body)?;
            (before.prices, before.version)
        };
        for (model, after) in offered.0 {
            match before.0.get(&model).copied() {
                None => import.added.push(PriceChange { model, before: None, after }),
                Some(same) if same == after => import.unchanged += 1,
                before => import.changed.push(PriceChange { model, before, after }),
            }
        }
        Ok(PriceImport { version, ..import })
    }
}

/// Empty means all. A misspelt provider would otherwise import nothing, and look like success.
fn chosen_providers(query: &PriceImportQuery, listings: &[Listing]) -> Result<BTreeSet<String>> {
    let named = query.providers.iter().flat_map(|list| list.split(','));
    let chosen: BTreeSet<_> =
        named.map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()).collect();
    match chosen.iter().find(|name| !listings.iter().any(|listing| listing.provider == **name)) {
        None => Ok(chosen),
        Some(unknown) => {
            let message =
                format!("The file has no provider “{unknown}”. A preview with none chosen lists them all.");
            Err(FieldError::new("providers", "INVALID", message).into())
        }
    }
}

fn providers(listings: &[Listing]) -> Vec<ProviderModels> {
    let mut counts = BTreeMap::<_, usize>::new();
    for listing in listings.iter().filter(|listing| listing.priced.is_ok()) {
        *counts.entry(listing.provider.as_str()).or_default() += 1;
    }
    counts
        .into_iter()
        .map(|(provider, models)| ProviderModels { provider: provider.to_owned(), models })
        .collect()
}
