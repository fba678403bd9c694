use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use capstan_admin::Admin;
use capstan_contract::{MAX_PRICE_FILE_BYTES, Page, PriceImport, PriceImportQuery, Repricing, UnpricedModel};
use capstan_rules::Prices;
use utoipa_axum::routes;

use crate::Routes;
use crate::body::bytes_of;
use crate::extract::{Acting, Body, Query};
use crate::failure::{Failure, Reply};
use crate::version::{IfMatch, Versioned, versioned};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(prices, save_prices))
        .routes(routes!(unpriced_models))
        .routes(routes!(reprice))
        .routes(routes!(import_prices))
}

/// Each model's dollars per million tokens.
#[utoipa::path(get, path = "/api/prices", responses((status = 200, body = Prices, headers(("ETag" = String)))))]
async fn prices(State(admin): State<Admin>, Acting(actor): Acting) -> Versioned<Prices> {
    let list = admin.prices(&actor).await?;
    versioned(list.version, list.prices)
}

/// Change prices. An absent model stays, and null removes one.
#[utoipa::path(put, path = "/api/prices", params(("If-Match" = Option<String>, Header)), request_body = Prices,
    responses((status = 200, body = Prices, headers(("ETag" = String)))))]
async fn save_prices(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    IfMatch(version): IfMatch,
    Body(body): Body,
) -> Versioned<Prices> {
    let list = admin.save_prices(&actor, &body, version).await?;
    versioned(list.version, list.prices)
}

/// The models seen in traffic that have no price.
#[utoipa::path(get, path = "/api/prices/unpriced", responses((status = 200, body = Page<UnpricedModel>)))]
async fn unpriced_models(State(admin): State<Admin>, Acting(actor): Acting) -> Reply<Page<UnpricedModel>> {
    Ok(Json(Page { items: admin.unpriced_models(&actor).await?, next: None }))
}

/// Count a model's usage in the current windows again, at its present price.
#[utoipa::path(post, path = "/api/prices/reprice", request_body = Repricing, responses((status = 204)))]
async fn reprice(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Result<StatusCode, Failure> {
    admin.reprice(&actor, &body).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Preview or apply LiteLLM's `model_prices_and_context_window.json`, sent as the body: 32 MiB at most.
#[utoipa::path(post, path = "/api/prices/import", params(PriceImportQuery, ("If-Match" = Option<String>, Header)),
    request_body = Object, responses((status = 200, body = PriceImport, headers(("ETag" = String)))))]
async fn import_prices(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<PriceImportQuery>,
    IfMatch(version): IfMatch,
    request: Request,
) -> Versioned<PriceImport> {
    admin.check_may_import_prices(&actor)?;
    let file = bytes_of(request.into_body(), MAX_PRICE_FILE_BYTES, admin.room(actor.holder())).await?;
    let import = admin.import_prices(&actor, file, &query, version).await?;
    versioned(import.version, import)
}
