//! The server that a command talks to, and its refusals in a terminal's terms.

use std::path::Path;
use std::time::Duration;

use capstan_contract::{Plan, Problem, by_line};
use capstan_rules::words::counted;
use clap::Args;
use reqwest::header::{CONTENT_TYPE, IF_MATCH};
use reqwest::{Method, RequestBuilder};

use super::{Exit, Failure, read};
use crate::public_url::PublicUrl;

const PATIENCE: Duration = Duration::from_secs(120);
const YAML: &str = "application/yaml";

#[derive(Args)]
pub struct Remote {
    /// The server's address
    #[arg(long, env = "CAPSTAN_URL", value_name = "URL")]
    url: Option<PublicUrl>,

    /// A personal API token for it. Prefer the variable: other users can see flags
    #[arg(long, env = "CAPSTAN_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Remote {
    pub(super) async fn export(&self) -> Result<String, Failure> {
        self.send(self.request(Method::GET, "")?, YAML, "").await
    }

    pub(super) async fn submit(&self, verb: &str, file: &Path, plan: Option<i64>) -> Result<Plan, Failure> {
        let mut request = self.request(Method::POST, &format!("/{verb}"))?.header(CONTENT_TYPE, YAML);
        if let Some(id) = plan {
            request = request.header(IF_MATCH, format!("\"{id}\""));
        }
        let (name, bytes) = read(file)?;
        let reply = self.send(request.body(bytes), "application/json", &name).await?;
        serde_json::from_str(&reply).map_err(|_| self.not_capstan("200 OK"))
    }

    fn address(&self) -> &str {
        self.url.as_ref().map_or("", PublicUrl::as_str)
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let missing = |what: &str| Err(Failure(Exit::Usage, format!("set {what}")));
        match self.token.as_deref().unwrap_or_default().trim() {
            _ if self.url.is_none() => {
                missing("CAPSTAN_URL to the server's address, such as https://capstan.example.com")
            }
            token if token.is_empty() || !token.chars().all(|c| c.is_ascii_graphic()) => {
                missing("CAPSTAN_TOKEN to a personal API token, from Settings or `capstan token create`")
            }
            token => {
                let url = format!("{}/api/limits-file{path}", self.address());
                Ok(capstan_admin::outbound_client().request(method, url).bearer_auth(token).timeout(PATIENCE))
            }
        }
    }

    /// The body of a reply that succeeded with the `expected` type. A proxy's sign-in page does not.
    async fn send(&self, request: RequestBuilder, expected: &str, file: &str) -> Result<String, Failure> {
        let reply = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = reply.status();
        let kind = reply.headers().get(CONTENT_TYPE);
        let is_expected = kind.is_some_and(|kind| kind.as_bytes().starts_with(expected.as_bytes()));
        let body = reply.text().await.map_err(|error| self.unreachable(&error))?;
        if status.is_success() && is_expected {
            return Ok(body);
        }
        let problem = serde_json::from_str(&body).map_err(|_| self.not_capstan(&status.to_string()))?;
        Err(refusal(problem, file))
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let cause = anyhow::Chain::new(error).last().map(ToString::to_string).unwrap_or_default();
        let message = match error.is_connect() {
            true => format!("cannot reach {}: {cause}", self.address()),
            false => {
                format!("no reply from {}: {cause}. `capstan plan` shows how things stand", self.address())
            }
        };
        Failure(Exit::Unreachable, message)
    }

    fn not_capstan(&self, status: &str) -> Failure {
        let message =
            format!("{} answered {status}, but not as Capstan does. Check CAPSTAN_URL", self.address());
        Failure(Exit::Unreachable, message)
    }
}

fn refusal(Problem { status, detail, errors, .. }: Problem, file: &str) -> Failure {
    match status {
        401 | 403 => Failure(Exit::NotAllowed, format!("CAPSTAN_TOKEN was refused. {detail}")),
        500.. => Failure(Exit::Unreachable, detail),
        _ if errors.is_empty() => Failure(Exit::Refused, detail),
        _ => {
            let heading =
                format!("{file} has {}, so nothing was changed", counted(errors.len() as i64, "mistake"));
            let lines = errors.iter().map(|error| format!("\n{file}:{}", by_line(error)));
            Failure(Exit::Refused, std::iter::once(heading).chain(lines).collect())
        }
    }
}
