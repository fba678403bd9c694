//! The client's end of a stream.

use std::convert::Infallible;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use capstan_contract::Problem;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use crate::sse::{self, Sse};

const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
/// Events that are ready together go out in one write, up to about this size.
const BATCH_BYTES: usize = 16 << 10;

/// Why a stream goes no further.
pub enum Stop {
    ClientGone,
    /// What the upstream sent, as the object of a sentence.
    Garbled(&'static str),
    Failed(Problem),
}

impl From<serde_json::Error> for Stop {
    fn from(_: serde_json::Error) -> Self {
        Self::Garbled("an event that Capstan cannot read")
    }
}

impl Stop {
    /// For a call that was streamed as it came, and then refused: only an error can take it back.
    pub fn too_late(sentence: String) -> Self {
        Self::Failed(Problem::new(403, "CALL_REFUSED", sentence))
    }
}

pub struct Client {
    channel: mpsc::Sender<Bytes>,
    unsent: BytesMut,
    last_write: Instant,
    /// How long it may leave its stream unread.
    patience: Duration,
}

impl Client {
    pub fn new(patience: Duration) -> (Self, Body) {
        let (channel, mut written) = mpsc::channel(1);
        let chunks = futures::stream::poll_fn(move |context| {
            written.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>))
        });
        let client = Self { channel, unsent: BytesMut::new(), last_write: Instant::now(), patience };
        (client, Body::from_stream(chunks))
    }

    /// Goes out at the next wait.
    pub fn push(&mut self, event: Sse) {
        self.unsent.extend_from_slice(&sse::write(event));
    }

    pub async fn flush(&mut self) -> Result<(), Stop> {
        if !self.unsent.is_empty() {
            let sent = timeout(self.patience, self.channel.send(self.unsent.split().freeze())).await;
            sent.ok().and_then(Result::ok).ok_or(Stop::ClientGone)?;
            self.last_write = Instant::now();
        }
        Ok(())
    }

    /// Keeps the client supplied and its connection alive during `work`, which ends if the client leaves.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        if self.channel.is_closed() {
            return Err(Stop::ClientGone);
        }
        let mut work = pin!(work);
        if self.unsent.len() < BATCH_BYTES
            && let Poll::Ready(outcome) = futures::poll!(&mut work)
        {
            return Ok(outcome);
        }
        loop {
            self.flush().await?;
            tokio::select! {
                biased;
                outcome = &mut work => return Ok(outcome),
                () = self.channel.closed() => return Err(Stop::ClientGone),
                () = sleep_until(self.last_write + KEEP_ALIVE_EVERY) => {}
            }
            self.unsent.extend_from_slice(&sse::KEEP_ALIVE);
        }
    }
}
