use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{RetentionChange, RetentionPreview, RetentionView};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body};
use crate::failure::Reply;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(retention, save_retention)).routes(routes!(preview_retention))
}

/// How long records are kept.
#[utoipa::path(get, path = "/api/org/retention", responses((status = 200, body = RetentionView)))]
async fn retention(State(admin): State<Admin>, Acting(actor): Acting) -> Reply<RetentionView> {
    Ok(Json(admin.retention(&actor).await?))
}

/// Change how long records are kept. What is older is deleted within minutes.
#[utoipa::path(put, path = "/api/org/retention", request_body = RetentionChange, responses((status = 200, body = RetentionView)))]
async fn save_retention(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Reply<RetentionView> {
    Ok(Json(admin.save_retention(&actor, &body).await?))
}

/// What a change of retention would delete. Nothing is saved.
#[utoipa::path(post, path = "/api/org/retention/preview", request_body = RetentionChange, responses((status = 200, body = RetentionPreview)))]
async fn preview_retention(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Reply<RetentionPreview> {
    Ok(Json(admin.preview_retention(&actor, &body).await?))
}
