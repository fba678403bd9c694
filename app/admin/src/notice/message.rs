//! A notice as each kind of channel takes it.

use capstan_rules::{NoticeEvent, Time};
use serde_json::{Value, json};
use uuid::Uuid;

/// Slack refuses a longer text.
const MAX_SLACK_CHARS: usize = 3000;

pub(super) struct Message {
    pub id: Uuid,
    pub at: Time,
    pub event: String,
    pub text: String,
    pub path: String,
    pub details: Value,
}

impl Message {
    pub fn for_webhook(&self, public_url: &str) -> Value {
        let mut data = self.details.as_object().cloned().unwrap_or_default();
        data.insert("text".into(), json!(self.text));
        data.insert("url".into(), json!(format!("{public_url}{}", self.path)));
        json!({ "type": self.event, "timestamp": self.at, "data": data })
    }

    /// Names appear only in a `plain_text` block, where Slack finds no mention, link or formatting.
    pub fn for_slack(&self, public_url: &str) -> Value {
        let headline = match NoticeEvent::parse(&self.event) {
            Some(NoticeEvent::CallHeld) => "A call is waiting for a person",
            Some(NoticeEvent::LimitNearing) => "A limit is nearly used up",
            Some(NoticeEvent::LimitReached) => "A limit was reached",
            Some(NoticeEvent::ExceptionRequested) => "An exception is requested",
            None => "A test",
        };
        let link = format!("<{}|Open in Capstan>", escaped(&format!("{public_url}{}", self.path)));
        json!({
            "text": format!("Capstan: {headline}"),
            "unfurl_links": false,
            "blocks": [
                { "type": "section", "text": { "type": "plain_text", "text": escaped(&self.text), "emoji": false } },
                { "type": "context", "elements": [{ "type": "mrkdwn", "text": link, "verbatim": true }] },
            ],
        })
    }
}

/// Cut between entities, never inside one.
fn escaped(text: &str) -> String {
    let pieces = text.chars().map(|c| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        c => c.to_string(),
    });
    let fitting = pieces.scan(MAX_SLACK_CHARS, |room, piece| {
        *room = room.checked_sub(piece.encode_utf16().count())?;
        Some(piece)
    });
    fitting.collect()
}
