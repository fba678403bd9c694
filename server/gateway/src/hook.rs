//! Claude Code's `PreToolUse` hook. That client runs the call after any reply but a 200 `deny`, so every
//! failure here is one.

use std::future::ready;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use capstan_admin::{Room, parsing};
use capstan_contract::Problem;
use capstan_engine::Holder;
use capstan_rest::{MAX_STRANGERS_BYTES, read_body};
use capstan_rules::{Arguments, Ask, Decision, SessionId, Stage, Tool, ToolCall, json};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::json;

use crate::Gateway;
use crate::sender::{Sender, refusal_sentence};

const PATH: &str = "/v1/hooks/claude-code";
const EVENT: &str = "PreToolUse";
const MAX_BODY_BYTES: usize = 16 << 20;

pub(crate) fn routes() -> Router<Gateway> {
    Router::new().route(PATH, post(answer)).route(&format!("{PATH}/"), post(answer))
}

/// For a request that is refused before it reaches a route. `None` unless it is the hook's.
pub fn hook_denial(path: &str, problem: &Problem) -> Option<Response> {
    (path.trim_end_matches('/') == PATH).then(|| deny(&unchecked(problem)))
}

async fn answer(State(gateway): State<Gateway>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let sender = Sender::of(&gateway, &parts).await;
    let body = match &sender {
        Ok(sender) => read(body, MAX_BODY_BYTES, sender.room(&gateway)).await,
        // It is kept only to see whether it is some other event.
        Err(_) => read(body, MAX_STRANGERS_BYTES, gateway.admin.room(Holder::Others)).await,
    };
    let reason = match decide(&gateway, sender, body).await {
        Ok(None) => return ().into_response(),
        // An `allow` would skip the user's own permission prompt.
        Ok(Some(decision)) if decision.is_allowed() => return ().into_response(),
        Ok(Some(refusal)) => refusal_sentence(&refusal),
        Err(problem) => unchecked(&problem),
    };
    deny(&reason)
}

fn unchecked(problem: &Problem) -> String {
    format!("Capstan could not check this call, so it did not run. {problem}")
}

fn deny(reason: &str) -> Response {
    let output =
        json!({ "hookEventName": EVENT, "permissionDecision": "deny", "permissionDecisionReason": reason });
    Json(json!({ "hookSpecificOutput": output })).into_response()
}

/// Reads to the end even what it does not keep: a client cut off while sending would never see the denial.
async fn read(mut body: Body, max_bytes: usize, mut room: Room) -> Result<Bytes, Problem> {
    let run_out = room.run_out();
    let read = read_body(&mut body, max_bytes, &mut room).await.map(|bytes| room.kept_by(bytes));
    if read.as_ref().is_err_and(|problem| problem.status != StatusCode::REQUEST_TIMEOUT) {
        tokio::select! {
            _ = body.into_data_stream().all(|chunk| ready(chunk.is_ok())) => {}
            _ = run_out => {}
        }
    }
    read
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
    body: Result<Bytes, Problem>,
) -> Result<Option<Decision>, Problem> {
    let asked = parsing::in_turn(body.as_ref().map_or(0, Bytes::len), || {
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
fn read_call(body: Bytes, session: &mut Option<SessionId>) -> Result<ToolCall, Problem> {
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
