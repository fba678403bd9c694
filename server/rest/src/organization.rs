use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{OrgActivity, OrgSettings};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body};
use crate::failure::Reply;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(settings, save_settings)).routes(routes!(org_activity))
}

/// The organization's settings.
#[utoipa::path(get, path = "/api/org/settings", responses((status = 200, body = OrgSettings)))]
async fn settings(State(admin): State<Admin>, Acting(actor): Acting) -> Reply<OrgSettings> {
    Ok(Json(admin.settings(&actor).await?))
}

/// Change the organization's settings.
#[utoipa::path(put, path = "/api/org/settings", request_body = OrgSettings, responses((status = 200, body = OrgSettings)))]
async fn save_settings(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Reply<OrgSettings> {
    Ok(Json(admin.save_settings(&actor, &body).await?))
}

/// The fullest agents, keys or people under each of the organization's limits, and the tools in use.
#[utoipa::path(get, path = "/api/org/activity", responses((status = 200, body = OrgActivity)))]
async fn org_activity(State(admin): State<Admin>, Acting(actor): Acting) -> Reply<OrgActivity> {
    Ok(Json(admin.org_activity(&actor).await?))
}
