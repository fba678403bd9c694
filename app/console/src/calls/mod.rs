//! The server functions. Each is a public endpoint, and a few lines over `Admin`, which checks permission.
//! A new one needs a row in `end2end/tests/access.spec.ts`.

pub mod account;
#[cfg(feature = "ssr")]
mod acting;
pub mod agents;
pub mod approvals;
pub mod audit;
pub mod exceptions;
pub mod limits;
pub mod notices;
pub mod organization;
pub mod prices;
#[cfg(feature = "ssr")]
mod reporting;
pub mod reports;
pub mod search;
pub mod sso;
pub mod tenants;
pub mod upstreams;

use capstan_contract::Problem;
use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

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

/// The browser sends the file straight to the API, so its megabytes never pass through the wasm.
pub async fn upload<T: DeserializeOwned>(url: &str, file: &JsValue, if_match: Option<i64>) -> Reply<T> {
    let (succeeded, text) = crate::browser::upload(url, file, if_match).await.ok_or_else(unreachable)?;
    match succeeded {
        true => Ok(serde_json::from_str(&text).map_err(|_| unreachable())?),
        false => Err(serde_json::from_str::<Problem>(&text).unwrap_or_else(|_| unreachable()).into()),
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
