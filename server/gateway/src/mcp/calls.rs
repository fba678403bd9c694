//! Decides the calls in a request, and joins the answers given here with the upstream's.

use std::sync::Arc;

use capstan_admin::problem_of;
use capstan_contract::Problem;
use capstan_rules::{Ask, Decision, Request, Tool, ToolCall, Verdict};
use futures::future::join_all;
use futures::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};

use super::message::{Message, Post};
use super::reply::{Content, Events, Failure, INVALID_PARAMS, Reply};
use super::{Exchange, held, relay};
use crate::sender::refusal_sentence;

/// Revisions are dates, so they compare as text. From this one on, a result says what type it is.
const TYPED_RESULTS_SINCE: &str = "2026-07-28";

/// A message, and if it is a call, what was asked and answered.
pub(super) struct Decided {
    pub message: Message,
    pub call: Option<(Request, Decision)>,
}

pub(super) async fn answer(exchange: Arc<Exchange>, post: Post) -> Result<Reply, Failure> {
    let Post { messages, is_batch } = post;
    let asked = messages.into_iter().map(|message| Ok((request_for(&exchange, &message)?, message)));
    let asked = asked.collect::<Result<Vec<_>, Failure>>()?;
    // Each listens before it is held, so that no cancellation comes too soon.
    let ids: Vec<_> =
        asked.iter().map(|(_, message)| (message.id.clone(), exchange.cancellations.listen())).collect();
    // They join the engine's queue in this order.
    let decided = join_all(asked.into_iter().map(|(request, message)| decide(&exchange, request, message)));
    let decided = decided.await;
    let wait_seconds = exchange.setup().await?.wait_seconds;
    // A batch's other answers should not wait for a person, so one of its calls waits only in a stream.
    let may_wait = wait_seconds > 0 && (!is_batch || exchange.accepts_stream());

    let (mut passing, mut waiting, mut answers, mut unheard) = (Vec::new(), Vec::new(), Vec::new(), None);
    for ((id, listener), decided) in ids.into_iter().zip(decided) {
        let refused = match decided {
            Ok(decided) if decided.is(Verdict::Allow) => {
                passing.push(decided);
                continue;
            }
            Ok(decided) if decided.is(Verdict::Ask) && may_wait && id.is_some() => {
                waiting.push((decided, listener));
                continue;
            }
            Ok(decided) => decided.refusal(&exchange),
            Err(problem) => Err(problem.into()),
        };
        match (refused, id) {
            (Ok(answer), _) => answers.push(answer),
            (Err(failure), Some(id)) if is_batch => answers.push(failure.answer_to(&id)),
            (Err(failure), _) => unheard = Some(failure),
        }
    }

    if !is_batch && let Some((held, listener)) = waiting.pop() {
        return held::alone(exchange, held, wait_seconds, listener).await;
    }
    if answers.is_empty() && waiting.is_empty() {
        return match unheard.filter(|_| passing.is_empty()) {
            Some(failure) => Err(failure),
            None => relay::send(exchange, passing, is_batch).await,
        };
    }
    if !is_batch && let Some(answer) = answers.pop() {
        return Ok(Reply::of(Content::One(answer)));
    }
    let rest = rest_of_batch(exchange.clone(), passing);
    if waiting.is_empty() {
        return Ok(Reply::of(merged(answers, rest.await)));
    }
    let waits = waiting
        .into_iter()
        .map(|(held, listener)| held::in_stream(exchange.clone(), held, wait_seconds, listener));
    let rest: Events = rest.map(Content::into_events).flatten_stream().boxed();
    let all = stream::select_all([Content::Batch(answers).into_events(), rest].into_iter().chain(waits));
    Ok(Reply::of(Content::Stream(all.boxed())))
}

fn request_for(exchange: &Exchange, message: &Message) -> Result<Option<Request>, Failure> {
    let (Some(call), Some(name)) = (&message.call, &message.name) else { return Ok(None) };
    let tool = Tool::parse(&format!("{}/{name}", exchange.upstream)).map_err(|why| {
        Failure::bad_request(INVALID_PARAMS, format!("The tool's name is not valid. {why}"))
    })?;
    let call = ToolCall { continues: call.continues.clone(), ..ToolCall::new(tool, call.arguments.clone()) };
    Ok(Some(exchange.sender.request(Ask::Tool(call), 0)))
}

async fn decide(exchange: &Exchange, request: Option<Request>, message: Message) -> Result<Decided, Problem> {
    let Some(request) = request else { return Ok(Decided { message, call: None }) };
    let admin = &exchange.gateway.admin;
    let mut decision =
        admin.engine().authorize(&exchange.sender.caller, request.clone()).await.map_err(problem_of)?;
    decision.link_to(admin.public_url());
    Ok(Decided { message, call: Some((request, decision)) })
}

/// The upstream's answers to what passed. Its failure must not hide the answers given here.
async fn rest_of_batch(exchange: Arc<Exchange>, passing: Vec<Decided>) -> Content {
    if passing.is_empty() {
        return Content::Nothing;
    }
    let ids: Vec<_> = passing.iter().filter_map(|decided| decided.message.id.clone()).collect();
    let sent = relay::send(exchange, passing, true).await;
    sent.map_or_else(|failure| failure.answers_to(&ids), |reply| reply.content)
}

fn merged(mut answers: Vec<String>, rest: Content) -> Content {
    match rest {
        Content::Nothing => {}
        Content::One(answer) => answers.push(answer),
        Content::Batch(more) => answers.extend(more),
        Content::Stream(events) => {
            return Content::Stream(Content::Batch(answers).into_events().chain(events).boxed());
        }
    }
    Content::Batch(answers)
}

impl Decided {
    /// What is not a call is allowed.
    pub fn is(&self, verdict: Verdict) -> bool {
        self.call.as_ref().map_or(Verdict::Allow, |(_, decision)| decision.decision) == verdict
    }

    /// A result that the model gets to read. A notification can have none, so it gets an HTTP error.
    pub fn refusal(&self, exchange: &Exchange) -> Result<String, Failure> {
        let (Some(call), Some((_, decision))) = (&self.message.call, &self.call) else {
            return Err(Problem::internal().into());
        };
        let (text, code) = (refusal_sentence(decision), decision.code.map_or("", |code| code.as_str()));
        let id = self.message.id.as_ref().ok_or_else(|| Problem::new(403, code, &text))?;
        let mut result = json!({
            "content": [{ "type": "text", "text": text }],
            "isError": true,
            "_meta": { "capstan/decision": decision },
        });
        let revision = exchange.parts.headers.get("mcp-protocol-version");
        if call.names_revision
            || revision.is_some_and(|sent| sent.as_bytes() >= TYPED_RESULTS_SINCE.as_bytes())
        {
            result["resultType"] = Value::from("complete");
        }
        Ok(json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string())
    }
}
