use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use capstan_admin::Admin;
use capstan_contract::{Page, PageQuery, UpstreamChange, UpstreamTest, UpstreamView};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Failure, Reply};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(upstreams))
        .routes(routes!(upstream, save_upstream, delete_upstream))
        .routes(routes!(test_upstream))
}

/// The model providers and MCP servers that the gateway forwards to, by name.
#[utoipa::path(get, path = "/api/upstreams", params(PageQuery), responses((status = 200, body = Page<UpstreamView>)))]
async fn upstreams(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<PageQuery>,
) -> Reply<Page<UpstreamView>> {
    Ok(Json(admin.upstreams(&actor, &query).await?))
}

/// An upstream, without its key.
#[utoipa::path(get, path = "/api/upstreams/{name}", params(("name" = String, Path)),
    responses((status = 200, body = UpstreamView)))]
async fn upstream(State(admin): State<Admin>, Acting(actor): Acting, Id(name): Id) -> Reply<UpstreamView> {
    Ok(Json(admin.upstream(&actor, &name).await?))
}

/// Add an upstream, or change one.
#[utoipa::path(put, path = "/api/upstreams/{name}", params(("name" = String, Path)), request_body = UpstreamChange,
    responses((status = 200, body = UpstreamView)))]
async fn save_upstream(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(name): Id,
    Body(body): Body,
) -> Reply<UpstreamView> {
    Ok(Json(admin.save_upstream(&actor, &name, &body).await?))
}

/// Delete an upstream and its key.
#[utoipa::path(delete, path = "/api/upstreams/{name}", params(("name" = String, Path)), responses((status = 204)))]
async fn delete_upstream(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(name): Id,
) -> Result<StatusCode, Failure> {
    admin.delete_upstream(&actor, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Try the saved URL and key with a request that costs nothing. The answer is 200 whatever the outcome.
#[utoipa::path(post, path = "/api/upstreams/{name}/test", params(("name" = String, Path)),
    responses((status = 200, body = UpstreamTest)))]
async fn test_upstream(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(name): Id,
) -> Reply<UpstreamTest> {
    Ok(Json(admin.test_upstream(&actor, &name).await?))
}
