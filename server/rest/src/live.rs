use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use capstan_admin::Admin;
use capstan_contract::{LiveEvent, Watch};
use futures::StreamExt;
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Query};
use crate::failure::Failure;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(live))
}

/// Counts and the inbox as they change, as server-sent events. The stream ends when your access does.
#[utoipa::path(get, path = "/api/live", params(Watch),
    responses((status = 200, body = LiveEvent, content_type = "text/event-stream")))]
async fn live(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(watch): Query<Watch>,
) -> Result<impl IntoResponse, Failure> {
    let events = admin.live(&actor, watch).await?.map(|event| Event::default().json_data(event));
    // Without this header nginx holds events back until its buffer fills.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}
