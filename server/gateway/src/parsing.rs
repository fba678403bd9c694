//! A large body takes long to parse and many times its size in memory, so few are parsed at once, and
//! none on the threads that serve requests.

use capstan_contract::Problem;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

const LARGE_BYTES: usize = 64 << 10;
static TURNS: Semaphore = Semaphore::const_new(2);

/// Runs `parse`, which reads a body of `bytes` and keeps only what it needs of it.
pub(crate) async fn in_turn<T: Send + 'static>(
    bytes: usize,
    parse: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    if bytes <= LARGE_BYTES {
        return Ok(parse());
    }
    let turn = TURNS.acquire().await.map_err(|_| Problem::internal())?;
    // The turn goes with the work, which goes on if the client hangs up.
    let parsed = spawn_blocking(move || {
        let _turn = turn;
        parse()
    });
    parsed.await.map_err(|_| Problem::internal())
}
