//! Getting in for the first time, and what is kept of a secret.

use capstan_admin::Actor;
use chrono::TimeDelta;
use serde_json::json;
use sqlx::PgPool;

use crate::app::{App, Org, PASSWORD, text};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_link_creates_the_first_admin_once(pool: PgPool) {
    let app = App::start(pool).await;
    let link = app.admin.first_admin_link().await.unwrap().unwrap().url;
    let link_of_a_restart = app.admin.first_admin_link().await.unwrap().unwrap().url;
    assert!(link.starts_with("http://capstan.example.com/welcome/"));

    app.redeem(&link, json!({ "password": "short" })).await.invalid(&["email REQUIRED", "password INVALID"]);
    let form = json!({ "email": "Admin@Example.com", "password": PASSWORD });
    let browser = app.anonymous.signed_in_by(&app.redeem(&link, form).await);
    let me = browser.get("/api/me").await.ok();
    assert_eq!((&me["email"], &me["role"]), (&json!("admin@example.com"), &json!("admin")));

    for link in [link, link_of_a_restart] {
        let form = json!({ "email": "late@example.com", "password": PASSWORD });
        app.redeem(&link, form).await.refused(410, "LINK_EXPIRED");
    }
    assert!(app.admin.first_admin_link().await.unwrap().is_none());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_two_people_opening_the_first_link_at_once_one_gets_in(pool: PgPool) {
    let app = App::start(pool).await;
    let link = app.admin.first_admin_link().await.unwrap().unwrap().url;
    let redeem = |email| app.redeem(&link, json!({ "email": email, "password": PASSWORD }));

    let (one, other) = tokio::join!(redeem("one@example.com"), redeem("other@example.com"));
    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (200, 410));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_invited_person_chooses_a_password_and_signs_in_with_it(pool: PgPool) {
    let org = Org::start(pool).await;
    let invitation =
        org.admin.post("/api/people", json!({ "email": "new@example.com", "role": "member" })).await.ok();
    let link = text(&invitation["link"]["url"]);
    assert_eq!(invitation["person"]["status"], "invited");
    org.app.sign_in("new@example.com", "").await.refused(401, "SIGN_IN_FAILED");

    org.app.redeem(&link, json!({})).await.invalid(&["password REQUIRED"]);
    org.app.redeem(&link, json!({ "password": PASSWORD, "name": "New member" })).await.ok();
    assert_eq!(org.app.sign_in("new@example.com", PASSWORD).await.ok()["name"], "New member");
    org.app.redeem(&link, json!({ "password": PASSWORD })).await.refused(410, "LINK_EXPIRED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_link_dies_when_replaced_or_after_three_days(pool: PgPool) {
    let org = Org::start(pool).await;
    let first = text(&org.admin.act("/api/people/owner@example.com/link").await.ok()["url"]);
    let second = text(&org.admin.act("/api/people/owner@example.com/link").await.ok()["url"]);

    org.app.redeem(&first, json!({ "password": PASSWORD })).await.refused(410, "LINK_EXPIRED");
    org.app.clock.advance(TimeDelta::days(3));
    org.app.redeem(&second, json!({ "password": PASSWORD })).await.refused(410, "LINK_EXPIRED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn in_the_demo_a_link_needs_no_password(pool: PgPool) {
    let org = Org::start(pool).await;
    sqlx::query("UPDATE organization SET is_demo = true").execute(&org.app.pool).await.unwrap();
    let link = org.app.admin.person_link(&Actor::operator(), "admin@example.com").await.unwrap().url;

    assert_eq!(org.app.redeem(&link, json!({})).await.ok()["is_demo"], true);
    org.app.redeem(&link, json!({})).await.refused(410, "LINK_EXPIRED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_token_works_until_it_is_revoked_or_expires(pool: PgPool) {
    let org = Org::start(pool).await;
    let revoked = org.owner.post("/api/tokens", json!({ "name": "Laptop" })).await.ok();
    let expiring = org.owner.post("/api/tokens", json!({ "expires_at": "2030-01-08T14:10:00Z" })).await.ok();
    let scripts = [&revoked, &expiring].map(|token| org.app.anonymous.bearing(&token["token"]));
    for script in &scripts {
        assert_eq!(script.get("/api/me").await.ok()["email"], "owner@example.com");
    }
    assert_eq!(org.owner.column("/api/tokens", "last_used_at").await[0], "2030-01-07T14:10:00Z");

    org.owner.delete(&format!("/api/tokens/{}", text(&revoked["id"]))).await.ok();
    org.app.clock.advance(TimeDelta::days(1));
    for script in &scripts {
        script.get("/api/me").await.refused(401, "UNAUTHENTICATED");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn no_secret_is_stored_or_shown_a_second_time(pool: PgPool) {
    let org = Org::start(pool).await;
    org.app.browser("admin@example.com").await;
    let cookie = org.app.sign_in("admin@example.com", PASSWORD).await.header("set-cookie").to_owned();
    let link = text(&org.admin.act("/api/people/owner@example.com/link").await.ok()["url"]);
    let secrets = [
        PASSWORD,
        cookie.split(['=', ';']).nth(1).unwrap(),
        link.rsplit('/').next().unwrap(),
        &text(&org.admin.act("/api/tokens").await.ok()["token"]),
        &text(&org.admin.act("/api/agents/support/keys").await.ok()["key"]),
    ];

    let mut kept: String = sqlx::query_scalar(
        "SELECT concat((SELECT json_agg(t) FROM people t), (SELECT json_agg(t) FROM audit t),
                       (SELECT json_agg((t, encode(secret_hash, 'escape'))) FROM credentials t),
                       (SELECT json_agg((t, encode(secret_hash, 'escape'))) FROM runtime_keys t))",
    )
    .fetch_one(&org.app.pool)
    .await
    .unwrap();
    assert!(kept.contains("$argon2id$"));
    for path in ["/api/tokens", "/api/agents/support/keys", "/api/people", "/api/audit"] {
        kept += &org.admin.get(path).await.ok().to_string();
    }
    for secret in secrets {
        assert!(secret.len() > 20 && !kept.contains(secret), "{secret}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn upkeep_drops_expired_sign_ins_links_and_attempts(pool: PgPool) {
    let org = Org::start(pool).await;
    org.app.browser("admin@example.com").await;
    org.app.sign_in("nobody@example.com", "guess").await.refused(401, "SIGN_IN_FAILED");
    let kinds = "SELECT kind FROM credentials UNION SELECT 'attempt' FROM password_attempts ORDER BY 1";
    let after_upkeep = async || {
        org.app.admin.tick().await.unwrap();
        sqlx::query_scalar::<_, String>(kinds).fetch_all(&org.app.pool).await.unwrap()
    };

    assert_eq!(after_upkeep().await, ["attempt", "link", "session", "token"]);
    org.app.clock.advance(TimeDelta::days(14));
    assert_eq!(after_upkeep().await, ["token"]);
}
