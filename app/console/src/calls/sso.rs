//! Single sign-on's settings.

use capstan_contract::SsoView;
use leptos::{prelude::*, server_fn::codec::Json};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

#[server(prefix = "/_console", endpoint = "read_sso", input = Json)]
pub async fn read_sso() -> Reply<SsoView> {
    signed_in(|admin, actor| async move { admin.sso(&actor).await }).await
}

#[server(prefix = "/_console", endpoint = "save_sso", input = Json)]
pub async fn save_sso(body: Value) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.save_sso(&actor, &body).await.map(drop) }).await
}

#[server(prefix = "/_console", endpoint = "remove_sso", input = Json)]
pub async fn remove_sso() -> Reply<()> {
    signed_in(|admin, actor| async move { admin.remove_sso(&actor).await }).await
}
