//! Server-sent events, read from an upstream and written to a client.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use bytes::Bytes;
use futures::{Stream, StreamExt, future};
use parking_lot::Mutex;
pub(crate) use sse_stream::Sse;
use sse_stream::SseByteStream;

/// A comment, which clients skip. It keeps them, and proxies, from giving up on a quiet stream.
pub(crate) const KEEP_ALIVE: Bytes = Bytes::from_static(b": keep-alive\n\n");

#[derive(Debug)]
pub(crate) enum Unreadable<E> {
    /// The bytes' own error.
    Source(E),
    TooLarge,
    NotText,
}

pub(crate) fn is_stream(headers: &HeaderMap) -> bool {
    let kind = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"))
}

/// The events in `bytes`, without comments. It ends after an error, and drops an unfinished last event, as
/// browsers do. It holds at most `max_bytes` and one chunk more.
pub(crate) fn read<E>(
    bytes: impl Stream<Item = Result<Bytes, E>>,
    max_bytes: usize,
) -> impl Stream<Item = Result<Sse, Unreadable<E>>> {
    // The parser has no bound of its own and boxes its source's errors, so both are kept beside it.
    let state = Arc::new((AtomicUsize::new(0), Mutex::new(None)));
    let source_state = state.clone();
    let bounded = bytes.scan((), move |(), chunk| {
        let (since_event, failure) = &*source_state;
        let chunk = chunk.map_err(Unreadable::Source).and_then(|chunk| {
            let fits = since_event.fetch_add(chunk.len(), Relaxed) <= max_bytes;
            fits.then_some(chunk).ok_or(Unreadable::TooLarge)
        });
        future::ready(chunk.map_err(|error| *failure.lock() = Some(error)).ok().map(Ok::<_, Infallible>))
    });
    let end_state = state.clone();
    let events = SseByteStream::new(bounded).map(move |event| {
        state.0.store(0, Relaxed);
        event.map_err(|_| Unreadable::NotText)
    });
    let failure = futures::stream::once(future::lazy(move |_| end_state.1.lock().take()));
    events.chain(failure.filter_map(|failure| future::ready(failure.map(Err))))
}

pub(crate) fn write(event: Sse) -> Bytes {
    // Only a line break in a name or an id fails, and none that was read or written here has one.
    event.encode().unwrap_or_default()
}
