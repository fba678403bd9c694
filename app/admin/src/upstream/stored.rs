//! An upstream as the database holds it, and as the gateway uses it.

use capstan_contract::{Problem, UpstreamKind, UpstreamView};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde_json::{Value, json};
use sqlx::PgExecutor;

use crate::failure::unexpected;
use crate::{Result, SecretKey};

type Header = (HeaderName, HeaderValue);

/// An upstream that is ready to be called.
#[derive(Clone)]
pub struct Upstream {
    pub name: String,
    pub kind: UpstreamKind,
    /// For a model provider, what comes before `/v1`.
    pub url: Url,
    credential: Result<Option<Header>>,
}

impl Upstream {
    /// The header that carries its key, if it has one. Fails if this node cannot decrypt the key.
    pub fn credential(&self) -> Result<Option<Header>> {
        self.credential.clone()
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Stored {
    pub name: String,
    pub kind: UpstreamKind,
    pub url: String,
    pub sealed_key: Option<Vec<u8>>,
}

impl Stored {
    /// By name.
    pub async fn all(db: impl PgExecutor<'_>) -> Result<Vec<Self>> {
        let rows = sqlx::query!("SELECT name, kind, url, sealed_key FROM upstreams ORDER BY name");
        let rows = rows.fetch_all(db).await?.into_iter().map(|row| {
            let kind =
                UpstreamKind::parse(&row.kind).ok_or_else(|| unexpected("an upstream's kind is unknown"))?;
            Ok(Self { name: row.name, kind, url: row.url, sealed_key: row.sealed_key })
        });
        rows.collect()
    }

    pub async fn named(db: impl PgExecutor<'_>, name: &str) -> Result<Self> {
        let found = Self::all(db).await?.into_iter().find(|stored| stored.name == name);
        found.ok_or_else(|| Problem::not_found("upstream"))
    }

    pub fn seal(&mut self, secret_key: &SecretKey, api_key: Option<&str>) -> Result<()> {
        self.sealed_key = api_key.map(|api_key| secret_key.seal(&self.context(), api_key)).transpose()?;
        Ok(())
    }

    pub fn open(&self, secret_key: &SecretKey) -> Result<Upstream> {
        let (url, credential) = (self.url.parse().map_err(unexpected)?, self.credential(secret_key));
        Ok(Upstream { name: self.name.clone(), kind: self.kind, url, credential })
    }

    pub fn view(self, secret_key: &SecretKey) -> UpstreamView {
        UpstreamView {
            api_key_problem: self.credential(secret_key).err().map(|problem| problem.detail),
            has_api_key: self.sealed_key.is_some(),
            name: self.name,
            kind: self.kind,
            url: self.url,
        }
    }

    pub fn audited(&self) -> Value {
        let api_key = if self.sealed_key.is_some() { "set" } else { "none" };
        json!({ "kind": self.kind, "url": self.url, "api_key": api_key })
    }

    fn context(&self) -> [&str; 4] {
        ["upstream", &self.name, self.kind.as_str(), &self.url]
    }

    fn credential(&self, secret_key: &SecretKey) -> Result<Option<Header>> {
        let Some(sealed) = &self.sealed_key else { return Ok(None) };
        let api_key = secret_key.open(&self.context(), sealed).ok_or_else(|| self.unreadable())?;
        let (name, value) = match self.kind {
            UpstreamKind::Anthropic => (HeaderName::from_static("x-api-key"), api_key),
            UpstreamKind::OpenAi | UpstreamKind::Mcp => (AUTHORIZATION, format!("Bearer {api_key}")),
        };
        let mut value = HeaderValue::try_from(value).map_err(unexpected)?;
        value.set_sensitive(true);
        Ok(Some((name, value)))
    }

    fn unreadable(&self) -> Problem {
        let detail = format!(
            "This Capstan node cannot decrypt the API key of the upstream {}. Give every node the secret key \
             that it was saved under (CAPSTAN_SECRET_KEY), or enter the API key again in Settings.",
            self.name
        );
        Problem::new(500, "UPSTREAM_KEY_UNREADABLE", detail)
    }
}
