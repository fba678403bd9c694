//! What crosses the wire between the server and its clients, the console among them.

mod agent;
mod approval;
mod audit;
mod authorize;
mod budget;
mod gate;
mod key;
mod limits;
mod live;
mod page;
mod person;
mod price;
mod problem;
mod quota_status;
mod settings;
mod tenant;

pub use self::{
    agent::*, approval::*, audit::*, authorize::*, budget::*, gate::*, key::*, limits::*, live::*, page::*,
    person::*, price::*, problem::*, quota_status::*, settings::*, tenant::*,
};
