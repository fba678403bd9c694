//! The way out to the provider and back, and every answer that must not sign anybody in.

use chrono::TimeDelta;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::Org;
use crate::sso_provider::{NOW, Provider, person, with};

pub async fn with_sso(pool: PgPool) -> (Org, Provider) {
    let (org, provider) = (Org::start(pool).await, Provider::start().await);
    org.admin.put("/api/org/sso", provider.settings()).await.ok();
    (org, provider)
}

fn developer() -> Value {
    person("new", json!(["dev"]))
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn any_node_finishes_a_sign_in_once(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    let stored = async || -> i64 {
        sqlx::query_scalar("SELECT count(*) FROM finished_sign_ins").fetch_one(&app.pool).await.unwrap()
    };
    let trip = provider.go(&app.anonymous, "", developer()).await;
    assert_eq!(trip.asked["scope"], "openid email profile");
    assert_eq!(trip.asked["code_challenge_method"], "S256");
    assert_eq!(trip.asked["redirect_uri"], "http://capstan.example.com/sso/callback");
    assert_eq!(stored().await, 0);

    assert_eq!(trip.outcome(&app.another_node().await).await, "member");
    assert_eq!(trip.outcome(&app).await, "expired");
    assert_eq!(stored().await, 1);
    app.clock.advance(TimeDelta::minutes(30));
    app.admin.tick().await.unwrap();
    assert_eq!((stored().await, trip.outcome(&app).await.as_str()), (0, "expired"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_answer_works_only_in_the_browser_that_asked(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    let theirs = provider.go(&app.anonymous, "", developer()).await;
    let mut mine = provider.go(&app.anonymous, "", developer()).await;
    let state = mine.asked["state"].clone();

    assert_eq!(app.anonymous.get(&theirs.callback).await.header("location"), "/sign-in?refused=expired");
    for (callback, expected) in [
        (theirs.callback.clone(), "expired"),
        ("/sso/callback?code=code-1".into(), "expired"),
        (format!("/sso/callback?code=code-0&state={state}"), "misconfigured"),
        (format!("/sso/callback?error=access_denied&state={state}"), "declined"),
        (mine.callback.clone(), "member"),
    ] {
        mine.callback = callback;
        assert_eq!(mine.outcome(&app).await, expected, "{}", mine.callback);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_token_that_does_not_verify_signs_nobody_in(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    for (claim, value) in [
        ("nonce", json!("another")),
        ("nonce", Value::Null),
        ("aud", json!("another")),
        ("aud", json!(["capstan", "another"])),
        ("azp", json!("another")),
        ("iss", json!("https://example.com")),
        ("exp", json!(NOW)),
        ("sub", json!("")),
    ] {
        assert_eq!(provider.sign_in(&app, with(developer(), claim, value)).await, "invalid_token", "{claim}");
    }
    provider.said.lock().unwrap().signs_with_another_key = true;
    assert_eq!(provider.sign_in(&app, developer()).await, "invalid_token");
    assert_eq!(admin.column("/api/people", "email").await.len(), 4);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn claims_are_read_in_the_forms_that_providers_send(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    for (claim, value) in [
        ("exp", json!(1_894_029_000.5)),
        ("auth_time", json!(NOW)),
        ("updated_at", json!(NOW)),
        ("updated_at", json!("2030-01-01T00:00:00.000Z")),
        ("email_verified", json!("true")),
        ("aud", json!(["capstan", "project"])),
        ("groups", json!("dev")),
        ("groups", json!([7, 42])),
        ("other", json!({ "score": 0.25, "big": u64::MAX, "list": [-1] })),
    ] {
        let claims = with(with(developer(), "azp", "capstan"), claim, value);
        assert_eq!(provider.sign_in(&app, claims).await, "member", "{claim}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn userinfo_gives_what_the_token_lacks(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let told = async |in_token: Value, user_info: Value| {
        let trip = provider.go(&app.anonymous, "", in_token).await;
        provider.said.lock().unwrap().user_info = user_info;
        trip.outcome(&app).await
    };
    let bare = || json!({ "sub": "new" });
    assert_eq!(told(bare(), bare()).await, "no_email");
    assert_eq!(told(bare(), with(developer(), "updated_at", NOW)).await, "member");
    assert_eq!(told(json!({ "sub": "new", "groups": ["finance"] }), developer()).await, "viewer");
    assert_eq!(told(bare(), person("another", json!(["ops"]))).await, "invalid_token");
    assert_eq!(told(bare(), Value::Null).await, "unreachable");
    let unvouched = json!({ "sub": "two", "email": "owner@example.com" });
    assert_eq!(told(unvouched, person("two", json!(["dev"]))).await, "unverified_email");
    let owner = |verified: Value| with(person("owner", json!(["dev"])), "email_verified", verified);
    let no_address = |verified| json!({ "sub": "owner", "email_verified": verified });
    assert_eq!(told(no_address(true), owner(json!(false))).await, "unverified_email");
    assert_eq!(told(no_address(false), owner(json!(true))).await, "unverified_email");
    let silent = json!({ "sub": "owner", "email": "owner@example.com", "groups": ["dev"] });
    assert_eq!(told(no_address(true), silent).await, "unverified_email");
    assert_eq!(told(no_address(true), owner(json!(true))).await, "member");

    admin.put("/api/org/sso", json!({ "groups_claim": "realm_access.roles" })).await.ok();
    assert_eq!(told(bare(), with(bare(), "realm_access", json!({ "roles": ["ops"] }))).await, "admin");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_page_that_was_asked_for_survives_if_it_is_on_this_site(pool: PgPool) {
    let (Org { app, .. }, provider) = with_sso(pool).await;
    for (next, claims, expected) in [
        ("/approvals%3Ftab%3Ddecided", developer(), "/approvals?tab=decided"),
        ("/audit", person("new", json!([])), "/sign-in?refused=no_group&next=%2Faudit"),
        ("//example.com", developer(), "/"),
        ("https://example.com", developer(), "/"),
        ("/%5Cexample.com", developer(), "/"),
    ] {
        let trip = provider.go(&app.anonymous, &format!("?next={next}"), claims).await;
        assert_eq!(trip.finish(&app).await.header("location"), expected);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn starts_share_a_discovery_for_a_minute_or_until_the_settings_change(pool: PgPool) {
    let (Org { app, admin, .. }, provider) = with_sso(pool).await;
    let starts_lead_to = async |expected: &str| {
        provider.said.lock().unwrap().discoveries = 0;
        let start = || app.anonymous.get("/sso/start");
        let (one, two) = tokio::join!(start(), start());
        for reply in [one, two] {
            assert!(reply.header("location").contains(expected), "{}", reply.header("location"));
        }
        provider.said.lock().unwrap().discoveries
    };
    assert_eq!(starts_lead_to("/authorize").await, 1);
    app.clock.advance(TimeDelta::seconds(59));
    assert_eq!(starts_lead_to("/authorize").await, 0);
    admin.put("/api/org/sso", json!({ "scopes": "groups" })).await.ok();
    assert_eq!(starts_lead_to("openid+groups").await, 1);

    provider.said.lock().unwrap().is_down = true;
    app.clock.advance(TimeDelta::minutes(1));
    assert_eq!(starts_lead_to("refused=unreachable").await, 1);
    provider.said.lock().unwrap().is_down = false;
    app.clock.advance(TimeDelta::seconds(5));
    assert_eq!(starts_lead_to("/authorize").await, 1);
}
