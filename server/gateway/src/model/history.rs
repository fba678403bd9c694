//! A conversation that comes back with refusals in it, put in the form that its provider accepts.

use bytes::Bytes;
use serde_json::json;
use serde_json::value::RawValue;

use super::api::Route;
use super::judge::{NOT_MADE, is_sentence};
use super::messages::sentences_first;
use super::object::{Json, Object, Parsed, raw};
use super::responses::INVENTED_ID;

/// The new list, or none if it needs no change.
type Mend = fn(Vec<&RawValue>) -> Parsed<Option<Vec<Json>>>;

/// None if the request goes as it came. What cannot be read is for the provider to refuse.
pub fn mended(route: &Route, body: &[u8]) -> Option<Bytes> {
    let (mark, key, mend): (_, _, Mend) = match route.path.split('/').nth(1)? {
        "messages" => (NOT_MADE, "messages", turns),
        "responses" => (INVENTED_ID, "input", items),
        _ => return None,
    };
    let request = Object::parse(str::from_utf8(body).ok().filter(|text| text.contains(mark))?).ok()?;
    let list = mend(request.get(key).ok()??).ok()??;
    Some(request.edit().set(key, &list).text().into())
}

/// A stream may have sent a call before a later one was refused.
fn turns(turns: Vec<&RawValue>) -> Parsed<Option<Vec<Json>>> {
    let (mut mended, mut has_changed) = (Vec::new(), false);
    for json in turns {
        let turn = Object::parse(json.get())?;
        let blocks = if turn.text("role") == "assistant" { turn.or_empty("content").ok() } else { None };
        let mut blocks: Vec<Object> = blocks.unwrap_or_default();
        let is_ours = |block: &Object| block.text("type") == "text" && is_sentence(&block.text("text"));
        if sentences_first(&mut blocks, |block| block.text("type") == "tool_use", is_ours) {
            has_changed = true;
            mended.push(
                turn.edit().set("content", &blocks.iter().map(Object::edit).collect::<Vec<_>>()).json(),
            );
        } else {
            mended.push(json.to_owned());
        }
    }
    Ok(has_changed.then_some(mended))
}

/// OpenAI knows no invented id, and wants a reasoning item and the items that came of it together or not at all.
fn items(items: Vec<&RawValue>) -> Parsed<Option<Vec<Json>>> {
    let (mut mended, mut has_changed) = (Vec::new(), false);
    // How many reasoning items end `mended`, and whether this turn's have been dropped.
    let (mut reasonings, mut lost_reasoning) = (0, false);
    for json in items {
        let item = Object::parse(json.get())?;
        let (kind, id) = (item.text("type"), item.text("id"));
        let (is_invented, is_reasoning) =
            (id.starts_with(INVENTED_ID), kind == "reasoning" || id.starts_with("rs_"));
        if is_invented {
            mended.truncate(mended.len() - reasonings);
            (has_changed, lost_reasoning) = (true, lost_reasoning || reasonings > 0);
        }
        lost_reasoning &= !is_reasoning && item.text("role") != "user";
        reasonings = if is_reasoning { reasonings + 1 } else { 0 };
        mended.push(if is_invented && !item.has("content") {
            // A reference, to a sentence that nobody has stored.
            raw(&json!({ "role": "assistant", "content": format!("A tool call{NOT_MADE}.") }))
        } else if is_invented || (lost_reasoning && matches!(&*kind, "function_call" | "custom_tool_call")) {
            item.edit().remove("id").json()
        } else {
            json.to_owned()
        });
    }
    Ok(has_changed.then_some(mended))
}
