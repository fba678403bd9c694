//! The server's socket.

use std::io;
use std::net::SocketAddr;

use anyhow::{Context, Result};
use axum::serve::{Listener, ListenerExt};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpSocket;

/// Room for a fleet of agents that all connect at once.
const BACKLOG: u32 = 4096;
const OPEN_FILES: u64 = 65_536;

pub fn bind(address: SocketAddr) -> Result<impl Listener<Addr = SocketAddr>> {
    allow_many_connections();
    let listen = || -> io::Result<_> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    let listener = listen()
        .with_context(|| format!("cannot listen on {address}; choose another address with --listen"))?;
    Ok(listener.tap_io(|connection| {
        if let Err(error) = connection.set_nodelay(true) {
            tracing::debug!(%error, "cannot set TCP_NODELAY");
        }
    }))
}

/// Every waiting call holds a connection, and the usual soft limit is 1,024 files or fewer.
fn allow_many_connections() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES);
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
