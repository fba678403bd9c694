//! Takes connections, keeps their number within a limit, and lets them go when the server stops.

mod client;
mod socket;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::serve::Listener;
use futures::FutureExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::client::{Client, GRACE};
use crate::cli::Serve;

/// Connections past the limit, each of which waits for a place or gets one short answer.
const SPARE: usize = 256;
/// For the database, the console's files, notices and logs.
const OTHER_FILES: u64 = 128;
const FEWEST_CONNECTIONS: u64 = 64;
const PLACE_WITHIN: Duration = GRACE.saturating_mul(2);

pub struct Socket {
    listener: TcpListener,
    places: usize,
    patience: Duration,
}

/// What every connection shares.
struct Shared {
    routes: Router,
    patience: Duration,
    is_stopping: AtomicBool,
}

/// Dropping it cuts every connection.
pub struct Connections {
    shared: Arc<Shared>,
    places: Arc<Semaphore>,
    most: usize,
    open: JoinSet<()>,
    /// Asks those that are open to close as soon as they are idle.
    leave: CancellationToken,
    crowded_out: u64,
}

impl Socket {
    pub fn bind(options: &Serve) -> Result<Self> {
        // A request through the gateway has a second connection, to its upstream.
        let (wanted, others) = (u64::from(options.max_connections), SPARE as u64 + OTHER_FILES);
        let room = socket::allow_open_files(wanted * 2 + others).saturating_sub(others) / 2;
        let places = wanted.min(room.max(FEWEST_CONNECTIONS));
        if places < wanted {
            tracing::info!("the limit on open files (`ulimit -Hn`) leaves room for {places} connections");
        }
        let patience = Duration::from_secs(options.client_timeout_seconds);
        Ok(Self { listener: socket::bind(options.listen)?, places: places.try_into()?, patience })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until `stop`, and for `notice` longer while `/readyz` says so. Then it closes the socket, and
    /// gives back the connections that are still open.
    pub async fn serve(mut self, routes: Router, stop: impl Future, notice: Duration) -> Connections {
        // Without `with_state`, axum would build a route anew for each request.
        let routes = routes.with_state(());
        let shared = Arc::new(Shared { routes, patience: self.patience, is_stopping: false.into() });
        let mut connections = Connections::new(shared.clone(), self.places);
        let mut closing = pin!(async {
            stop.await;
            shared.is_stopping.store(true, Relaxed);
            tokio::time::sleep(notice).await;
        });
        loop {
            tokio::select! {
                biased;
                () = &mut closing => break,
                Some(_) = connections.open.join_next() => {}
                (stream, _) = Listener::accept(&mut self.listener),
                    if connections.open.len() < connections.most => connections.admit(stream),
            }
        }
        // The kernel has already accepted these, and would reset them.
        while connections.open.len() < connections.most
            && let Some(Ok((stream, _))) = tokio::task::unconstrained(self.listener.accept()).now_or_never()
        {
            connections.admit(stream);
        }
        connections
    }
}

impl Connections {
    fn new(shared: Arc<Shared>, places: usize) -> Self {
        Self {
            shared,
            places: Arc::new(Semaphore::new(places)),
            most: places + SPARE,
            open: JoinSet::new(),
            leave: CancellationToken::new(),
            crowded_out: 0,
        }
    }

    fn admit(&mut self, stream: TcpStream) {
        if let Err(error) = socket::tune(&stream, self.shared.patience) {
            tracing::debug!(%error, "cannot set a connection's options");
        }
        let place = self.places.clone().try_acquire_owned().ok();
        if place.is_none() {
            self.make_room();
        }
        // With a token of its own, a connection shares no lock with the others.
        let (shared, places, leave) = (self.shared.clone(), self.places.clone(), self.leave.child_token());
        self.open.spawn(async move {
            let place = match place {
                None => timeout(PLACE_WITHIN, places.acquire_owned()).await.ok().and_then(Result::ok),
                place => place,
            };
            Client::new(shared, place).serve(stream, leave).await;
        });
    }

    fn make_room(&mut self) {
        std::mem::take(&mut self.leave).cancel();
        self.crowded_out += 1;
        if self.crowded_out.is_power_of_two() {
            tracing::warn!(times = self.crowded_out, "at the limit on connections; closing the idle ones");
        }
    }

    /// Ends once every request under way has had its whole reply.
    pub async fn finish(&mut self) {
        self.leave.cancel();
        while self.open.join_next().await.is_some() {}
    }

    /// Returns how many there were.
    pub async fn cut(mut self) -> usize {
        let open = self.open.len();
        self.open.shutdown().await;
        open
    }
}
