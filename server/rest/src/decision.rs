//! A decision as an HTTP response.

use std::borrow::Cow;
use std::fmt::Write;

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use capstan_contract::{Problem, whole_unit};
use capstan_rules::{Code, Decision, Meter, Time, Unit};
use serde::Serialize;

use crate::failure::PROBLEM_JSON;

/// Model clients will not wait longer than this, and would retry too early unless told not to.
const LONGEST_RETRY_SECONDS: i64 = 60;

const RATE_LIMIT: HeaderName = HeaderName::from_static("ratelimit");
const RATE_LIMIT_POLICY: HeaderName = HeaderName::from_static("ratelimit-policy");
const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");

pub struct DecisionReply {
    pub decision: Decision,
    pub now: Time,
}

/// A decision that is also a problem document.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Refusal {
    #[serde(flatten)]
    decision: Decision,
    status: u16,
    title: &'static str,
    /// The same as `message`.
    detail: String,
}

impl IntoResponse for DecisionReply {
    fn into_response(self) -> Response {
        let Self { decision, now } = self;
        let headers = decision_headers(&decision, now);
        let Some(status) = decision.code.map(Code::http_status) else {
            return (headers, Json(decision)).into_response();
        };
        let body =
            Refusal { status, title: Problem::title_of(status), detail: decision.message.clone(), decision };
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::FORBIDDEN);
        (status, headers, [(CONTENT_TYPE, PROBLEM_JSON)], Json(body)).into_response()
    }
}

/// The tightest limit, and for a refusal, when and whether to try again.
pub fn decision_headers(decision: &Decision, now: Time) -> HeaderMap {
    let (mut headers, wait) = (HeaderMap::new(), decision.retry_after_seconds);
    if let Some(code) = decision.code {
        // Every 429 has a `Retry-After`, even under a limit of 0, which waiting does not lift.
        let hopeless = (code.http_status() == 429).then_some(LONGEST_RETRY_SECONDS);
        if let Some(seconds) = wait.or(hopeless) {
            headers.insert(RETRY_AFTER, seconds.into());
        }
        if wait.is_none_or(|seconds| seconds > LONGEST_RETRY_SECONDS) {
            headers.insert(SHOULD_RETRY, HeaderValue::from_static("false"));
        }
    }
    if let Some(limit) = &decision.limit {
        describe_limit(&mut headers, limit, wait, now);
    }
    headers
}

/// The IETF `RateLimit` and `RateLimit-Policy` fields.
fn describe_limit(headers: &mut HeaderMap, limit: &Meter, wait: Option<i64>, now: Time) {
    // A structured field's string is ASCII, and its integers have at most 15 digits.
    let is_foreign = |c: char| !c.is_ascii() || c == '"' || c == '\\';
    let name: Cow<str> = match limit.id.as_str() {
        id if id.contains(is_foreign) => id.replace(is_foreign, "?").into(),
        id => id.into(),
    };
    let integer = |number: i64| number.min(999_999_999_999_999);
    let until_reset = limit.resets_at.map(|reset| ((reset - now).num_milliseconds().max(0) + 999) / 1000);

    let (unit, scale) = whole_unit(limit.unit);
    // With no `qu`, the count is of requests.
    let unit = match limit.unit {
        Unit::Calls | Unit::Requests => String::new(),
        _ => format!(";qu=\"{unit}\""),
    };

    for (header, (key, count), unit, (time_key, seconds)) in [
        (RATE_LIMIT, ("r", limit.remaining()), "", ("t", wait.or(until_reset))),
        (RATE_LIMIT_POLICY, ("q", limit.limit), &unit, ("w", limit.window_seconds)),
    ] {
        let mut field = String::with_capacity(128);
        let _ = write!(field, "\"{name}\";{key}={}{unit}", integer(count / scale));
        if let Some(seconds) = seconds {
            let _ = write!(field, ";{time_key}={seconds}");
        }
        if let Ok(value) = HeaderValue::from_str(&field) {
            headers.insert(header, value);
        }
    }
}
