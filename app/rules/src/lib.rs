//! Capstan's rules as pure functions: what a limit is, whether a save is allowed, and what a request
//! gets. Nothing here reads a clock or does I/O, so the browser and the server run the same code.

mod approval;
mod arguments;
mod call_cap;
mod call_record;
mod conversation;
mod counter;
mod credit;
pub mod decide;
mod decision;
mod held_call;
pub mod input;
pub mod ledger;
mod limits;
pub mod lower_only;
pub mod memory;
pub mod meter;
mod names;
mod policy;
mod rate;
mod replay;
mod request;
pub mod tally;
mod target;
pub mod typed;
pub mod window;
pub mod words;

pub use approval::{Answer, Approval, ApprovalStatus, Approver, Decider, HoldReason, Unanswerable};
pub use arguments::Arguments;
pub use call_cap::{Action, Approvers, CallCap, CapWindow};
pub use call_record::{CallFacts, CallRecord, Called};
pub use decision::{ApprovalLink, Code, Decision, Verdict};
pub use input::FieldError;
pub use limits::{AgentLimits, MAX_LIMITS_PER_LIST, OrgLimits};
pub use meter::{LimitKind, Meter, Source};
pub use names::{AgentId, CallId, Email, LimitId, ModelName, Note, SessionId, TenantId};
pub use policy::{Agent, Caller, CountedSince, Policy};
pub use request::{Ask, MAX_WAIT_SECONDS, ModelRequest, Request, Stage, ToolCall};
pub use target::{Target, Tool};

pub type Time = chrono::DateTime<chrono::Utc>;
