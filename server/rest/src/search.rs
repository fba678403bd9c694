use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{Matches, SearchQuery};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Query};
use crate::failure::Reply;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(search))
}

/// The agents and tenants, among those that you may see, whose name or id holds some text.
#[utoipa::path(get, path = "/api/search", params(SearchQuery), responses((status = 200, body = Matches)))]
async fn search(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<SearchQuery>,
) -> Reply<Matches> {
    Ok(Json(admin.search(&actor, &query).await?))
}
