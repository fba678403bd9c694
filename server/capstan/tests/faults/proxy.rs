//! One node's way to Postgres. It reads the node's side of the protocol, to strike at chosen moments.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

/// The two guards of the ledger, each with a text of the same length that guards nothing.
const LOCKING: [(&str, &str); 2] =
    [("FROM ledger FOR UPDATE", "FROM ledger           "), ("WHERE turn = $1", "WHERE turn >=$1")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Postgres never gets the commit.
    BeforeCommit,
    /// Postgres commits, and the node never hears.
    AfterCommit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Up,
    /// Connections are closed.
    Severed,
    /// Connections stay open, and carry nothing.
    Silent,
}

/// What the proxies of a cluster share.
#[derive(Default)]
pub struct Tampering {
    /// For the next commit that changes the ledger, on whichever node. Taken when it lands.
    pub cut: Mutex<Option<Cut>>,
    pub removes_locking: bool,
    /// Which of the guards have been met and removed.
    pub removed: Mutex<HashSet<&'static str>>,
}

pub struct Proxy {
    pub port: u16,
    pub line: watch::Sender<Line>,
    /// The node has just asked for the ledger's lock.
    pub locking: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn start(postgres: PathBuf, tampering: Arc<Tampering>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (line, state)) = (listener.local_addr().unwrap().port(), watch::channel(Line::Up));
        let locking = Arc::new(Notify::new());
        let fresh = Session { tampering, locking: locking.clone(), ..Session::default() };
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut node, _)) = listener.accept().await {
                let (mut state, session, postgres) = (state.clone(), fresh.clone(), postgres.clone());
                connections.spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|line| *line != Line::Up) => {}
                        _ = session.relay(&mut node, postgres) => return,
                    }
                    let _ = state.wait_for(|line| *line != Line::Silent).await;
                });
            }
        });
        Self { port, line, locking, _task: AbortOnDropHandle::new(task) }
    }
}

#[derive(Clone, Default)]
struct Session {
    tampering: Arc<Tampering>,
    locking: Arc<Notify>,
    /// The prepared statements that lock or change the ledger.
    on_ledger: HashSet<Vec<u8>>,
    in_transaction: bool,
    holds_ledger: bool,
}

impl Session {
    async fn relay(mut self, node: &mut TcpStream, postgres: PathBuf) -> io::Result<()> {
        node.set_nodelay(true)?;
        let mut postgres = UnixStream::connect(postgres).await?;
        let (mut asked, mut answered) = (Vec::with_capacity(8192), Vec::with_capacity(8192));
        // The first message has no byte for its type.
        let (mut type_length, mut is_doomed) = (0, false);
        loop {
            tokio::select! {
                read = node.read_buf(&mut asked) => {
                    if read? == 0 {
                        return Ok(());
                    }
                    let mut whole = 0;
                    while let Some(length) = message_length(&asked[whole..], type_length) {
                        let is_commit = type_length == 1 && self.is_commit(&mut asked[whole..whole + length]);
                        match is_commit.then(|| self.tampering.cut.lock().unwrap().take()).flatten() {
                            Some(Cut::BeforeCommit) => return Ok(()),
                            Some(Cut::AfterCommit) => is_doomed = true,
                            None => {}
                        }
                        (whole, type_length) = (whole + length, 1);
                    }
                    postgres.write_all(&asked[..whole]).await?;
                    asked.drain(..whole);
                }
                read = postgres.read_buf(&mut answered) => {
                    if read? == 0 || is_doomed {
                        return Ok(());
                    }
                    node.write_all(&answered).await?;
                    answered.clear();
                }
            }
        }
    }

    /// Whether this ends a transaction that holds the ledger, or changes the ledger outside one.
    fn is_commit(&mut self, message: &mut [u8]) -> bool {
        let (kind, body) = (message[0], &mut message[5..]);
        let text = |place| body.split(|byte| *byte == 0).nth(place).unwrap_or_default();
        match kind {
            b'Q' if body.starts_with(b"BEGIN") => self.in_transaction = true,
            b'Q' if body.starts_with(b"COMMIT") || body.starts_with(b"ROLLBACK") => {
                self.in_transaction = false;
                return std::mem::take(&mut self.holds_ledger) && body.starts_with(b"COMMIT");
            }
            // Parse: the statement's name, then its text.
            b'P' => {
                if ["ledger", "UPDATE"].iter().all(|word| find(text(1), word).is_some()) {
                    self.on_ledger.insert(text(0).to_vec());
                }
                if self.tampering.removes_locking {
                    self.remove_locking(body);
                }
            }
            // Bind: the portal's name, then the statement's.
            b'B' if self.on_ledger.contains(text(1)) => {
                if self.in_transaction && !std::mem::replace(&mut self.holds_ledger, true) {
                    self.locking.notify_waiters();
                }
                return !self.in_transaction;
            }
            _ => {}
        }
        false
    }

    fn remove_locking(&self, sql: &mut [u8]) {
        for (guard, harmless) in LOCKING {
            if let Some(start) = find(sql, guard) {
                sql[start..start + guard.len()].copy_from_slice(harmless.as_bytes());
                self.tampering.removed.lock().unwrap().insert(guard);
            }
        }
    }
}

/// Of the first message, if all of it has come.
fn message_length(bytes: &[u8], type_length: usize) -> Option<usize> {
    let length = u32::from_be_bytes(*bytes.get(type_length..)?.first_chunk()?) as usize + type_length;
    (length <= bytes.len()).then_some(length)
}

fn find(text: &[u8], part: &str) -> Option<usize> {
    text.windows(part.len()).position(|window| window == part.as_bytes())
}
