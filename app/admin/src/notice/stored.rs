//! A channel as the database holds it.

use capstan_contract::{Channel, ChannelKind, Problem};
use capstan_rules::NoticeEvent;
use serde_json::{Value, json};
use sqlx::PgExecutor;
use uuid::Uuid;

use crate::failure::unexpected;
use crate::{Result, SecretKey};

pub(super) const UNREADABLE: &str = "This Capstan node cannot decrypt the channel's settings. Give every node \
    the secret key that they were saved under (CAPSTAN_SECRET_KEY), or enter the URL again and, for a webhook, \
    make a new signing secret.";

#[derive(Clone, PartialEq)]
pub(super) struct Stored {
    pub id: Uuid,
    pub name: String,
    pub kind: ChannelKind,
    pub events: Vec<NoticeEvent>,
    pub origin: String,
    pub sealed_url: Vec<u8>,
    pub sealed_secret: Option<Vec<u8>>,
}

/// What it takes to send to a channel.
pub(super) enum Destination {
    Webhook { url: String, secret: String },
    Slack { url: String },
}

impl Stored {
    /// Oldest first.
    pub async fn all(db: impl PgExecutor<'_>) -> Result<Vec<Self>> {
        let rows = sqlx::query!(
            "SELECT id, name, kind, events, origin, sealed_url, sealed_secret FROM notice_channels ORDER BY id"
        );
        let rows = rows.fetch_all(db).await?.into_iter().map(|row| {
            Ok(Self {
                id: row.id,
                name: row.name,
                kind: ChannelKind::parse(&row.kind)
                    .ok_or_else(|| unexpected("a channel's kind is unknown"))?,
                events: row.events.iter().filter_map(|event| NoticeEvent::parse(event)).collect(),
                origin: row.origin,
                sealed_url: row.sealed_url,
                sealed_secret: row.sealed_secret,
            })
        });
        rows.collect()
    }

    pub async fn find(db: impl PgExecutor<'_>, id: &str) -> Result<Self> {
        let id = id.parse().ok();
        let found = Self::all(db).await?.into_iter().find(|stored| Some(stored.id) == id);
        found.ok_or_else(|| Problem::not_found("channel"))
    }

    pub async fn save(&self, db: impl PgExecutor<'_>) -> Result<()> {
        let save = sqlx::query!(
            "INSERT INTO notice_channels (id, name, kind, events, origin, sealed_url, sealed_secret)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (id) DO UPDATE SET name = $2, events = $4, origin = $5, sealed_url = $6, sealed_secret = $7",
            self.id,
            self.name,
            self.kind.as_str(),
            self.events.iter().map(|event| event.as_str()).collect::<Vec<_>>() as _,
            self.origin,
            self.sealed_url,
            self.sealed_secret,
        );
        Ok(save.execute(db).await.map(drop)?)
    }

    pub fn seal_url(&mut self, key: &SecretKey, url: &reqwest::Url) -> Result<()> {
        self.origin = url.origin().ascii_serialization();
        self.sealed_url = key.seal(&["channel URL", &self.id.to_string()], url.as_str())?;
        Ok(())
    }

    pub fn seal_secret(&mut self, key: &SecretKey, secret: &str) -> Result<()> {
        self.sealed_secret = Some(key.seal(&["channel secret", &self.id.to_string()], secret)?);
        Ok(())
    }

    /// `None` if it was sealed under another key.
    pub fn open(&self, key: &SecretKey) -> Option<Destination> {
        let id = self.id.to_string();
        let url = key.open(&["channel URL", &id], &self.sealed_url)?;
        Some(match self.kind {
            ChannelKind::Slack => Destination::Slack { url },
            ChannelKind::Webhook => Destination::Webhook {
                url,
                secret: key.open(&["channel secret", &id], self.sealed_secret.as_ref()?)?,
            },
        })
    }

    pub fn view(self, key: &SecretKey) -> Channel {
        let problem = self.open(key).is_none().then(|| UNREADABLE.to_owned());
        let Self { id, name, kind, events, origin, .. } = self;
        Channel { id, name, kind, events, origin, secret: None, problem }
    }

    pub fn audited(&self) -> Value {
        json!({ "name": self.name, "kind": self.kind, "events": self.events, "origin": self.origin })
    }
}
