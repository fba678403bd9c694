use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{Exception, ExceptionGrant, ExceptionNote, ExceptionQuery, NewException, Page};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Created, Reply, created};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(exceptions))
        .routes(routes!(exception))
        .routes(routes!(give_exception))
        .routes(routes!(request_exception))
        .routes(routes!(grant_exception))
        .routes(routes!(decline_exception))
        .routes(routes!(withdraw_exception))
        .routes(routes!(end_exception))
}

/// Exceptions and requests for them, newest first.
#[utoipa::path(get, path = "/api/exceptions", params(ExceptionQuery), responses((status = 200, body = Page<Exception>)))]
async fn exceptions(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<ExceptionQuery>,
) -> Reply<Page<Exception>> {
    Ok(Json(admin.exceptions(&actor, &query).await?))
}

/// One exception, or the request for one.
#[utoipa::path(get, path = "/api/exceptions/{id}", params(("id" = String, Path)), responses((status = 200, body = Exception)))]
async fn exception(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Reply<Exception> {
    Ok(Json(admin.exception(&actor, &id).await?))
}

/// Give an agent its own value for one of the organization's limits.
#[utoipa::path(post, path = "/api/agents/{id}/exceptions", params(("id" = String, Path)), request_body = NewException,
    responses((status = 201, body = Exception)))]
async fn give_exception(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Created<Exception> {
    created(admin.give_exception(&actor, &id, &body).await?)
}

/// Ask the admins for an exception.
#[utoipa::path(post, path = "/api/agents/{id}/exception-requests", params(("id" = String, Path)), request_body = NewException,
    responses((status = 201, body = Exception)))]
async fn request_exception(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Created<Exception> {
    created(admin.request_exception(&actor, &id, &body).await?)
}

/// Grant a request, as it was asked or with another value or end.
#[utoipa::path(post, path = "/api/exceptions/{id}/grant", params(("id" = String, Path)), request_body = ExceptionGrant,
    responses((status = 200, body = Exception)))]
async fn grant_exception(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<Exception> {
    Ok(Json(admin.grant_exception(&actor, &id, &body).await?))
}

/// Decline a request.
#[utoipa::path(post, path = "/api/exceptions/{id}/decline", params(("id" = String, Path)), request_body = ExceptionNote,
    responses((status = 200, body = Exception)))]
async fn decline_exception(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<Exception> {
    Ok(Json(admin.decline_exception(&actor, &id, &body).await?))
}

/// Take back a request that is waiting.
#[utoipa::path(post, path = "/api/exceptions/{id}/withdraw", params(("id" = String, Path)), request_body = ExceptionNote,
    responses((status = 200, body = Exception)))]
async fn withdraw_exception(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<Exception> {
    Ok(Json(admin.withdraw_exception(&actor, &id, &body).await?))
}

/// End an exception now.
#[utoipa::path(post, path = "/api/exceptions/{id}/end", params(("id" = String, Path)), request_body = ExceptionNote,
    responses((status = 200, body = Exception)))]
async fn end_exception(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<Exception> {
    Ok(Json(admin.end_exception(&actor, &id, &body).await?))
}
