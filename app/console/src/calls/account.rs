//! Signing in and out, and the reader's own password and tokens.

use capstan_contract::{CreatedToken, LinkPurpose, Me, Token};
use leptos::{prelude::*, server_fn::codec::Json};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::{anyone, every_page, set_cookie, signed_in};

#[server(prefix = "/_console", endpoint = "sign_in", input = Json)]
pub async fn sign_in(body: Value) -> Reply<()> {
    anyone(|admin| async move {
        admin.sign_in(&body).await.map(|session| set_cookie(&admin.session_cookie(&session)))
    })
    .await
}

/// Leaves the link unused, so that a mail scanner or a chat preview cannot spend it.
#[server(prefix = "/_console", endpoint = "read_link", input = Json)]
pub async fn read_link(secret: String) -> Reply<LinkPurpose> {
    anyone(|admin| async move { admin.link_purpose(&secret).await }).await
}

#[server(prefix = "/_console", endpoint = "redeem_link", input = Json)]
pub async fn redeem_link(body: Value) -> Reply<()> {
    anyone(|admin| async move {
        admin.redeem_link(&body).await.map(|session| set_cookie(&admin.session_cookie(&session)))
    })
    .await
}

#[server(prefix = "/_console", endpoint = "sign_out", input = Json)]
pub async fn sign_out() -> Reply<()> {
    signed_in(|admin, actor| async move {
        admin.sign_out(&actor).await.map(|()| set_cookie(&admin.cleared_session_cookie()))
    })
    .await
}

#[server(prefix = "/_console", endpoint = "whoami", input = Json)]
pub async fn whoami() -> Reply<Me> {
    signed_in(|admin, actor| async move { admin.me(&actor).await }).await
}

#[server(prefix = "/_console", endpoint = "change_password", input = Json)]
pub async fn change_password(body: Value) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.change_password(&actor, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "list_tokens", input = Json)]
pub async fn list_tokens() -> Reply<Vec<Token>> {
    signed_in(|admin, actor| async move {
        let (admin, actor) = (&admin, &actor);
        every_page(|page| async move { admin.tokens(actor, &page).await }).await
    })
    .await
}

#[server(prefix = "/_console", endpoint = "create_token", input = Json)]
pub async fn create_token(body: Value) -> Reply<CreatedToken> {
    signed_in(|admin, actor| async move { admin.create_token(&actor, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "revoke_token", input = Json)]
pub async fn revoke_token(id: String) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.revoke_token(&actor, &id).await }).await
}
