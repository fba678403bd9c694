//! The channels that notices go to, and their delivery log.

use capstan_contract::{Channel, Delivery};
use leptos::{prelude::*, server_fn::codec::Json};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

/// The channels and, for an admin, the newest of the log.
pub type Notifications = (Vec<Channel>, Vec<Delivery>);

#[server(prefix = "/_console", endpoint = "read_notifications", input = Json)]
pub async fn read_notifications() -> Reply<Notifications> {
    use capstan_contract::{DeliveryQuery, PageQuery, Role};
    signed_in(|admin, actor| async move {
        let channels = admin.channels(&actor, &PageQuery::default()).await?.items;
        let newest = DeliveryQuery { limit: Some(50), ..DeliveryQuery::default() };
        let log = if actor.role() == Role::Admin {
            admin.deliveries(&actor, &newest).await?.items
        } else {
            Vec::new()
        };
        Ok((channels, log))
    })
    .await
}

/// Gives the signing secret, if the save made one.
#[server(prefix = "/_console", endpoint = "save_channel", input = Json)]
pub async fn save_channel(id: Option<String>, body: Value) -> Reply<Option<String>> {
    signed_in(
        |admin, actor| async move { Ok(admin.save_channel(&actor, id.as_deref(), &body).await?.secret) },
    )
    .await
}

#[server(prefix = "/_console", endpoint = "test_channel", input = Json)]
pub async fn test_channel(id: String) -> Reply<Delivery> {
    signed_in(|admin, actor| async move { admin.test_channel(&actor, &id).await }).await
}

#[server(prefix = "/_console", endpoint = "delete_channel", input = Json)]
pub async fn delete_channel(id: String) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.delete_channel(&actor, &id).await }).await
}
