//! Reading a request's body, within its route's size and its sender's share of the node's memory.

use std::ops::Deref;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::{Router, body};
use capstan_admin::{Actor, Admin, Room, parsing};
use capstan_contract::Problem;
use capstan_engine::Holder;
use capstan_rules::json;
use futures::StreamExt;
use serde_json::Value;

use crate::failure::Failure;

const MAX_JSON_BYTES: usize = 1 << 20;
/// For someone with no key, token or sign-in.
pub const MAX_STRANGERS_BYTES: usize = 64 << 10;

/// Refuses a body that is past `max_bytes`, or has no room, without reading it if its length is stated.
/// What was not read stays in `body`.
pub async fn read_body(body: &mut body::Body, max_bytes: usize, room: &mut Room) -> Result<Bytes, Problem> {
    let run_out = room.run_out();
    let mut make_room = |bytes| if bytes > max_bytes { Err(too_large(max_bytes)) } else { room.hold(bytes) };
    let stated = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    make_room(stated)?;
    let (mut chunks, mut whole) = (std::mem::take(body).into_data_stream(), Vec::with_capacity(stated));
    let to_the_end = async {
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| Problem::new(400, "UNREADABLE", "The body did not arrive whole."))?;
            let needed = whole.len() + chunk.len();
            if needed > whole.capacity() {
                let grown = needed.max(max_bytes.min(needed * 2));
                make_room(grown)?;
                whole.reserve_exact(grown - whole.len());
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(())
    };
    let ended = tokio::select! {
        biased;
        ended = to_the_end => ended,
        too_slow = run_out => Err(too_slow),
    };
    if ended.is_err() {
        *body = body::Body::new(chunks);
    }
    ended.map(|()| whole.into())
}

/// A body that keeps its room for as long as it is kept.
pub async fn bytes_of(mut body: body::Body, max_bytes: usize, mut room: Room) -> Result<Bytes, Problem> {
    let bytes = read_body(&mut body, max_bytes, &mut room).await?;
    Ok(room.kept_by(bytes))
}

fn too_large(max_bytes: usize) -> Problem {
    let detail = match max_bytes >> 20 {
        0 => format!("This request takes a body of {} KiB at most.", max_bytes >> 10),
        mebibytes => format!("This route takes a body of {mebibytes} MiB at most."),
    };
    Problem::new(413, "BODY_TOO_LARGE", detail)
}

/// JSON text, with room for its parsed form. Whoever learned who is asking has left their [`Holder`].
async fn read_json(admin: &Admin, request: &mut Request) -> Result<(Bytes, Room), Problem> {
    let holder = request.extensions_mut().remove().or_else(|| request.extensions().get().map(Actor::holder));
    let max_bytes = if holder.is_some() { MAX_JSON_BYTES } else { MAX_STRANGERS_BYTES };
    let mut room = admin.room(holder.unwrap_or(Holder::Others));
    let bytes = read_body(request.body_mut(), max_bytes, &mut room).await?;
    room.hold(json::weight(&bytes))?;
    Ok((bytes, room))
}

/// The body as JSON, whatever its `Content-Type`, since plain `curl -d` calls it a form. None is `{}`.
pub struct Body(pub Parsed);

pub struct Parsed {
    value: Value,
    bytes: usize,
    _room: Room,
}

impl Parsed {
    /// For a reader that goes through all of it, and whose result may be kept for long without it.
    pub async fn read<T: Send + 'static>(self, read: fn(&Value) -> T) -> Result<T, Problem> {
        parsing::in_turn(self.bytes, move || read(&self)).await
    }
}

impl Deref for Parsed {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

impl FromRequest<Admin> for Body {
    type Rejection = Failure;

    async fn from_request(mut request: Request, admin: &Admin) -> Result<Self, Failure> {
        Self::read(admin, &mut request).await
    }
}

impl Body {
    pub async fn read(admin: &Admin, request: &mut Request) -> Result<Self, Failure> {
        let (bytes, _room) = read_json(admin, request).await?;
        let parsed = parsing::in_turn(bytes.len(), move || {
            let text = if bytes.trim_ascii().is_empty() { b"{}" } else { &*bytes };
            json::parse(text).map(|value| Parsed { value, bytes: bytes.len(), _room })
        });
        Ok(Self(parsed.await?.map_err(Problem::from)?))
    }
}

/// Gives routes that parse their own bodies the bounds of the API's. It goes inside [`crate::protect`].
pub fn bound_bodies(router: Router, admin: Admin) -> Router {
    router.layer(from_fn_with_state(admin, bounded))
}

async fn bounded(State(admin): State<Admin>, mut request: Request, next: Next) -> Result<Response, Failure> {
    let (bytes, _room) = read_json(&admin, &mut request).await?;
    json::check_bounds(&bytes).map_err(Problem::from)?;
    *request.body_mut() = bytes.into();
    Ok(next.run(request).await)
}
