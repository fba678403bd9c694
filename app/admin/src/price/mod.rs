//! What models cost.

mod import;
mod litellm;

use capstan_contract::{PriceList, UnpricedModel};
use capstan_engine::PolicyChange;
use capstan_rules::{FieldError, ModelName, Prices, input};
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::audit::{Action, Entry};
use crate::document::check_version;
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    /// Everybody may read these.
    pub async fn prices(&self, _: &Actor) -> Result<PriceList> {
        load(&mut *self.pool().acquire().await?).await
    }

    /// An absent model stays, and null removes one.
    pub async fn save_prices(&self, actor: &Actor, body: &Value, if_match: Option<i64>) -> Result<PriceList> {
        actor.require_admin("change prices")?;
        self.change_prices(actor, Action::PricesSaved, body, if_match).await.map(|(_, after)| after)
    }

    pub async fn unpriced_models(&self, actor: &Actor) -> Result<Vec<UnpricedModel>> {
        actor.require_reader("see which models all agents use")?;
        let models = self.engine().unpriced_models().await.map_err(engine_failed)?;
        let view = |capstan_engine::UnpricedModel { model, requests, last_seen_at }| UnpricedModel {
            model,
            requests,
            last_seen_at,
        };
        Ok(models.into_iter().map(view).collect())
    }

    /// Counts a model's usage in the current windows again, at its present price.
    pub async fn reprice(&self, actor: &Actor, body: &Value) -> Result<()> {
        actor.require_admin("reprice usage")?;
        let model = input::read(body, |fields| fields.required::<ModelName>("model"))?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let price = self.engine().reprice(&mut change, &model).await.map_err(engine_failed)?;
        let price = price.ok_or_else(|| {
            FieldError::new("model", "INVALID", "This model has no price. Give it one first.")
        })?;
        self.record(
            change.connection(),
            actor.email(),
            Entry::new(Action::PricesRepriced, &model).after(price),
        )
        .await?;
        Ok(change.commit().await?)
    }

    /// Gives the prices before and after. Decisions wait on an open change and a table can hold
    /// thousands of models, so the work is done first, and done again if somebody saved meanwhile.
    pub(crate) async fn change_prices(
        &self,
        actor: &Actor,
        action: Action,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<(Prices, PriceList)> {
        loop {
            let before = self.prices(actor).await?;
            check_version(if_match, before.version, "the prices")?;
            let prices = before.prices.merged(body)?;
            if prices == before.prices {
                return Ok((prices, before));
            }
            let entry = entry(action, &before.prices, &prices);

            let mut change = PolicyChange::begin(self.pool()).await?;
            let current = sqlx::query_scalar!("SELECT prices_version FROM organization");
            if current.fetch_one(change.connection()).await? == before.version {
                change.save_prices(&prices).await?;
                self.record(change.connection(), actor.email(), entry).await?;
                let version = change.version();
                change.commit().await?;
                return Ok((before.prices, PriceList { prices, version, is_built_in: false }));
            }
        }
    }
}

/// It holds only the models that changed.
pub(crate) fn entry(action: Action, before: &Prices, after: &Prices) -> Entry {
    Entry::new(action, "prices").before(differing(before, after)).after(differing(after, before))
}

/// The models of `these` that `those` lacks, or prices otherwise.
fn differing(these: &Prices, those: &Prices) -> Prices {
    let models = these.0.iter().filter(|(model, price)| those.0.get(*model) != Some(*price));
    Prices(models.map(|(model, price)| (model.clone(), *price)).collect())
}

pub(crate) async fn load(db: &mut PgConnection) -> Result<PriceList> {
    let org = sqlx::query!(r#"SELECT prices AS "prices: Json<Prices>", prices_version FROM organization"#);
    let org = org.fetch_one(db).await?;
    Ok(PriceList {
        is_built_in: org.prices.is_none(),
        prices: org.prices.map_or_else(Prices::built_in, |saved| saved.0),
        version: org.prices_version,
    })
}
