//! Saving limits, and reading requests.

use capstan_rules::{AgentLimits, FieldError, OrgLimits, Request};
use serde_json::json;

use crate::world::{cap, with};

pub fn mistakes<T: std::fmt::Debug>(result: Result<T, Vec<FieldError>>) -> Vec<String> {
    result.err().unwrap_or_default().iter().map(|error| format!("{} {}", error.field, error.code)).collect()
}

#[test]
fn null_removes_and_absent_leaves_unchanged() {
    let body = json!({ "call_caps": [cap("a", 1, "hour", "block")], "rate_limit_rpm": 600, "rate_limit_rpm_per_key": 120.0, "timezone": "asia/tokyo" });
    let saved =
        OrgLimits::default().merged(&body).unwrap().merged(&json!({ "rate_limit_rpm": null })).unwrap();
    assert_eq!(
        (saved.call_caps.len(), saved.rate_limit_rpm, saved.rate_limit_rpm_per_key),
        (1, None, Some(120))
    );
    assert_eq!(saved.timezone, "Asia/Tokyo");
    assert_eq!(OrgLimits::default().merged(&json!(saved)), Ok(saved.clone()));
    assert_eq!(saved.merged(&json!({ "call_caps": null })).unwrap().call_caps, []);
}

#[test]
fn every_mistake_in_a_save_is_named_at_once() {
    let good = || cap("a", 1, "hour", "block");
    let body = json!({
        "call_caps": [{ "id": "x", "target": "a/", "window": "week", "limit": -1, "acton": "block" }, good(), good(), 7],
        "rate_limit_rpm": "600",
        "rate_limit_rpm_per_key": 1.5,
        "timezone": "Mars/Olympus",
        "rate_limit": 1,
    });
    assert_eq!(
        mistakes(OrgLimits::default().merged(&body)),
        [
            "call_caps[0].target INVALID",
            "call_caps[0].window INVALID",
            "call_caps[0].limit INVALID",
            "call_caps[0].action REQUIRED",
            "call_caps[0].acton UNKNOWN_FIELD",
            "call_caps[2].id DUPLICATE_ID",
            "call_caps[3] INVALID",
            "rate_limit_rpm INVALID",
            "rate_limit_rpm_per_key INVALID",
            "timezone INVALID",
            "rate_limit UNKNOWN_FIELD",
        ]
    );
}

#[test]
fn a_list_of_limits_is_bounded() {
    let caps: Vec<_> = (0..201).map(|n| cap(&format!("t{n}"), 1, "hour", "block")).collect();
    assert_eq!(mistakes(OrgLimits::default().merged(&json!({ "call_caps": caps }))), ["call_caps TOO_MANY"]);
}

#[test]
fn only_the_organization_names_approvers() {
    let body = json!({ "call_caps": [with(cap("a", 1, "hour", "ask"), "approvers", ["me@example.com"])] });
    assert_eq!(
        mistakes(AgentLimits::default().merged(&body, &OrgLimits::default())),
        ["call_caps[0].approvers INVALID"]
    );
}

#[test]
fn a_bad_request_names_its_fields() {
    for (body, expected) in [
        (json!({}), vec!["tool REQUIRED"]),
        (json!([]), vec![" INVALID"]),
        (json!({ "tool": "a", "model": "m" }), vec!["model INVALID"]),
        (
            json!({ "model": "m", "hold": "why", "input_tokens": -1 }),
            vec!["input_tokens INVALID", "hold INVALID"],
        ),
        (
            json!({ "tool": "a\0", "wait_seconds": 301, "sesion_id": "s" }),
            vec!["wait_seconds INVALID", "tool INVALID", "sesion_id UNKNOWN_FIELD"],
        ),
        (
            json!({ "tool": "a", "approval_id": "7", "session_id": "s".repeat(257) }),
            vec!["session_id INVALID", "approval_id INVALID"],
        ),
    ] {
        assert_eq!(mistakes(Request::read(&body)), expected, "{body}");
    }
}

#[test]
fn json_that_could_not_be_shown_as_it_was_sent_is_refused() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for text in [
        r#"{"a":1,"$serde_json::private::Number" :"x"}"#,
        r#"[{"\u0024serde_json::private::RawValue":"1"}]"#,
        &nested(65),
        r#"{"a":"\"#,
    ] {
        assert_eq!(
            mistakes(capstan_rules::json::parse(text.as_bytes()).map_err(|error| vec![error])),
            [" INVALID_JSON"],
            "{text}"
        );
    }
    let brackets = format!(r#"{{"$ref":"\"{}","\\":"$serde_json::private::Number"}}"#, "[".repeat(99));
    for text in [brackets, nested(64)] {
        assert_eq!(capstan_rules::json::parse(text.as_bytes()), Ok(text.parse().unwrap()));
    }
}
