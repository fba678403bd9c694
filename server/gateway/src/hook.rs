//! Claude Code's `PreToolUse` hook. That client runs the call after any reply but a 200 `deny`, so every
//! failure here is one.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use capstan_contract::Problem;
use capstan_rules::{Arguments, Ask, Decision, SessionId, Stage, Tool, ToolCall, json};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::sender::{Sender, refusal_sentence};
use crate::{Gateway, parsing};

const EVENT: &str = "PreToolUse";
const MAX_BODY_BYTES: usize = 16 << 20;
/// With no good key, a body is kept only to see whether it is some other event.
const MAX_STRANGERS_BYTES: usize = 64 << 10;
const READ_WITHIN: Duration = Duration::from_secs(30);

pub(crate) fn routes() -> Router<Gateway> {
    Router::new().route("/v1/hooks/claude-code", post(answer)).route("/v1/hooks/claude-code/", post(answer))
}

async fn answer(State(gateway): State<Gateway>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let sender = Sender::of(&gateway, &parts).await;
    let body = read(body, if sender.is_ok() { MAX_BODY_BYTES } else { MAX_STRANGERS_BYTES }).await;
    let reason = match decide(&gateway, sender, body).await {
        Ok(None) => return ().into_response(),
        // An `allow` would skip the user's own permission prompt.
        Ok(Some(decision)) if decision.is_allowed() => return ().into_response(),
        Ok(Some(refusal)) => refusal_sentence(&refusal),
        Err(problem) => format!("Capstan could not check this call, so it did not run. {problem}"),
    };
    let output =
        json!({ "hookEventName": EVENT, "permissionDecision": "deny", "permissionDecisionReason": reason });
    Json(json!({ "hookSpecificOutput": output })).into_response()
}

/// Reads to the end even what it does not keep: a client cut off while sending would never see the denial.
async fn read(body: Body, max_bytes: usize) -> Result<Vec<u8>, Problem> {
    let (mut chunks, mut kept) = (body.into_data_stream(), Some(Vec::new()));
    let to_the_end = async {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.ok()?;
            kept.take_if(|kept| kept.len() + chunk.len() > max_bytes);
            kept.iter_mut().for_each(|kept| kept.extend_from_slice(&chunk));
        }
        Some(())
    };
    let ended = timeout(READ_WITHIN, to_the_end).await.ok().flatten();
    ended.ok_or_else(|| unreadable("The body did not arrive whole."))?;
    kept.ok_or_else(|| unreadable(format!("The hook takes a body of {} MiB at most.", MAX_BODY_BYTES >> 20)))
}

fn is_another_event(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Event {
        hook_event_name: String,
    }
    serde_json::from_slice::<Event>(body)
        .is_ok_and(|event| !event.hook_event_name.eq_ignore_ascii_case(EVENT))
}

/// Another event gets no decision, whoever sent it.
async fn decide(
    gateway: &Gateway,
    sender: Result<Sender, Problem>,
    body: Result<Vec<u8>, Problem>,
) -> Result<Option<Decision>, Problem> {
    let asked = parsing::in_turn(body.as_ref().map_or(0, Vec::len), || {
        if body.as_deref().is_ok_and(is_another_event) {
            return Ok(None);
        }
        let mut sender = sender?;
        read_call(body?, &mut sender.session).map(|call| Some((sender, call)))
    });
    let Some((sender, call)) = asked.await?? else { return Ok(None) };
    let wait_seconds = gateway.admin.gateway_setup().await?.wait_seconds;
    sender.ask(gateway, Ask::Tool(call), wait_seconds).await.map(Some)
}

/// The body names the conversation unless a header already has.
fn read_call(body: Vec<u8>, session: &mut Option<SessionId>) -> Result<ToolCall, Problem> {
    let event = json::parse_unambiguous(&body)?;
    let bad = |field: &'static str| move |why: String| unreadable(format!("{field}: {why}"));
    if let (None, Some(id)) = (&session, event["session_id"].as_str().filter(|id| !id.is_empty())) {
        *session = Some(SessionId::parse(id).map_err(bad("session_id"))?);
    }
    let name = event["tool_name"].as_str().ok_or_else(|| "Expected a tool's name.".to_owned());
    let tool = name.and_then(Tool::parse).map_err(bad("tool_name"))?;
    Ok(ToolCall { stage: Stage::Hook, ..ToolCall::new(tool, Arguments::new(&event["tool_input"])) })
}

fn unreadable(detail: impl Into<String>) -> Problem {
    Problem::new(400, "INVALID_INPUT", detail)
}
