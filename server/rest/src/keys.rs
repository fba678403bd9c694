use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use capstan_admin::Admin;
use capstan_contract::{CreatedKey, Key, NewKey, Page, PageQuery};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Created, Failure, Reply, created};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(keys, create_key)).routes(routes!(revoke_key))
}

/// An agent's keys, newest first.
#[utoipa::path(get, path = "/api/agents/{id}/keys", params(("id" = String, Path), PageQuery),
    responses((status = 200, body = Page<Key>)))]
async fn keys(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Query(page): Query<PageQuery>,
) -> Reply<Page<Key>> {
    Ok(Json(admin.keys(&actor, &id, &page).await?))
}

/// Create a runtime key, shown once.
#[utoipa::path(post, path = "/api/agents/{id}/keys", params(("id" = String, Path)), request_body = NewKey,
    responses((status = 201, body = CreatedKey)))]
async fn create_key(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Created<CreatedKey> {
    created(admin.create_key(&actor, &id, &body).await?)
}

/// Revoke a runtime key, on every node at once.
#[utoipa::path(delete, path = "/api/keys/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn revoke_key(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Result<StatusCode, Failure> {
    admin.revoke_key(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
