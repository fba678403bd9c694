//! People, and the organization's settings.

use capstan_contract::{Holdings, Invitation, OneTimeLink, OrgLimitsView, OrgSettings, Person};
use capstan_rules::retention::Retention;
use leptos::{prelude::*, server_fn::codec::Json};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::{everyone, signed_in};

#[server(prefix = "/_console", endpoint = "list_people", input = Json)]
pub async fn list_people() -> Reply<Vec<Person>> {
    signed_in(|admin, actor| async move { everyone(&admin, &actor).await }).await
}

#[server(prefix = "/_console", endpoint = "invite_person", input = Json)]
pub async fn invite_person(body: Value) -> Reply<Invitation> {
    signed_in(|admin, actor| async move { admin.invite(&actor, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "update_person", input = Json)]
pub async fn update_person(email: String, body: Value) -> Reply<Person> {
    signed_in(|admin, actor| async move { admin.update_person(&actor, &email, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "create_link", input = Json)]
pub async fn create_link(email: String) -> Reply<OneTimeLink> {
    signed_in(|admin, actor| async move { admin.person_link(&actor, &email).await }).await
}

#[server(prefix = "/_console", endpoint = "read_holdings", input = Json)]
pub async fn read_holdings(email: String) -> Reply<Holdings> {
    signed_in(|admin, actor| async move { admin.holdings(&actor, &email).await }).await
}

#[server(prefix = "/_console", endpoint = "deactivate_person", input = Json)]
pub async fn deactivate_person(email: String) -> Reply<Person> {
    signed_in(|admin, actor| async move { admin.deactivate(&actor, &email).await }).await
}

#[server(prefix = "/_console", endpoint = "reactivate_person", input = Json)]
pub async fn reactivate_person(email: String) -> Reply<Invitation> {
    signed_in(|admin, actor| async move { admin.reactivate(&actor, &email).await }).await
}

/// With the warning that deletion has yet to begin.
type Kept = (Retention, Option<String>);
pub type Settings = (OrgSettings, OrgLimitsView, Kept);

#[cfg(feature = "ssr")]
async fn kept(
    admin: &capstan_admin::Admin,
    actor: &capstan_admin::Actor,
) -> Result<Kept, capstan_contract::Problem> {
    Ok((admin.retention(actor).await?.periods, admin.retention_warning(actor).await?))
}

#[server(prefix = "/_console", endpoint = "read_settings", input = Json)]
pub async fn read_settings() -> Reply<Settings> {
    signed_in(|admin, actor| async move {
        Ok((admin.settings(&actor).await?, admin.org_limits(&actor).await?, kept(&admin, &actor).await?))
    })
    .await
}

/// Unless the admin is sure, a change that deletes something is not saved, and the `Err` says what.
#[server(prefix = "/_console", endpoint = "save_retention", input = Json)]
pub async fn save_retention(body: Value, is_sure: bool) -> Reply<Result<Kept, String>> {
    signed_in(move |admin, actor| async move {
        if !is_sure && let Some(deletes) = admin.retention_question(&actor, &body).await? {
            return Ok(Err(deletes));
        }
        admin.save_retention(&actor, &body).await?;
        kept(&admin, &actor).await.map(Ok)
    })
    .await
}

#[server(prefix = "/_console", endpoint = "save_settings", input = Json)]
pub async fn save_settings(body: Value) -> Reply<OrgSettings> {
    signed_in(|admin, actor| async move { admin.save_settings(&actor, &body).await }).await
}
