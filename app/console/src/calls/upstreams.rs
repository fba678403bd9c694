//! The model providers and MCP servers that the gateway forwards to.

use capstan_contract::{UpstreamTest, UpstreamView};
use leptos::{prelude::*, server_fn::codec::Json};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

#[server(prefix = "/_console", endpoint = "list_upstreams", input = Json)]
pub async fn list_upstreams() -> Reply<Vec<UpstreamView>> {
    signed_in(|admin, actor| async move { admin.all_upstreams(&actor).await }).await
}

#[server(prefix = "/_console", endpoint = "save_upstream", input = Json)]
pub async fn save_upstream(name: String, body: Value, is_new: bool) -> Reply<UpstreamView> {
    signed_in(move |admin, actor| async move {
        match is_new {
            true => admin.add_upstream(&actor, &name, &body).await,
            false => admin.save_upstream(&actor, &name, &body).await,
        }
    })
    .await
}

#[server(prefix = "/_console", endpoint = "test_upstream", input = Json)]
pub async fn test_upstream(name: String) -> Reply<UpstreamTest> {
    signed_in(|admin, actor| async move { admin.test_upstream(&actor, &name).await }).await
}

#[server(prefix = "/_console", endpoint = "delete_upstream", input = Json)]
pub async fn delete_upstream(name: String) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.delete_upstream(&actor, &name).await }).await
}
