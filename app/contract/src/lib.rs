//! What crosses the wire between the server and its clients, the console among them.

mod agent;
mod approval;
mod audit;
mod authorize;
mod budget;
mod first_run;
mod gate;
mod holdings;
mod key;
mod limits;
mod live;
mod page;
mod person;
mod price;
mod problem;
mod quota_status;
mod report;
mod search;
mod settings;
mod tenant;
mod upstream;

pub use self::{
    agent::*, approval::*, audit::*, authorize::*, budget::*, first_run::*, gate::*, holdings::*, key::*,
    limits::*, live::*, page::*, person::*, price::*, problem::*, quota_status::*, report::*, search::*,
    settings::*, tenant::*, upstream::*,
};
