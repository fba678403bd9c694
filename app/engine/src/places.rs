//! Bounded room, shared out so that one agent's flood, or several, leaves some for the others.

use std::sync::Arc;

use capstan_rules::{AgentId, Email};
use foldhash::HashMap;
use parking_lot::Mutex;

pub(crate) const BYTES_PER_PLACE: usize = 8 * 1024;
const MAX_PLACES: usize = 16_384;
const MAX_PLACES_PER_AGENT: usize = 2048;

/// Whose share is used.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Holder {
    Agent(AgentId),
    Person(Email),
    /// Everyone who is not known, or a program that embeds the engine.
    Others,
}

/// Whose request it is, and how much memory it holds.
#[derive(Clone)]
pub(crate) struct Claim {
    pub holder: Holder,
    pub places: usize,
}

impl Claim {
    pub fn new(agent: Option<&AgentId>, bytes: usize) -> Self {
        Self {
            holder: agent.cloned().map_or(Holder::Others, Holder::Agent),
            places: 1 + bytes / BYTES_PER_PLACE,
        }
    }
}

#[derive(Clone)]
pub struct Places(Arc<Mutex<Taken>>);

struct Taken {
    capacity: usize,
    share: usize,
    seats: usize,
    in_all: usize,
    by_holder: HashMap<Holder, usize>,
}

/// Gives its places back when dropped.
pub struct Seat {
    places: Places,
    pub(crate) claim: Claim,
}

/// Room for requests that wait.
impl Default for Places {
    fn default() -> Self {
        Self::new(MAX_PLACES, MAX_PLACES_PER_AGENT)
    }
}

impl Places {
    /// A holder gets no more than its `share`, unless in one seat. The last quarter of `capacity` is for those
    /// that hold a sixteenth of a share or less.
    pub fn new(capacity: usize, share: usize) -> Self {
        Self(Arc::new(Mutex::new(Taken {
            capacity,
            share,
            seats: 0,
            in_all: 0,
            by_holder: HashMap::default(),
        })))
    }

    pub fn take(&self, holder: Holder, places: usize) -> Option<Seat> {
        let (mut taken, mut claim) = (self.0.lock(), Claim { holder, places: 0 });
        if !taken.add(&mut claim, places) {
            return None;
        }
        taken.seats += 1;
        Some(Seat { places: self.clone(), claim })
    }

    pub(crate) fn seats(&self) -> usize {
        self.0.lock().seats
    }
}

impl Taken {
    fn add(&mut self, claim: &mut Claim, more: usize) -> bool {
        let of_holder = self.by_holder.entry(claim.holder.clone()).or_default();
        let is_light = of_holder.saturating_add(more) <= self.share / 16;
        let open = if is_light { self.capacity } else { self.capacity / 4 * 3 };
        let is_within_share = *of_holder == claim.places || of_holder.saturating_add(more) <= self.share;
        let fits = is_within_share && self.in_all.saturating_add(more) <= open;
        if fits {
            *of_holder += more;
            self.in_all += more;
            claim.places += more;
        }
        fits
    }
}

impl Seat {
    /// Makes it at least this many places, if there is room.
    pub fn widen(&mut self, places: usize) -> bool {
        let more = places.saturating_sub(self.claim.places);
        more == 0 || self.places.0.lock().add(&mut self.claim, more)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = self.places.0.lock();
        taken.seats -= 1;
        taken.in_all -= self.claim.places;
        if let Some(of_holder) = taken.by_holder.get_mut(&self.claim.holder) {
            *of_holder -= self.claim.places;
        }
    }
}
