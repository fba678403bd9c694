use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use capstan_admin::Admin;
use capstan_contract::{Channel, ChannelChange, Delivery, DeliveryQuery, Page, PageQuery};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Failure, Reply};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(channels, add_channel))
        .routes(routes!(change_channel, delete_channel))
        .routes(routes!(test_channel))
        .routes(routes!(deliveries))
}

/// The channels that notices go to, oldest first.
#[utoipa::path(get, path = "/api/channels", params(PageQuery), responses((status = 200, body = Page<Channel>)))]
async fn channels(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(page): Query<PageQuery>,
) -> Reply<Page<Channel>> {
    Ok(Json(admin.channels(&actor, &page).await?))
}

/// Add a channel. A webhook's signing secret is in this reply alone.
#[utoipa::path(post, path = "/api/channels", request_body = ChannelChange, responses((status = 201, body = Channel)))]
async fn add_channel(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Result<(StatusCode, Json<Channel>), Failure> {
    Ok((StatusCode::CREATED, Json(admin.save_channel(&actor, None, &body).await?)))
}

/// Change a channel, or replace its signing secret.
#[utoipa::path(put, path = "/api/channels/{id}", params(("id" = String, Path)), request_body = ChannelChange,
    responses((status = 200, body = Channel)))]
async fn change_channel(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<Channel> {
    Ok(Json(admin.save_channel(&actor, Some(&id), &body).await?))
}

/// Delete a channel, with its waiting notices and its log.
#[utoipa::path(delete, path = "/api/channels/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn delete_channel(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Result<StatusCode, Failure> {
    admin.delete_channel(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test notice, once. The answer is 200 whatever the outcome.
#[utoipa::path(post, path = "/api/channels/{id}/test", params(("id" = String, Path)),
    responses((status = 200, body = Delivery)))]
async fn test_channel(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Reply<Delivery> {
    Ok(Json(admin.test_channel(&actor, &id).await?))
}

/// The delivery log, newest first.
#[utoipa::path(get, path = "/api/deliveries", params(DeliveryQuery), responses((status = 200, body = Page<Delivery>)))]
async fn deliveries(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<DeliveryQuery>,
) -> Reply<Page<Delivery>> {
    Ok(Json(admin.deliveries(&actor, &query).await?))
}
