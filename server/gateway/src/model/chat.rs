//! Tool calls in a chat completion.

use serde_json::{Value, json};

use super::judge::{Judge, Proposal};
use super::object::{Json, Object, Parsed, raw};

/// Where a call keeps its name and arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Function,
    /// Its input is free text.
    Custom,
    /// The message's own `function_call`, which is not in a list.
    Legacy,
}

impl Form {
    pub fn of(call: &Object) -> Self {
        let is_custom = match &*call.text("type") {
            "" => call.has("custom"),
            kind => kind == "custom",
        };
        if is_custom { Self::Custom } else { Self::Function }
    }

    /// The field of a call that has its name, and the field in that which has its arguments.
    pub fn fields(self) -> (&'static str, &'static str) {
        if self == Self::Custom { ("custom", "input") } else { ("function", "arguments") }
    }

    /// The name and the arguments, or the parts of them that are in this piece of a call.
    pub fn read(self, call: &Object) -> (String, String) {
        let (inner, arguments) = self.fields();
        let inner = call.or_empty::<Object>(inner).unwrap_or_default();
        let call = if self == Self::Legacy { call } else { &inner };
        // Some servers send the arguments as JSON, not as text that holds it.
        let text = call.or_empty(arguments).ok().or_else(|| Some(call.raw(arguments)?.get().to_owned()));
        (call.text("name").into_owned(), text.unwrap_or_default())
    }

    pub fn proposal(self, (name, arguments): (String, String)) -> Proposal {
        match self {
            Self::Custom => Proposal::of_text(name, &arguments),
            Self::Function | Self::Legacy => Proposal { name, arguments: Some(arguments) },
        }
    }
}

/// The calls of a message, or the pieces of them in a delta.
pub fn calls_in<'a>(message: &Object<'a>) -> Parsed<Vec<(Form, Object<'a>)>> {
    let listed =
        message.or_empty::<Vec<Object>>("tool_calls")?.into_iter().map(|call| (Form::of(&call), call));
    Ok(listed.chain(message.get("function_call")?.map(|call| (Form::Legacy, call))).collect())
}

/// The finish reason of a choice whose calls were all refused.
pub fn reason_without_calls(reason: &str) -> &str {
    if matches!(reason, "tool_calls" | "function_call") { "stop" } else { reason }
}

pub async fn vet(reply: &Object<'_>, judge: &mut Judge<'_>) -> Parsed<Option<Json>> {
    let (choices, mut edited) = (reply.or_empty::<Vec<Object>>("choices")?, Vec::new());
    for choice in &choices {
        edited.push(vet_choice(choice, judge).await?);
    }
    if edited.iter().all(Option::is_none) {
        return Ok(None);
    }
    let choices =
        choices.iter().zip(edited).map(|(choice, edited)| edited.unwrap_or_else(|| choice.edit().json()));
    Ok(Some(reply.edit().set("choices", &choices.collect::<Vec<_>>()).json()))
}

async fn vet_choice(choice: &Object<'_>, judge: &mut Judge<'_>) -> Parsed<Option<Json>> {
    let message: Object = choice.or_empty("message")?;
    let (mut allowed, mut legacy, mut sentences) = (Vec::new(), None, Vec::new());
    for (form, call) in calls_in(&message)? {
        match judge.refusal(&form.proposal(form.read(&call))).await {
            Some(sentence) => sentences.push(sentence),
            None if form == Form::Legacy => legacy = Some(call),
            None => allowed.push(call.edit()),
        }
    }
    if sentences.is_empty() {
        return Ok(None);
    }

    let (mut choice_edit, mut edit) =
        (choice.edit(), message.edit().set("content", &content(&message, &sentences)));
    edit = if allowed.is_empty() { edit.remove("tool_calls") } else { edit.set("tool_calls", &allowed) };
    if legacy.is_none() {
        edit = edit.remove("function_call");
    }
    if allowed.is_empty() && legacy.is_none() && choice.has("finish_reason") {
        choice_edit = choice_edit.set("finish_reason", &reason_without_calls(&choice.text("finish_reason")));
    }
    Ok(Some(choice_edit.set("message", &edit).json()))
}

fn content(message: &Object, sentences: &[String]) -> Json {
    let sentences = sentences.join("\n\n");
    match (message.get::<Vec<Value>>("content"), message.text("content")) {
        (Ok(Some(mut parts)), _) => {
            parts.push(json!({ "type": "text", "text": sentences }));
            raw(&parts)
        }
        (_, text) if text.is_empty() => raw(&sentences),
        (_, text) => raw(&format!("{text}\n\n{sentences}")),
    }
}
