//! A way to Postgres that a test can cut or silence.

use sqlx::PgPool;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
pub enum Line {
    Up,
    Cut,
    Silent,
    /// Open connections go silent, and new ones work.
    Stuck,
}

pub async fn relayed(pool: &PgPool) -> (PgPool, watch::Sender<Line>) {
    let (options, listener) = (pool.connect_options(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (line, state) = watch::channel(Line::Up);
    let (postgres, port) =
        ((options.get_host().to_owned(), options.get_port()), listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut state, mut server) = (state.clone(), TcpStream::connect(&postgres).await.unwrap());
            let is_spared = *state.borrow() == Line::Stuck;
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = state.wait_for(|line| *line != Line::Up && !is_spared) => drop(server),
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
                }
                let _ = state.wait_for(|line| matches!(line, Line::Up | Line::Cut)).await;
            });
        }
    });
    (PgPool::connect_lazy_with((*options).clone().host("127.0.0.1").port(port)), line)
}
