use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use capstan_admin::Admin;
use capstan_contract::{Page, QuotasView, Tenant, TenantChange, TenantQuery};
use capstan_rules::Quotas;
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Failure, Reply};
use crate::version::{IfMatch, Versioned, versioned};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(quotas, save_quotas)).routes(routes!(tenants)).routes(routes!(
        tenant,
        save_tenant,
        delete_tenant
    ))
}

/// The quotas that every tenant inherits.
#[utoipa::path(get, path = "/api/quotas", responses((status = 200, body = QuotasView, headers(("ETag" = String)))))]
async fn quotas(State(admin): State<Admin>, Acting(actor): Acting) -> Versioned<QuotasView> {
    let view = admin.quotas(&actor).await?;
    versioned(view.version, view)
}

/// Change the quotas. An absent field stays, and null returns it to its default.
#[utoipa::path(put, path = "/api/quotas", params(("If-Match" = Option<String>, Header)), request_body = Quotas,
    responses((status = 200, body = QuotasView, headers(("ETag" = String)))))]
async fn save_quotas(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    IfMatch(version): IfMatch,
    Body(body): Body,
) -> Versioned<QuotasView> {
    let view = admin.save_quotas(&actor, &body, version).await?;
    versioned(view.version, view)
}

/// The tenants that an admin has listed or that have had traffic, by id.
#[utoipa::path(get, path = "/api/tenants", params(TenantQuery), responses((status = 200, body = Page<Tenant>)))]
async fn tenants(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<TenantQuery>,
) -> Reply<Page<Tenant>> {
    Ok(Json(admin.tenants(&actor, &query).await?))
}

/// A tenant's overrides, and each dimension's limit and count.
#[utoipa::path(get, path = "/api/tenants/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Tenant, headers(("ETag" = String)))))]
async fn tenant(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Versioned<Tenant> {
    let tenant = admin.tenant(&actor, &id).await?;
    versioned(tenant.version, tenant)
}

/// List a tenant, or change its name or overrides.
#[utoipa::path(put, path = "/api/tenants/{id}", params(("id" = String, Path), ("If-Match" = Option<String>, Header)),
    request_body = TenantChange, responses((status = 200, body = Tenant, headers(("ETag" = String)))))]
async fn save_tenant(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    IfMatch(version): IfMatch,
    Body(body): Body,
) -> Versioned<Tenant> {
    let tenant = admin.save_tenant(&actor, &id, &body, version).await?;
    versioned(tenant.version, tenant)
}

/// Drop a tenant's name and overrides. Its counts stay.
#[utoipa::path(delete, path = "/api/tenants/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn delete_tenant(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Result<StatusCode, Failure> {
    admin.delete_tenant(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
