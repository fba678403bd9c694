use axum::extract::{Request, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use capstan_admin::Admin;
use capstan_contract::{MAX_LIMITS_FILE_BYTES, Plan};
use utoipa_axum::routes;

use crate::Routes;
use crate::body::bytes_of;
use crate::extract::Acting;
use crate::failure::Failure;
use crate::version::{IfMatch, Versioned, versioned};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(export_limits)).routes(routes!(plan_limits)).routes(routes!(apply_limits))
}

/// The organization's limits, quotas, tenants, agents' limits and prices, as one YAML file.
#[utoipa::path(get, path = "/api/limits-file",
    responses((status = 200, body = Object, content_type = "application/yaml")))]
async fn export_limits(
    State(admin): State<Admin>,
    Acting(actor): Acting,
) -> Result<impl IntoResponse, Failure> {
    let headers = [
        (CONTENT_TYPE, "application/yaml"),
        (CONTENT_DISPOSITION, "attachment; filename=\"capstan.yaml\""),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, admin.export_limits(&actor).await?))
}

/// What applying the file in the body would change: 16 MiB at most.
#[utoipa::path(post, path = "/api/limits-file/plan",
    request_body(content = Object, content_type = "application/yaml"),
    responses((status = 200, body = Plan, headers(("ETag" = String)))))]
async fn plan_limits(State(admin): State<Admin>, Acting(actor): Acting, request: Request) -> Versioned<Plan> {
    let file = bytes_of(request.into_body(), MAX_LIMITS_FILE_BYTES, admin.room(actor.holder()));
    let plan = admin.plan_limits(&actor, file).await?;
    versioned(plan.id, plan)
}

/// Apply the file in the body, all or nothing.
#[utoipa::path(post, path = "/api/limits-file/apply", params(("If-Match" = Option<String>, Header)),
    request_body(content = Object, content_type = "application/yaml"),
    responses((status = 200, body = Plan, headers(("ETag" = String)))))]
async fn apply_limits(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    IfMatch(plan_id): IfMatch,
    request: Request,
) -> Versioned<Plan> {
    let file = bytes_of(request.into_body(), MAX_LIMITS_FILE_BYTES, admin.room(actor.holder()));
    let plan = admin.apply_limits(&actor, file, plan_id).await?;
    versioned(plan.id, plan)
}
