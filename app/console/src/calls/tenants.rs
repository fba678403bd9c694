use capstan_contract::{Page, QuotaResetQuery, QuotasView, Tenant, TenantQuery};
use leptos::{prelude::*, server_fn::codec::Json};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

#[server(prefix = "/_console", endpoint = "list_tenants", input = Json)]
pub async fn list_tenants(query: TenantQuery) -> Reply<(Page<Tenant>, QuotasView)> {
    signed_in(|admin, actor| async move {
        Ok((admin.tenants(&actor, &query).await?, admin.quotas(&actor).await?))
    })
    .await
}

#[server(prefix = "/_console", endpoint = "read_tenant", input = Json)]
pub async fn read_tenant(id: String) -> Reply<(Tenant, QuotasView)> {
    signed_in(
        |admin, actor| async move { Ok((admin.tenant(&actor, &id).await?, admin.quotas(&actor).await?)) },
    )
    .await
}

#[server(prefix = "/_console", endpoint = "save_tenant", input = Json)]
pub async fn save_tenant(id: String, body: Value, version: i64) -> Reply<Tenant> {
    signed_in(|admin, actor| async move { admin.save_tenant(&actor, &id, &body, Some(version)).await }).await
}

#[server(prefix = "/_console", endpoint = "remove_tenant", input = Json)]
pub async fn remove_tenant(id: String) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.delete_tenant(&actor, &id).await }).await
}

#[server(prefix = "/_console", endpoint = "reset_tenant", input = Json)]
pub async fn reset_tenant(id: String, query: QuotaResetQuery) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.reset_tenant(&actor, &id, &query).await.map(drop) }).await
}

#[server(prefix = "/_console", endpoint = "save_quotas", input = Json)]
pub async fn save_quotas(body: Value, version: i64) -> Reply<QuotasView> {
    signed_in(|admin, actor| async move { admin.save_quotas(&actor, &body, Some(version)).await }).await
}
