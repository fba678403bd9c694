use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use capstan_admin::Admin;
use capstan_contract::{AuditEntry, AuditQuery, Format, Page, Restoration, RestoreQuery};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Id, Query};
use crate::failure::Failure;
use crate::version::{IfMatch, Versioned, versioned};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(audit)).routes(routes!(restoration, restore))
}

/// Who changed what, newest first.
#[utoipa::path(get, path = "/api/audit", params(AuditQuery),
    responses((status = 200, content((Page<AuditEntry> = "application/json"), (String = "text/csv")))))]
async fn audit(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<AuditQuery>,
) -> Result<Response, Failure> {
    Ok(match query.format {
        Format::Json => Json(admin.audit(&actor, &query).await?).into_response(),
        Format::Csv => crate::reports::download("audit", admin.audit_csv(&actor, &query).await?),
    })
}

/// What restoring the version before or after this entry would change today.
#[utoipa::path(get, path = "/api/audit/{id}/restore", params(("id" = i64, Path), RestoreQuery),
    responses((status = 200, body = Restoration, headers(("ETag" = String)))))]
async fn restoration(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Query(query): Query<RestoreQuery>,
) -> Versioned<Restoration> {
    let restoration = admin.restoration(&actor, &id, query.to).await?;
    versioned(restoration.version, restoration)
}

/// Save an earlier version of limits, quotas or a tenant, if today's rules allow it.
#[utoipa::path(post, path = "/api/audit/{id}/restore",
    params(("id" = i64, Path), RestoreQuery, ("If-Match" = Option<String>, Header)),
    responses((status = 200, body = Restoration, headers(("ETag" = String)))))]
async fn restore(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    IfMatch(version): IfMatch,
    Query(query): Query<RestoreQuery>,
) -> Versioned<Restoration> {
    let restoration = admin.restore(&actor, &id, query.to, version).await?;
    versioned(restoration.version, restoration)
}
