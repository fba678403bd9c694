use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use capstan_admin::Admin;
use capstan_contract::Watch;
use futures::StreamExt;
use utoipa::openapi::{Object, ObjectBuilder, Ref, Type};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Query};
use crate::failure::Failure;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(live))
}

/// One event of the stream. Its data is JSON.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the stream")]
struct ServerSentEvent {
    #[schema(schema_with = event_data, required)]
    data: String,
}

fn event_data() -> Object {
    let text = ObjectBuilder::new().schema_type(Type::String).content_media_type("application/json");
    text.content_schema(Some(Ref::from_schema_name("LiveEvent"))).build()
}

/// Counts and the inbox as they change, as server-sent events. The stream ends when your access does.
#[utoipa::path(get, path = "/api/live", params(Watch),
    responses((status = 200, body = ServerSentEvent, content_type = "text/event-stream")))]
async fn live(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(watch): Query<Watch>,
) -> Result<impl IntoResponse, Failure> {
    let events = admin.live(&actor, watch).await?.map(|event| Event::default().json_data(event));
    // Without this header nginx holds events back until its buffer fills.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}
