//! Lists whose rows keep their elements, and so their focus, while their contents change.

use leptos::prelude::*;

pub fn keyed(keys: Signal<Vec<String>>, row: Callback<String, AnyView>) -> AnyView {
    view! { <For each=move || keys.get() key=String::clone children=move |key| untrack(|| row.run(key)) /> }
        .into_any()
}

pub fn rows<T: Clone + PartialEq + Send + Sync + 'static>(
    items: Memo<Vec<T>>,
    key_of: fn(&T) -> String,
    row: impl Fn(Memo<T>) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let row = move |key: String| {
        row_of(move || items.read().iter().find(|item| key_of(item) == key).cloned()).map(&row).into_any()
    };
    keyed(Signal::derive(move || items.read().iter().map(key_of).collect()), Callback::new(row))
}

/// Follows one item of a list. Once the item is gone, its row keeps the last value until it goes too.
pub fn row_of<T: Clone + PartialEq + Send + Sync + 'static>(
    find: impl Fn() -> Option<T> + Send + Sync + 'static,
) -> Option<Memo<T>> {
    let first = find()?;
    Some(Memo::new(move |last| find().unwrap_or_else(|| last.unwrap_or(&first).clone())))
}
