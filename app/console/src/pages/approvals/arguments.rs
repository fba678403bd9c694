//! A call's arguments, laid out so that an approver sees all of what they approve.

use capstan_rules::words::is_invisible;
use leptos::prelude::*;
use serde_json::Value;

#[component]
pub fn Arguments(arguments: Value) -> impl IntoView {
    let pairs: Vec<_> = match arguments {
        Value::Object(fields) => fields.into_iter().collect(),
        Value::Null => Vec::new(),
        other => vec![("value".to_owned(), other)],
    };
    let is_empty = pairs.is_empty();
    let pair = |(name, value): (String, Value)| {
        let text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
        view! { <dt class="text-muted">{visible(&name)}</dt> <dd class="whitespace-pre-wrap">{visible(&text)}</dd> }
    };
    view! {
        <div class="rounded-lg bg-sunken p-3.5 font-mono text-small wrap-anywhere">
            <dl class="grid grid-cols-[fit-content(40%)_minmax(0,1fr)] gap-x-5 gap-y-1">
                {pairs.into_iter().map(pair).collect_view()}
            </dl>
            {is_empty.then_some("None")}
        </div>
    }
}

/// Spells out characters that could hide or reorder text.
fn visible(text: &str) -> String {
    let shown = |c: char| {
        if is_invisible(c) && !matches!(c, '\n' | '\t') { c.escape_unicode().to_string() } else { c.into() }
    };
    text.chars().map(shown).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn characters_that_hide_or_reorder_text_are_spelt_out() {
        assert_eq!(super::visible("pay\u{202E}01$\né"), "pay\\u{202e}01$\né");
    }
}
