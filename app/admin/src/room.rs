//! The memory that request bodies may hold on one node, from before they are read until they are done with.

use std::time::Duration;

use bytes::Bytes;
use capstan_contract::Problem;
use capstan_engine::{Holder, Places, Seat};

use crate::{Actor, Admin, Result};

const IN_ALL: usize = 96 << 20;
const SHARE: usize = 48 << 20;
/// No more than its connection's own buffers, so it is not counted, and never refused.
const SMALL_BYTES: usize = 16 << 10;
const READ_WITHIN: Duration = Duration::from_secs(60);

pub(crate) fn for_bodies() -> Places {
    Places::new(IN_ALL, SHARE)
}

/// What one request holds. Dropping it gives that back.
pub struct Room {
    admin: Admin,
    holder: Holder,
    seat: Option<Seat>,
}

impl Admin {
    /// None yet, of `holder`'s share.
    pub fn room(&self, holder: Holder) -> Room {
        Room { admin: self.clone(), holder, seat: None }
    }
}

impl Actor {
    pub fn holder(&self) -> Holder {
        self.email().cloned().map_or(Holder::Others, Holder::Person)
    }
}

impl Room {
    /// Ends when a sender has had long enough to fill it. One that stalls must not keep it.
    pub fn run_out(&self) -> impl Future<Output = Problem> + use<> {
        let admin = self.admin.clone();
        async move {
            admin.engine().sleep(READ_WITHIN).await;
            let detail = format!("A body must arrive within {} seconds.", READ_WITHIN.as_secs());
            Problem::new(408, "BODY_TOO_SLOW", detail)
        }
    }

    /// Makes it at least this large, or sheds the request.
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        let fits = match &mut self.seat {
            Some(seat) => seat.widen(bytes),
            None if bytes <= SMALL_BYTES => true,
            None => {
                self.seat = self.admin.0.bodies.take(self.holder.clone(), bytes);
                self.seat.is_some()
            }
        };
        fits.then_some(()).ok_or_else(|| {
            let (share, in_all) = (SHARE >> 20, IN_ALL >> 20);
            let detail = format!(
                "Too many large requests are under way: a node holds {share} MiB for one sender, and \
                 {in_all} MiB in all. Try again shortly."
            );
            Problem::new(503, "OVERLOADED", detail).retry_in(1)
        })
    }

    /// The same bytes, which keep this room until their last copy is dropped.
    pub fn kept_by(self, bytes: Bytes) -> Bytes {
        match self.seat {
            Some(_seat) => Bytes::from_owner(Seated { bytes, _seat }),
            None => bytes,
        }
    }
}

struct Seated {
    bytes: Bytes,
    _seat: Seat,
}

impl AsRef<[u8]> for Seated {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
