//! Where notices go, and what became of each.

use capstan_rules::{NoticeEvent, word_enum};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

word_enum!(ChannelKind {
    /// Signed as Standard Webhooks prescribes.
    Webhook = "webhook",
    /// A Slack incoming webhook.
    Slack = "slack",
});

impl ChannelKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Webhook => "Webhook",
            Self::Slack => "Slack",
        }
    }
}

pub fn event_label(event: NoticeEvent) -> &'static str {
    match event {
        NoticeEvent::CallHeld => "Held calls",
        NoticeEvent::LimitNearing => "Limits at 80%",
        NoticeEvent::LimitReached => "Limits at 100%",
        NoticeEvent::ExceptionRequested => "Exception requests",
    }
}

pub fn events_in_words(events: &[NoticeEvent]) -> String {
    let labels: Vec<_> = events.iter().map(|event| event_label(*event)).collect();
    if labels.is_empty() { "No events".into() } else { labels.join(", ") }
}

/// A channel, without its URL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Channel {
    pub id: Uuid,
    pub name: String,
    pub kind: ChannelKind,
    pub events: Vec<NoticeEvent>,
    /// The URL's scheme, host and port. The rest may be a secret.
    pub origin: String,
    /// A webhook's signing secret, only in the reply to the save that made it.
    pub secret: Option<String>,
    /// Why the node that answered cannot send to it, and what to do about it.
    pub problem: Option<String>,
}

/// An absent field stays as it is. A new channel needs `name`, `kind` and `url`.
#[cfg(feature = "openapi")]
#[derive(utoipa::ToSchema)]
pub struct ChannelChange {
    pub name: Option<String>,
    /// It cannot be changed later.
    pub kind: Option<ChannelKind>,
    /// Never returned.
    pub url: Option<String>,
    /// All of them, for a new channel that names none. An empty list silences it.
    pub events: Option<Vec<NoticeEvent>>,
    /// Replaces a webhook's signing secret.
    pub new_secret: Option<bool>,
}

word_enum!(DeliveryStatus { Waiting = "waiting", Delivered = "delivered", Failed = "failed" });

/// One notice on its way to one channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Delivery {
    /// A webhook's `webhook-id`.
    pub id: Uuid,
    /// The channel's name.
    pub channel: String,
    pub at: DateTime<Utc>,
    /// The event, or `test`.
    pub event: String,
    pub text: String,
    pub status: DeliveryStatus,
    pub tries: i64,
    /// How the last try went and what comes next, in words.
    pub outcome: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct DeliveryQuery {
    /// A channel's id.
    pub channel: Option<Uuid>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Items a page: 100 by default, 500 at most.
    pub limit: Option<u32>,
}
