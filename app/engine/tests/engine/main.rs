//! The engine on a real Postgres, with a fake clock.
#![allow(clippy::unwrap_used)]

mod against_memory;
mod backlog;
mod cluster;
mod exactness;
mod floods;
mod gates;
mod held_calls;
mod outage;
mod records;
mod relay;
mod replay;
mod retention;
mod rezoning;
mod spending;
