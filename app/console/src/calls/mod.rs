//! The server functions. Each is a public endpoint, and a few lines over `Admin`, which checks permission.
//! A new one needs a row in `end2end/tests/access.spec.ts`.

pub mod account;
#[cfg(feature = "ssr")]
mod acting;
pub mod agents;
pub mod approvals;
pub mod audit;
pub mod limits;
pub mod organization;
pub mod prices;
#[cfg(feature = "ssr")]
mod reporting;
pub mod reports;
pub mod search;
pub mod tenants;
pub mod upstreams;

use capstan_contract::Problem;
use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use serde::{Deserialize, Serialize};

pub type Reply<T> = Result<T, Failure>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure(pub Box<Problem>);

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        let problem = match error {
            ServerFnErrorErr::Request(_) => unreachable(),
            other => Problem::new(400, "UNREADABLE", format!("Reload the page and try again ({other}).")),
        };
        Self::from(problem)
    }
}

fn unreachable() -> Problem {
    Problem::new(503, "UNREACHABLE", "Capstan cannot be reached. Check your connection and try again.")
}

impl From<Problem> for Failure {
    /// On the server this also gives the response the problem's status, where Leptos would answer 500.
    fn from(problem: Problem) -> Self {
        #[cfg(feature = "ssr")]
        crate::server::set_status(&problem);
        Self(Box::new(problem))
    }
}
