//! One try at one delivery. Nothing that the receiver says is read but its status and `Retry-After`.

use std::time::Duration;

use capstan_rules::Time;
use chrono::{DateTime, TimeDelta};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, Response, StatusCode};

use super::message::Message;
use super::signature;
use super::stored::{Destination, Stored, UNREADABLE};
use crate::{Admin, outbound};

pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const LONGEST_PAUSE_SECONDS: i64 = 3600;

#[derive(Default)]
pub(super) struct Outcome {
    pub delivered: bool,
    /// The receiver wants no other try.
    pub is_gone: bool,
    /// How long the receiver asked to be left alone.
    pub pause: TimeDelta,
    pub words: String,
}

impl Outcome {
    fn failed(words: impl Into<String>) -> Self {
        Self { words: words.into(), ..Self::default() }
    }

    fn of(response: &Response, now: Time) -> Self {
        let status = response.status();
        let code = status.as_u16();
        if status.is_success() {
            return Self { delivered: true, words: format!("It answered {code}."), ..Self::default() };
        }
        let meaning = match code {
            300..=399 => "a redirect, which Capstan does not follow. Enter the final URL",
            401 | 403 => "refusing the sender. Check the URL, and a webhook's signing secret",
            404 | 405 => "so nothing there takes notices. Check the URL",
            410 => "so this address is gone for good",
            429 => "asking for fewer requests",
            500.. => "a fault of its own",
            _ => "refusing the notice",
        };
        Self {
            is_gone: status == StatusCode::GONE,
            pause: retry_after(response, now).unwrap_or_default(),
            ..Self::failed(format!("It answered {code}, {meaning}."))
        }
    }
}

/// The header holds seconds or a date.
fn retry_after(response: &Response, now: Time) -> Option<TimeDelta> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || Some((DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).num_seconds());
    Some(TimeDelta::seconds(text.parse().ok().or_else(until_date)?.clamp(0, LONGEST_PAUSE_SECONDS)))
}

impl Admin {
    pub(super) async fn send_notice(&self, channel: &Stored, message: &Message) -> Outcome {
        let Some(request) = self.notice_request(channel, message) else { return Outcome::failed(UNREADABLE) };
        match request.header(CONTENT_TYPE, "application/json").timeout(ANSWER_WITHIN).send().await {
            Ok(response) => Outcome::of(&response, self.now()),
            Err(error) if error.is_timeout() => {
                Outcome::failed(format!("It did not answer within {} s.", ANSWER_WITHIN.as_secs()))
            }
            // The error's own words hold the URL.
            Err(error) => Outcome::failed(outbound::why_unreachable(&error)),
        }
    }

    fn notice_request(&self, channel: &Stored, message: &Message) -> Option<RequestBuilder> {
        Some(match channel.open(self.secret_key())? {
            Destination::Slack { url } => {
                self.http().post(url).body(message.for_slack(self.public_url()).to_string())
            }
            Destination::Webhook { url, secret } => {
                let (id, timestamp) = (message.id.to_string(), self.now().timestamp());
                let body = message.for_webhook(self.public_url()).to_string();
                let signature = signature::sign(&secret, &id, timestamp, &body)?;
                let request =
                    self.http().post(url).header("webhook-id", id).header("webhook-timestamp", timestamp);
                request.header("webhook-signature", signature).body(body)
            }
        })
    }
}
