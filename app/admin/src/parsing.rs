//! A large body takes long to parse and many times its size in memory, so few are parsed at once, and
//! none on the threads that serve requests.

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::Result;
use crate::failure::unexpected;

/// The least that is not parsed on the spot.
pub const LARGE_BYTES: usize = 64 << 10;
/// Larger ones have a line of their own, so that they keep no ordinary request waiting.
const HUGE_BYTES: usize = 1 << 20;
static LARGE: Semaphore = Semaphore::const_new(2);
static HUGE: Semaphore = Semaphore::const_new(1);

/// Runs `parse`, which reads up to `bytes`.
pub async fn in_turn<T: Send + 'static>(
    bytes: usize,
    parse: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let turns = match bytes {
        ..LARGE_BYTES => return Ok(parse()),
        LARGE_BYTES..=HUGE_BYTES => &LARGE,
        _ => &HUGE,
    };
    let turn = turns.acquire().await.map_err(unexpected)?;
    // The turn goes with the work, which goes on if the client hangs up.
    let parsed = spawn_blocking(move || {
        let _turn = turn;
        parse()
    });
    parsed.await.map_err(unexpected)
}
