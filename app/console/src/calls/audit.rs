use capstan_contract::{AuditEntry, AuditQuery, Page, Restoration, Side};
use leptos::{prelude::*, server_fn::codec::Json};

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

/// A filter that cannot be read gives its objection, so that the page keeps its fields.
#[server(prefix = "/_console", endpoint = "read_audit", input = Json)]
pub async fn read_audit(query: AuditQuery) -> Reply<Result<Page<AuditEntry>, String>> {
    signed_in(|admin, actor| async move {
        let mut page = admin.audit(&actor, &query).await;
        page.iter_mut().flat_map(|page| &mut page.items).for_each(lighten);
        super::reporting::beside_filters(page)
    })
    .await
}

/// The page shows words only, and an import of prices can change thousands of models.
#[cfg(feature = "ssr")]
fn lighten(entry: &mut AuditEntry) {
    const SHOWN: usize = 50;
    (entry.before, entry.after) = (None, None);
    if entry.changes.len() > SHOWN {
        let what = format!("and {} more, which the CSV has", entry.changes.split_off(SHOWN).len());
        entry.changes.push(capstan_contract::Change { what, before: None, after: None });
    }
}

#[server(prefix = "/_console", endpoint = "read_restoration", input = Json)]
pub async fn read_restoration(id: String, side: Side) -> Reply<Restoration> {
    signed_in(|admin, actor| async move { admin.restoration(&actor, &id, side).await }).await
}

#[server(prefix = "/_console", endpoint = "restore_version", input = Json)]
pub async fn restore_version(id: String, side: Side, version: i64) -> Reply<Restoration> {
    signed_in(|admin, actor| async move { admin.restore(&actor, &id, side, Some(version)).await }).await
}
