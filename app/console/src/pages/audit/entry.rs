use capstan_contract::{AuditEntry, Change, Side};
use leptos::prelude::*;

use crate::ui::*;

/// The entry's id, what it is about, and which of its versions.
pub type Restoring = RwSignal<Option<(i64, String, Side)>>;

pub fn row(entry: AuditEntry, restoring: Restoring) -> AnyView {
    let AuditEntry { id, at, actor, about, words, changes, restorable, .. } = entry;
    let has_more = !changes.is_empty() || !restorable.is_empty();
    let restore = |side| {
        let (about, words) = (
            about.clone(),
            if side == Side::Before { "Restore the version before" } else { "Restore the version after" },
        );
        view! { <Button glyph=Glyph::Reset on_click=move || restoring.set(Some((id, about.clone(), side)))>{words}</Button> }
    };
    let buttons = restorable.into_iter().map(restore).collect_view();
    let line = view! {
        <span class="min-w-0 grow">
            <span class="block leading-6 wrap-anywhere">
                <b class="font-medium">{actor.unwrap_or_else(|| "The operator".into())}</b>{format!(" {words}")}
            </span>
            <span class="flex flex-wrap justify-between gap-x-3 text-small wrap-anywhere text-muted">{about} <Moment at /></span>
        </span>
    }
    .into_any();
    if !has_more {
        return view! { <li class="flex py-3 pr-11 pl-4 sm:pr-12 sm:pl-5">{line}</li> }.into_any();
    }
    view! {
        <li>
            <details class="group">
                <summary class="flex cursor-pointer list-none items-center gap-3 px-4 py-3 -outline-offset-2 hover:bg-ink/2 sm:px-5">
                    {line}
                    <span class="text-muted group-open:rotate-180"><Icon glyph=Glyph::Chevron /></span>
                </summary>
                <div class="flex flex-col gap-3 px-4 pb-4 sm:px-5">
                    {changes_table(changes, ["Before", "After"])}
                    <div class="flex flex-wrap justify-end gap-2 empty:hidden">{buttons}</div>
                </div>
            </details>
        </li>
    }
    .into_any()
}

pub fn changes_table(changes: Vec<Change>, [old, new]: [&'static str; 2]) -> AnyView {
    let is_empty = changes.is_empty();
    let side = |text: Option<String>| text.unwrap_or_else(|| "—".into());
    let line = |Change { what, before, after }| {
        view! {
            <tr class="border-t align-top *:px-2.5 *:py-2">
                <th scope="row" class="font-normal first-letter:uppercase">{what}</th>
                <td class="text-muted">{side(before)}</td>
                <td class="font-medium">{side(after)}</td>
            </tr>
        }
    };
    view! {
        <table class="w-full table-fixed rounded-lg bg-sunken text-left text-small wrap-anywhere" hidden=is_empty>
            <thead>
                <tr class="text-xs text-muted *:px-2.5 *:py-2 *:font-medium">
                    <th scope="col">"Setting"</th><th scope="col">{old}</th><th scope="col">{new}</th>
                </tr>
            </thead>
            <tbody>{changes.into_iter().map(line).collect_view()}</tbody>
        </table>
    }
    .into_any()
}
