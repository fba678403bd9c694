//! What crosses the wire between the server and its clients, the console among them.

mod agent;
mod approval;
mod audit;
mod authorize;
mod budget;
mod exception;
mod first_run;
mod gate;
mod holdings;
mod key;
mod limits;
mod live;
mod notice;
mod page;
mod person;
mod plan;
mod price;
mod problem;
mod quota_status;
mod replay;
mod report;
mod retention;
mod search;
mod settings;
mod sso;
mod tenant;
mod upstream;

pub use self::{
    agent::*, approval::*, audit::*, authorize::*, budget::*, exception::*, first_run::*, gate::*,
    holdings::*, key::*, limits::*, live::*, notice::*, page::*, person::*, plan::*, price::*, problem::*,
    quota_status::*, replay::*, report::*, retention::*, search::*, settings::*, sso::*, tenant::*,
    upstream::*,
};
