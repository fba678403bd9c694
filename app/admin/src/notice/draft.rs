//! Reads a save. No message repeats what was sent, since the URL may be a secret.

use capstan_contract::ChannelKind;
use capstan_rules::NoticeEvent;
use capstan_rules::input::{self, Fields};
use reqwest::Url;
use serde_json::Value;
use uuid::Uuid;

use super::signature;
use super::stored::Stored;
use crate::{Result, SecretKey, form, outbound};

/// The channel as it is once `body` is applied to it, and its signing secret if that is new.
pub(super) fn apply(
    before: Option<&Stored>,
    body: &Value,
    key: &SecretKey,
) -> Result<(Stored, Option<String>)> {
    let (mut after, url, wants_secret) = input::read(body, |fields| {
        let mut name = before.map(|before| before.name.clone()).unwrap_or_default();
        form::merge_name(fields, &mut name);
        if name.is_empty() && body["name"].as_str().is_none_or(|name| name.trim().is_empty()) {
            fields.reject("name", "REQUIRED", "Give the channel a name.");
        }
        let (kind, url) = match before {
            None => (fields.required("kind"), fields.required_with("url", read_url)),
            Some(before) => (unchanged_kind(fields, before), fields.optional_with("url", read_url)),
        };
        let events = fields.optional::<Vec<NoticeEvent>>("events");
        let events = events.or(before.map(|before| before.events.clone()));
        let is_chosen = |event: &NoticeEvent| events.as_ref().is_none_or(|events| events.contains(event));
        let events = NoticeEvent::ALL.iter().copied().filter(is_chosen).collect();
        let new_secret = fields.optional("new_secret").unwrap_or(false);
        if new_secret && kind == Some(ChannelKind::Slack) {
            fields.reject("new_secret", "INVALID", "A Slack channel has no signing secret.");
        }
        for read_only in ["id", "origin", "problem"] {
            fields.raw(read_only);
        }
        if fields.raw("secret").is_some_and(|secret| !secret.is_null()) {
            fields.reject("secret", "INVALID", "Capstan makes the secret. Send new_secret to replace it.");
        }
        let after = match before {
            Some(before) => Stored { name, events, ..before.clone() },
            None => Stored {
                id: Uuid::now_v7(),
                name,
                kind: kind?,
                events,
                origin: String::new(),
                sealed_url: Vec::new(),
                sealed_secret: None,
            },
        };
        let wants_secret = after.kind == ChannelKind::Webhook && (new_secret || before.is_none());
        Some((after, url, wants_secret))
    })?;
    if let Some(url) = url {
        after.seal_url(key, &url)?;
    }
    let secret = wants_secret.then(signature::new_secret).transpose()?;
    if let Some(secret) = &secret {
        after.seal_secret(key, secret)?;
    }
    Ok((after, secret))
}

fn unchanged_kind(fields: &mut Fields, before: &Stored) -> Option<ChannelKind> {
    if fields.optional::<ChannelKind>("kind").is_some_and(|kind| kind != before.kind) {
        fields.reject("kind", "INVALID", "A channel keeps its kind. Add another, and delete this one.");
    }
    Some(before.kind)
}

fn read_url(value: &Value, at: input::At) -> Option<Url> {
    at.check(outbound::web_url(at.text(value)?))
}
