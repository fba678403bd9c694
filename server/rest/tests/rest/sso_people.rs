//! Whose account a provider's user gets, and in what role.

use std::time::Duration;

use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::Org;
use crate::sso_flow::with_sso;
use crate::sso_provider::{Provider, person, with};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_account_is_linked_once_and_only_by_a_verified_email(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let owner = || person("owner", json!(["dev"]));
    for unverified in [json!(false), json!("false"), Value::Null] {
        assert_eq!(
            provider.sign_in(&app, with(owner(), "email_verified", unverified)).await,
            "unverified_email"
        );
    }
    assert_eq!(provider.sign_in(&app, with(owner(), "email", "Owner@Example.com")).await, "member");
    assert_eq!(provider.sign_in(&app, with(owner(), "sub", "second")).await, "linked_to_another");
    assert_eq!(provider.sign_in(&app, with(owner(), "email", "admin@example.com")).await, "member");

    assert_eq!(admin.column("/api/audit?action=person.sso_linked", "subject").await, ["owner@example.com"]);
    assert_eq!(admin.column("/api/people", "status").await, ["invited", "invited", "active", "invited"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_provider_silent_on_verification_adds_people_but_links_only_whoever_is_signed_in(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    let silent = |name| with(person(name, json!(["dev"])), "email_verified", Value::Null);
    assert_eq!(
        provider.sign_in(&app, with(silent("new"), "email_verified", false)).await,
        "unverified_email"
    );
    assert_eq!(provider.sign_in(&app, silent("new")).await, "member");

    let browser = app.browser("owner@example.com").await;
    for (browser, claims, expected) in [
        (browser.clone(), silent("admin"), "unverified_email"),
        (browser.clone(), with(silent("owner"), "email_verified", false), "unverified_email"),
        (browser.with("sec-fetch-site", "cross-site"), silent("owner"), "unverified_email"),
        (browser.with("sec-fetch-site", "same-origin"), silent("owner"), "member"),
        (app.anonymous.clone(), silent("owner"), "member"),
    ] {
        assert_eq!(provider.go(&browser, "", claims).await.outcome(&app).await, expected);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn roles_follow_groups_at_each_sign_in(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    for (groups, expected) in [
        (json!(["sales"]), "no_group"),
        (json!(["finance", "ops"]), "admin"),
        (json!(["finance"]), "viewer"),
        (Value::Null, "no_group"),
    ] {
        assert_eq!(provider.sign_in(&app, person("new", groups)).await, expected);
    }
    assert_eq!(
        admin.column("/api/audit?actor=new@example.com", "words").await,
        [
            "signed in, and their groups changed the role from “admin” to “viewer”",
            "joined through single sign-on as admin"
        ]
    );
    admin.put("/api/org/sso", json!({ "default_role": "member" })).await.ok();
    assert_eq!(provider.sign_in(&app, person("new", json!([]))).await, "member");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn groups_never_remove_the_last_admin(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    assert_eq!(provider.sign_in(&app, person("admin", json!([]))).await, "no_group");
    assert_eq!(provider.sign_in(&app, person("admin", json!(["dev"]))).await, "admin");
    assert_eq!(provider.sign_in(&app, person("new", json!(["ops"]))).await, "admin");
    assert_eq!(provider.sign_in(&app, person("admin", json!(["dev"]))).await, "member");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn with_no_groups_named_only_invited_people_get_in_and_keep_their_roles(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let none = json!({ "admin_groups": [], "member_groups": "", "viewer_groups": null });
    admin.put("/api/org/sso", none).await.ok();
    assert_eq!(provider.sign_in(&app, person("viewer", json!(["ops"]))).await, "viewer");
    assert_eq!(provider.sign_in(&app, person("new", json!(["ops"]))).await, "no_group");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_deactivated_person_stays_out_until_reactivated(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let owner = || person("owner", json!(["dev"]));
    assert_eq!(provider.sign_in(&app, owner()).await, "member");
    for name in ["owner", "viewer"] {
        admin.act(&format!("/api/people/{name}@example.com/deactivate")).await.ok();
        assert_eq!(provider.sign_in(&app, person(name, json!(["ops"]))).await, "deactivated");
    }
    assert_eq!(provider.sign_in(&app, with(owner(), "email", "renamed@example.com")).await, "deactivated");

    admin.act("/api/people/owner@example.com/reactivate").await.ok();
    assert_eq!(provider.sign_in(&app, with(owner(), "sub", "rehired")).await, "member");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_address_that_only_lowers_to_anothers_gets_no_account(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    for (name, lookalike) in [("kate", "\u{212a}ate"), ("åsa", "\u{212b}sa")] {
        let invitation = json!({ "email": format!("{name}@example.com"), "role": "member" });
        admin.post("/api/people", invitation).await.ok();
        assert_eq!(provider.sign_in(&app, person(lookalike, json!(["dev"]))).await, "no_email");
        assert_eq!(provider.sign_in(&app, person(name, json!(["dev"]))).await, "member");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn with_passwords_off_trusting_a_silent_provider_lets_invited_and_reactivated_people_in(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let silent = || with(person("owner", json!(["dev"])), "email_verified", Value::Null);
    let save = async |change: Value| admin.put("/api/org/sso", change).await.ok()["trust_emails"].clone();
    assert_eq!(provider.sign_in(&app, person("admin", json!(["ops"]))).await, "admin");
    assert_eq!(save(json!({ "passwords_off": true })).await, false);
    assert_eq!(provider.sign_in(&app, silent()).await, "unverified_email");

    assert_eq!(save(json!({ "trust_emails": true })).await, true);
    assert_eq!(
        admin.column("/api/audit?action=org.sso_saved", "words").await[0],
        "changed trust in the provider’s emails from “off” to “on”"
    );
    assert_eq!(provider.sign_in(&app, with(silent(), "email_verified", false)).await, "unverified_email");
    assert_eq!(provider.sign_in(&app, silent()).await, "member");
    assert_eq!(provider.sign_in(&app, with(silent(), "sub", "rehired")).await, "linked_to_another");
    admin.act("/api/people/owner@example.com/deactivate").await.ok();
    admin.act("/api/people/owner@example.com/reactivate").await.ok();
    assert_eq!(provider.sign_in(&app, with(silent(), "sub", "rehired")).await, "member");

    assert_eq!(save(json!({ "passwords_off": false })).await, true);
    assert_eq!(save(Provider::start().await.settings()).await, false);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_missing_groups_claim_refuses_an_admin_and_gives_others_the_default_role(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    admin.put("/api/org/sso", json!({ "default_role": "viewer" })).await.ok();
    for (name, groups, expected) in [
        ("admin", Value::Null, "groups_not_sent"),
        ("new", json!(["ops"]), "admin"),
        ("new", Value::Null, "groups_not_sent"),
        ("owner", Value::Null, "viewer"),
    ] {
        assert_eq!(provider.sign_in(&app, person(name, groups)).await, expected, "{name}");
    }
    assert_eq!(admin.column("/api/audit?actor=new@example.com", "action").await, ["person.joined"]);
    assert_eq!(provider.sign_in(&app, person("new", json!([]))).await, "viewer");
    assert_eq!(provider.sign_in(&app, person("admin", json!([]))).await, "admin");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_sign_in_that_changes_nobody_does_not_wait_for_the_ledger(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    let usual = [("admin", "ops", "admin"), ("owner", "dev", "member")];
    let others = [("admin", "dev", "admin"), ("owner", "sales", "no_group"), ("new", "sales", "no_group")];
    for (name, group, expected) in usual {
        assert_eq!(provider.sign_in(&app, person(name, json!([group]))).await, expected);
    }
    let mut holder = app.pool.begin().await.unwrap();
    sqlx::query("SELECT 1 FROM ledger FOR UPDATE").execute(&mut *holder).await.unwrap();
    for (name, group, expected) in usual.into_iter().chain(others) {
        let sign_in = provider.sign_in(&app, person(name, json!([group])));
        assert_eq!(tokio::time::timeout(Duration::from_secs(20), sign_in).await.unwrap(), expected);
    }
    holder.rollback().await.unwrap();
}
