//! What crosses the wire between the server and its clients, the console among them.

mod agent;
mod approval;
mod audit;
mod authorize;
mod key;
mod limits;
mod live;
mod page;
mod person;
mod problem;
mod settings;

pub use self::{
    agent::*, approval::*, audit::*, authorize::*, key::*, limits::*, live::*, page::*, person::*,
    problem::*, settings::*,
};
