//! A call's arguments, laid out so that an approver sees all of what they approve.

use capstan_rules::words::is_invisible;
use leptos::prelude::*;
use serde_json::Value;

/// Past these, a value is shown as indented JSON and its escapes go unmarked, to keep the page light.
const MAX_DEPTH: usize = 4;
const MAX_FIELDS: usize = 200;
const MAX_MARKS: usize = 200;

#[component]
pub fn Arguments(arguments: Value) -> impl IntoView {
    let is_empty = arguments.is_null() || arguments.as_object().is_some_and(serde_json::Map::is_empty);
    view! {
        <div class="rounded-lg bg-sunken p-3.5 font-mono text-small wrap-anywhere whitespace-pre-wrap">
            {if is_empty { "None".into_any() } else { laid_out(&arguments, 0) }}
        </div>
    }
}

fn laid_out(value: &Value, depth: usize) -> AnyView {
    let fields: Vec<_> = match value {
        Value::String(text) if !text.is_empty() => return marked(text),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, item)| (format!("[{n}]"), item)).collect(),
        _ => Vec::new(),
    };
    if fields.is_empty() || fields.len() > MAX_FIELDS || depth == MAX_DEPTH {
        // The colour tells the number 7 from the text "7".
        return view! { <span class="text-accent">{marked(&format!("{value:#}"))}</span> }.into_any();
    }
    let field = |(name, value): (String, &Value)| {
        // What has parts of its own goes beneath its name, so that depth costs little width.
        let has_parts = value.as_object().is_some_and(|o| !o.is_empty())
            || value.as_array().is_some_and(|a| !a.is_empty());
        view! {
            <dt class=if has_parts { "col-span-2 text-muted" } else { "text-muted" }>{marked(&name)}</dt>
            <dd class=has_parts.then_some("col-span-2 border-l border-edge pl-3")>{laid_out(value, depth + 1)}</dd>
        }
    };
    view! {
        <dl class="grid grid-cols-[fit-content(40%)_minmax(0,1fr)] gap-x-4 gap-y-1">
            {fields.into_iter().map(field).collect_view()}
        </dl>
    }
    .into_any()
}

/// The mark tells a character that is spelt out from the same letters typed.
fn marked(text: &str) -> AnyView {
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some((at, hidden)) =
        rest.char_indices().find(|(_, c)| is_hidden(*c)).filter(|_| parts.len() < MAX_MARKS)
    {
        let (plain, escape) = (rest[..at].to_owned(), hidden.escape_unicode().to_string());
        parts.push(view! { {plain}<mark class="rounded-sm bg-warning-soft text-warning ring-1 ring-warning/40">{escape}</mark> });
        rest = &rest[at + hidden.len_utf8()..];
    }
    view! { <bdi dir="ltr">{parts}{visible(rest)}</bdi> }.into_any()
}

/// Spells out characters that could hide or reorder text.
pub fn visible(text: &str) -> String {
    text.chars().map(|c| if is_hidden(c) { c.escape_unicode().to_string() } else { c.into() }).collect()
}

/// Besides what no name may hold: variation selectors, fillers and odd spaces, which can carry a message unseen.
fn is_hidden(c: char) -> bool {
    is_invisible(c) && !matches!(c, '\n' | '\t')
        || matches!(
            c,
            '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}' | '\u{180B}'..='\u{180F}'
        )
        || matches!(c, '\u{2000}'..='\u{200A}' | '\u{205F}' | '\u{2800}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FFA0}')
        || matches!(c, '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0080}'..='\u{E0FFF}')
}

#[cfg(test)]
mod tests {
    #[test]
    fn characters_that_hide_or_reorder_text_are_spelt_out() {
        assert_eq!(super::visible("pay\u{202E}01$\né"), "pay\\u{202e}01$\né");
        assert_eq!(super::visible("a\u{E0101}\u{3164}"), "a\\u{e0101}\\u{3164}");
    }
}
