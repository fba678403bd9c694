//! Access is taken away on one node, and the person's streams are open on another.

use chrono::TimeDelta;
use serde_json::json;
use sqlx::PgPool;

use crate::app::{App, Org, text};
use crate::live::Tab;
use crate::user::User;

/// A stream that is under way, so that its end is not a refusal to begin.
async fn watching(user: &User, query: &str) -> Tab {
    let mut tab = Tab::open(user, query).await;
    tab.next_of("inbox").await;
    tab
}

async fn two_nodes(pool: PgPool) -> (Org, App) {
    let org = Org::start(pool).await;
    let far = org.app.another_node().await;
    (org, far)
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn revoking_a_token_ends_its_streams_and_no_others(pool: PgPool) {
    let (org, far) = two_nodes(pool).await;
    let (gone, kept) = (org.owner.act("/api/tokens").await.ok(), org.owner.act("/api/tokens").await.ok());
    let revoked = watching(&far.anonymous.bearing(&gone["token"]), "").await;
    let mut staying = watching(&far.anonymous.bearing(&kept["token"]), "").await;

    org.owner.delete(&format!("/api/tokens/{}", text(&gone["id"]))).await.ok();
    revoked.read_to_end().await;
    org.hold("stripe/refund").await;
    assert_eq!(staying.next_of("inbox").await["waiting"], 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_ends_when_its_token_expires(pool: PgPool) {
    let org = Org::start(pool).await;
    let expires_at = org.app.admin.engine().now() + TimeDelta::hours(1);
    let token = org.owner.post("/api/tokens", json!({ "expires_at": expires_at })).await.ok();
    let tab = watching(&org.app.anonymous.bearing(&token["token"]), "").await;

    org.app.clock.advance(TimeDelta::hours(1));
    tab.read_to_end().await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn deactivation_ends_the_streams_of_a_browser_and_of_a_token(pool: PgPool) {
    let (org, far) = two_nodes(pool).await;
    let token = org.owner.act("/api/tokens").await.ok();
    let by_browser = watching(&far.browser("owner@example.com").await, "").await;
    let by_token = watching(&far.anonymous.bearing(&token["token"]), "").await;

    org.admin.act("/api/people/owner@example.com/deactivate").await.ok();
    by_browser.read_to_end().await;
    by_token.read_to_end().await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn signing_out_or_changing_the_password_ends_a_browsers_streams(pool: PgPool) {
    let (org, far) = two_nodes(pool).await;
    let link = text(&org.admin.act("/api/people/owner@example.com/link").await.ok()["url"]);
    org.app.redeem(&link, json!({ "password": "the first password" })).await.ok();
    let sign_in = || org.app.sign_in("owner@example.com", "the first password");
    let (here, elsewhere) = (sign_in().await, sign_in().await);
    let own = watching(&far.anonymous.signed_in_by(&here), "").await;
    let others = watching(&far.anonymous.signed_in_by(&elsewhere), "").await;
    let browser = org.app.anonymous.signed_in_by(&here);

    let change = json!({ "current_password": "the first password", "new_password": "the second password" });
    browser.put("/api/me/password", change).await.ok();
    others.read_to_end().await;
    browser.delete("/api/session").await.ok();
    own.read_to_end().await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_lower_role_ends_the_streams_that_it_could_not_open_and_narrows_the_rest(pool: PgPool) {
    let (org, far) = two_nodes(pool).await;
    org.hold("stripe/refund").await;
    let token = org.app.person("second@example.com", "admin").await.act("/api/tokens").await.ok();
    let second = far.anonymous.bearing(&token["token"]);
    let (agent, tenants) =
        (watching(&second, "?agent=support").await, watching(&second, "?tenants=vip").await);
    let mut list = Tab::open(&second, "?agents=true").await;
    assert_eq!(list.next_of("inbox").await["waiting"], 1);
    assert_ne!(list.next_of("agents").await, json!([]));

    org.admin.put("/api/people/second@example.com", json!({ "role": "member" })).await.ok();
    agent.read_to_end().await;
    tenants.read_to_end().await;
    assert_eq!(list.next_of("inbox").await["waiting"], 0);
    assert_eq!(list.next_of("agents").await, json!([]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_former_owner_hears_no_more_of_the_agent(pool: PgPool) {
    let (org, far) = two_nodes(pool).await;
    org.hold("stripe/refund").await;
    let owner = far.browser("owner@example.com").await;
    let agent = watching(&owner, "?agent=support&gates=true").await;
    let mut list = Tab::open(&owner, "?agents=true").await;
    assert_eq!(list.next_of("inbox").await["waiting"], 1);
    assert_ne!(list.next_of("agents").await, json!([]));

    org.admin.put("/api/agents/support", json!({ "owners": [] })).await.ok();
    agent.read_to_end().await;
    assert_eq!(list.next_of("inbox").await["waiting"], 0);
    assert_eq!(list.next_of("agents").await, json!([]));
}
