//! Tool calls among the output items of the Responses API.

use serde_json::{Value, json};
use uuid::Uuid;

use super::judge::{Judge, Proposal};
use super::object::{Json, Object, Parsed, raw};

/// How the id of a message made here begins, so that it is known when it comes back.
pub const INVENTED_ID: &str = "msg_capstan";

/// A call that a stream has decided, by [`fingerprint`], with the message in its place if it was refused.
pub type Decided = (String, Option<Value>);

/// None unless the item asks the client to act. The provider's own tools have run by the time it tells.
pub fn proposal_in(item: &Object) -> Option<Proposal> {
    let kind = item.text("type");
    let named = |group| Proposal::name_in(&item.text(group), &item.text("name"));
    let arguments = || {
        let json = || item.raw("arguments").map(|json| json.get().to_owned());
        item.or_empty("arguments").ok().or_else(json)
    };
    match &*kind {
        "function_call" => Some(Proposal { name: named("namespace"), arguments: arguments() }),
        "custom_tool_call" => Some(Proposal::of_text(named("namespace"), &item.text("input"))),
        "mcp_approval_request" => Some(Proposal { name: named("server_label"), arguments: arguments() }),
        _ => {
            let name = kind.strip_suffix("_call").filter(|name| is_run_by_client(name, item))?;
            let bookkeeping = ["type", "id", "call_id", "status", "caller", "created_by", "execution"];
            let arguments = bookkeeping.into_iter().fold(item.edit(), |edit, key| edit.remove(key));
            Some(Proposal { name: name.to_owned(), arguments: Some(arguments.text()) })
        }
    }
}

/// A `call_id` is what the client answers with, so it also marks kinds of call that are newer than this.
fn is_run_by_client(tool: &str, item: &Object) -> bool {
    let environment = item.or_empty::<Object>("environment").unwrap_or_default();
    let is_hosted = tool == "clock"
        || item.text("execution") == "server"
        || environment.text("type").starts_with("container");
    !is_hosted && (item.has("call_id") || item.text("execution") == "client")
}

/// What tells a call from the others when the last event repeats it.
pub fn identity(item: &Object) -> String {
    let id = if item.has("call_id") { item.text("call_id") } else { item.text("id") };
    format!("{} {} {id}", item.text("type"), item.text("name"))
}

/// A decision covers one name and its arguments, and some servers give several calls the same id.
pub fn fingerprint(item: &Object, proposal: &Proposal) -> String {
    format!("{} {}", identity(item), proposal.content())
}

pub fn message(sentence: &str) -> Value {
    json!({
        "id": format!("{INVENTED_ID}{}", Uuid::now_v7().simple()), "type": "message", "role": "assistant", "status": "completed",
        "content": [{ "type": "output_text", "text": sentence, "annotations": [], "logprobs": [] }],
    })
}

pub async fn vet(
    response: &Object<'_>,
    judge: &mut Judge<'_>,
    mut decided: Vec<Decided>,
) -> Parsed<Option<Json>> {
    let (items, mut messages) = (response.or_empty::<Vec<Object>>("output")?, Vec::new());
    for item in &items {
        let Some(proposal) = proposal_in(item) else {
            messages.push(None);
            continue;
        };
        let fingerprint = fingerprint(item, &proposal);
        messages.push(match decided.iter().position(|(known, _)| *known == fingerprint) {
            Some(place) => decided.remove(place).1,
            None => judge.refusal(&proposal).await.as_deref().map(message),
        });
    }
    if messages.iter().all(Option::is_none) {
        return Ok(None);
    }
    let output = items
        .iter()
        .zip(messages)
        .map(|(item, message)| message.map_or_else(|| item.edit().json(), |message| raw(&message)));
    Ok(Some(response.edit().set("output", &output.collect::<Vec<_>>()).json()))
}
