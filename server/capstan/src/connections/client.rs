//! One connection, and how long its client may take over things.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::CONNECTION;
use axum::response::{IntoResponse, Response};
use capstan_admin::problem_of;
use capstan_contract::Problem;
use capstan_engine::Error;
use capstan_rest::Failure;
use futures::StreamExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::Shared;

/// After it is asked to leave, a connection still takes a request that was on its way.
pub const GRACE: Duration = Duration::from_millis(250);
/// The whole life of a connection that has no place.
const SPARE_FOR: Duration = Duration::from_secs(2);
/// Also the size to which a connection's buffers may grow.
const MAX_HEADER_BYTES: usize = 64 << 10;
const READY: &str = "/readyz";
const PROBES: [&str; 3] = ["/healthz", READY, "/metrics"];

pub struct Client {
    shared: Arc<Shared>,
    place: Option<OwnedSemaphorePermit>,
    has_asked: AtomicBool,
    is_leaving: AtomicBool,
}

impl Client {
    pub fn new(shared: Arc<Shared>, place: Option<OwnedSemaphorePermit>) -> Arc<Self> {
        let is_leaving = place.is_none().into();
        Arc::new(Self { shared, place, has_asked: false.into(), is_leaving })
    }

    pub async fn serve(self: Arc<Self>, stream: TcpStream, leave: CancellationToken) {
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.shared.patience)
            .max_header_size(MAX_HEADER_BYTES)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service_fn(|request| self.clone().answer(request)));
        let mut connection = pin!(connection);
        if self.place.is_none() {
            return drop(timeout(SPARE_FOR, connection).await);
        }
        tokio::select! {
            biased;
            _ = &mut connection => return,
            () = leave.cancelled() => self.is_leaving.store(true, Relaxed),
        }
        // hyper would wait for the rest of a first request's headers.
        if timeout(GRACE, &mut connection).await.is_err() && self.has_asked.load(Relaxed) {
            connection.as_mut().graceful_shutdown();
            drop(connection.await);
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        self.has_asked.store(true, Relaxed);
        let path = request.uri().path();
        let mut response = if self.shared.is_stopping.load(Relaxed) && path == READY {
            Failure::from(Problem::new(503, "SHUTTING_DOWN", "This server is stopping.").retry_in(1))
                .into_response()
        } else if self.place.is_none() && !PROBES.contains(&path) {
            turn_away(request).await
        } else {
            self.shared.routes.clone().oneshot(request).await?
        };
        if self.is_leaving.load(Relaxed) || self.shared.is_stopping.load(Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }
}

/// Reads the body first: a client cut off while sending would never see the refusal.
async fn turn_away(request: Request<Incoming>) -> Response {
    let (parts, body) = request.into_parts();
    let mut chunks = Body::new(body).into_data_stream();
    while let Some(Ok(_)) = chunks.next().await {}
    capstan_gateway::hook_denial(parts.uri.path(), &problem_of(Error::Overloaded))
        .unwrap_or_else(|| Failure::undecided(Error::Overloaded).into_response())
}
