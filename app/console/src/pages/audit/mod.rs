//! Who changed what?

mod entry;
mod filters;
mod restore;

use capstan_contract::{self as contract, AuditEntry, AuditQuery};
pub use entry::changes_table;
use leptos::prelude::*;

use super::report::{Export, Mistake, Pager};
use crate::address::Filters;
use crate::calls::audit::read_audit;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::ui::*;
use filters::Controls;
use restore::Restore;

const PAGE_SIZE: u32 = 50;

pub fn audit() -> AnyView {
    let filters = Filters::new(filters::NAMES);
    let fetch = move || {
        read_audit(AuditQuery {
            search: filters.get("search"),
            action: filters.get("action"),
            agent: filters.get("agent"),
            actor: filters.get("actor"),
            from: filters.get("from"),
            to: filters.get("to"),
            cursor: filters.get("cursor"),
            limit: Some(PAGE_SIZE),
            ..Default::default()
        })
    };
    load(fetch, move |data| page(data, filters))
}

fn page(data: Data<Result<contract::Page<AuditEntry>, String>>, filters: Filters) -> AnyView {
    let restoring = RwSignal::new(None);
    let entries = data.part(|page| page.as_ref().map(|page| page.items.clone()).unwrap_or_default());
    let nothing = move || {
        let (title, about) = match filters.with(&[]) == filters.cleared() {
            true => ("No changes yet", "Every change to limits, agents, keys and people is kept here."),
            false => {
                ("No change matches", "The search looks in emails, and in the ids of agents and tenants.")
            }
        };
        view! { <Empty glyph=Glyph::History title about /> }
    };
    let csv = Signal::derive(move || filters.at("/api/audit", &[("format", "csv")]));
    let dialog =
        move |(id, about, side)| view! { <Restore id about side on_close=move || restoring.set(None) /> };
    view! {
        <Page title="Audit" about="Who changed what, newest first.">
            <Inline><Controls filters /><Export href=csv /></Inline>
            <Mistake words=data.part(|page| page.as_ref().err().cloned()) />
            <Card>
                <ul class="divide-y" aria-label="Changes" hidden=move || entries.read().is_empty()>
                    {rows(entries, |entry| entry.id.to_string(), move |entry| entry::row(entry.get_untracked(), restoring))}
                </ul>
                {move || entries.read().is_empty().then(nothing)}
            </Card>
            <Pager filters next=data.part(|page| page.as_ref().ok()?.next.clone()) />
        </Page>
        {move || restoring.get().map(dialog)}
    }
    .into_any()
}
