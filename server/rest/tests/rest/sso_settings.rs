//! Setting single sign-on up, and turning passwords off.

use capstan_admin::Actor;
use serde_json::json;
use sqlx::PgPool;

use crate::app::{Org, PASSWORD, text};
use crate::sso_flow::with_sso;
use crate::sso_provider::{Provider, SECRET, person, with};

const SSO: &str = "/api/org/sso";

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn settings_take_what_people_type_and_never_show_the_secret(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let typed = json!({
        "issuer": format!(" {}/ ", provider.issuer), "scopes": "email,  groups",
        "admin_groups": "ops, Site admins,", "viewer_groups": "cn=finance,dc=example;",
    });
    let saved = admin.put(SSO, typed).await.ok();
    assert_eq!(
        (&saved["issuer"], &saved["scopes"]),
        (&json!(provider.issuer), &json!("openid email groups"))
    );
    assert_eq!(saved["admin_groups"], json!(["ops", "Site admins"]));
    assert_eq!(saved["viewer_groups"], json!(["cn=finance,dc=example"]));
    assert_eq!(admin.put(SSO, &saved).await.ok(), saved);
    admin.put(SSO, json!({ "client_secret": SECRET })).await.ok();

    let words = admin.column("/api/audit?action=org.sso_saved", "words").await;
    assert_eq!((words.len(), &words[0]), (3, &json!("changed the client secret from “set” to “replaced”")));
    let row: String =
        sqlx::query_scalar("SELECT settings::text || encode(sealed_secret, 'escape') FROM single_sign_on")
            .fetch_one(&app.pool)
            .await
            .unwrap();
    assert!(!format!("{saved}{row}{}", admin.get("/api/audit").await.ok()).contains(SECRET));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn settings_that_cannot_work_are_not_saved(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = (Org::start(pool).await, Provider::start().await);
    admin.put(SSO, json!({})).await.invalid(&["issuer REQUIRED", "client_id REQUIRED"]);
    for (issuer, expected) in [
        (provider.issuer.replace("http:", "ftp:"), "https://"),
        (format!("{}?tenant=1", provider.issuer), "no user name"),
        (format!("{}/elsewhere", provider.issuer), "answered 404"),
        (format!("{}/long", provider.issuer), "longer than 1 MiB"),
    ] {
        let reply = admin.put(SSO, with(provider.settings(), "issuer", issuer)).await;
        reply.invalid(&["issuer INVALID"]);
        assert!(text(&reply.body["detail"]).contains(expected), "{}", reply.body);
    }
    assert_eq!(app.anonymous.get("/sso/start").await.header("location"), "/sign-in?refused=not_set_up");

    admin.put(SSO, provider.settings()).await.ok();
    admin
        .put(SSO, json!({ "issuer": Provider::start().await.issuer }))
        .await
        .invalid(&["client_secret REQUIRED"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn passwords_go_off_only_once_an_admin_has_used_these_settings(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let not_yet = async |change| {
        admin.put(SSO, with(change, "passwords_off", true)).await.invalid(&["passwords_off NOT_PROVEN"]);
    };
    assert_eq!(provider.sign_in(&app, person("owner", json!(["dev"]))).await, "member");
    not_yet(json!({})).await;
    assert_eq!(provider.sign_in(&app, person("admin", json!(["ops"]))).await, "admin");
    not_yet(json!({ "admin_groups": ["others"] })).await;

    admin.put(SSO, json!({ "passwords_off": true })).await.ok();
    admin.put(SSO, json!({ "client_secret": "rotated" })).await.ok();
    not_yet(Provider::start().await.settings()).await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn with_passwords_off_only_the_operators_link_for_an_admin_works(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let browser = app.browser("owner@example.com").await;
    assert_eq!(provider.sign_in(&app, person("admin", json!(["ops"]))).await, "admin");
    let earlier =
        admin.post("/api/people", json!({ "email": "two@example.com", "role": "admin" })).await.ok();
    let members = app.admin.person_link(&Actor::operator(), "outsider@example.com").await.unwrap();
    admin.put(SSO, json!({ "passwords_off": true })).await.ok();

    let change = json!({ "current_password": PASSWORD, "new_password": "another password" });
    for reply in [
        app.sign_in("owner@example.com", PASSWORD).await,
        browser.put("/api/me/password", change).await,
        app.redeem(&text(&earlier["link"]["url"]), json!({ "password": PASSWORD })).await,
        app.redeem(&members.url, json!({ "password": PASSWORD })).await,
        admin.act("/api/people/admin@example.com/link").await,
    ] {
        reply.refused(403, "PASSWORDS_OFF");
    }
    let invited =
        admin.post("/api/people", json!({ "email": "new@example.com", "role": "admin" })).await.ok();
    assert_eq!(invited["link"]["url"], "http://capstan.example.com/sign-in");

    let rescue = app.admin.person_link(&Actor::operator(), "admin@example.com").await.unwrap();
    let rescued = app.anonymous.signed_in_by(&app.redeem(&rescue.url, json!({})).await);
    app.redeem(&rescue.url, json!({})).await.refused(410, "LINK_EXPIRED");
    rescued.delete(SSO).await.ok();
    app.sign_in("owner@example.com", PASSWORD).await.ok();
}
