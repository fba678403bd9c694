//! Bounded room for requests that wait, shared out so that one agent's flood leaves some for the others.

use std::sync::Arc;

use capstan_rules::AgentId;
use foldhash::HashMap;
use parking_lot::Mutex;

pub(crate) const BYTES_PER_PLACE: usize = 8 * 1024;
const MAX_PLACES: usize = 16_384;
const MAX_PLACES_PER_AGENT: usize = 2048;

/// Whose request it is, and how much memory it holds.
#[derive(Clone)]
pub(crate) struct Claim {
    /// A program that embeds the engine has a share too.
    agent: Option<AgentId>,
    pub places: usize,
}

impl Claim {
    pub fn new(agent: Option<&AgentId>, bytes: usize) -> Self {
        Self { agent: agent.cloned(), places: 1 + bytes / BYTES_PER_PLACE }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Places(Arc<Mutex<Taken>>);

#[derive(Default)]
struct Taken {
    seats: usize,
    in_all: usize,
    by_agent: HashMap<Option<AgentId>, usize>,
}

/// Gives its places back when dropped.
pub(crate) struct Seat {
    places: Places,
    pub claim: Claim,
}

impl Places {
    pub fn take(&self, claim: Claim) -> Option<Seat> {
        let Taken { seats, in_all, by_agent } = &mut *self.0.lock();
        let of_agent = by_agent.entry(claim.agent.clone()).or_default();
        if *of_agent >= MAX_PLACES_PER_AGENT || *in_all >= MAX_PLACES {
            return None;
        }
        *of_agent += claim.places;
        *in_all += claim.places;
        *seats += 1;
        Some(Seat { places: self.clone(), claim })
    }

    pub fn seats(&self) -> usize {
        self.0.lock().seats
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = self.places.0.lock();
        taken.seats -= 1;
        taken.in_all -= self.claim.places;
        if let Some(of_agent) = taken.by_agent.get_mut(&self.claim.agent) {
            *of_agent -= self.claim.places;
        }
    }
}
