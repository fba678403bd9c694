use chrono::TimeDelta;
use futures::future::join_all;
use serde_json::json;
use sqlx::PgPool;

use crate::app::{App, Org, PASSWORD, PUBLIC_URL};

const OWNER: &str = "owner@example.com";

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn signing_out_ends_that_sign_in_and_no_other(pool: PgPool) {
    let Org { app, .. } = Org::start(pool).await;
    let laptop = app.browser(OWNER).await;
    let phone = app.anonymous.signed_in_by(&app.sign_in("Owner@Example.com", PASSWORD).await);

    assert!(laptop.delete("/api/session").await.header("set-cookie").contains("Max-Age=0"));
    laptop.get("/api/me").await.refused(401, "UNAUTHENTICATED");
    phone.get("/api/me").await.ok();

    app.clock.advance(TimeDelta::days(14));
    phone.get("/api/me").await.refused(401, "UNAUTHENTICATED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_cookie_is_hidden_from_scripts_and_secure_when_the_site_is(pool: PgPool) {
    let plain = App::start(pool.clone()).await;
    let https = App::start_at(pool, "https://capstan.example.com/").await;
    plain.person(OWNER, "member").await;
    plain.browser(OWNER).await;

    let reply = plain.sign_in(OWNER, PASSWORD).await;
    assert!(reply.header("set-cookie").ends_with("; HttpOnly; SameSite=Lax"));
    assert_eq!(reply.header("cache-control"), "no-store");
    let reply = https.sign_in(OWNER, PASSWORD).await;
    let cookie = reply.header("set-cookie");
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; HttpOnly; SameSite=Lax; Secure"));
    https.anonymous.signed_in_by(&reply).get("/api/me").await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_new_password_ends_the_other_sign_ins(pool: PgPool) {
    let Org { app, owner: token, .. } = Org::start(pool).await;
    let laptop = app.browser(OWNER).await;
    let phone = app.anonymous.signed_in_by(&app.sign_in(OWNER, PASSWORD).await);
    let change = |current, new| {
        laptop.put("/api/me/password", json!({ "current_password": current, "new_password": new }))
    };

    change("not my password", "another long one").await.invalid(&["current_password WRONG_PASSWORD"]);
    change(PASSWORD, "short").await.invalid(&["new_password INVALID"]);
    phone.get("/api/me").await.ok();
    change(PASSWORD, "another long one").await.ok();

    phone.get("/api/me").await.refused(401, "UNAUTHENTICATED");
    laptop.get("/api/me").await.ok();
    token.get("/api/me").await.ok();
    app.sign_in(OWNER, PASSWORD).await.refused(401, "SIGN_IN_FAILED");
    app.sign_in(OWNER, "another long one").await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn ten_guesses_are_shared_by_all_nodes_and_reveal_no_account(pool: PgPool) {
    let Org { app, .. } = Org::start(pool).await;
    let other_node = app.another_node().await;
    app.browser(OWNER).await;

    let mut replies = Vec::new();
    for email in [OWNER, "nobody@example.com"] {
        let guesses =
            [&app, &other_node].into_iter().cycle().take(12).map(|node| node.sign_in(email, "a guess"));
        let mut guesses: Vec<_> =
            join_all(guesses).await.into_iter().map(|reply| (reply.status, reply.body)).collect();
        guesses.sort_by_key(|(status, _)| *status);
        assert_eq!(guesses.iter().filter(|(status, _)| *status == 401).count(), 10);
        replies.push(guesses);
    }
    assert_eq!(replies[0], replies[1]);

    let throttled = app.sign_in(OWNER, PASSWORD).await;
    throttled.refused(429, "SIGN_IN_THROTTLED");
    assert_eq!(throttled.header("retry-after"), "900");
    app.clock.advance(TimeDelta::minutes(15));
    app.sign_in(OWNER, PASSWORD).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_link_lets_a_locked_out_person_back_in_and_ends_their_old_sign_ins(pool: PgPool) {
    let Org { app, .. } = Org::start(pool).await;
    let lost_laptop = app.browser(OWNER).await;
    join_all((0..10).map(|_| app.sign_in(OWNER, "a guess"))).await;
    app.sign_in(OWNER, PASSWORD).await.refused(429, "SIGN_IN_THROTTLED");

    app.browser(OWNER).await;
    app.sign_in(OWNER, PASSWORD).await.ok();
    lost_laptop.get("/api/me").await.refused(401, "UNAUTHENTICATED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn another_sites_page_cannot_use_the_cookie(pool: PgPool) {
    let org = Org::start(pool).await;
    let browser = org.app.browser(OWNER).await;
    let pause = "/api/agents/support/pause";

    for (header, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://other.example.com"),
    ] {
        browser.with(header, value).act(pause).await.refused(403, "CROSS_SITE_REQUEST");
    }
    let forged_sign_in = org.app.anonymous.with("sec-fetch-site", "cross-site");
    forged_sign_in
        .post("/api/session", json!({ "email": OWNER, "password": PASSWORD }))
        .await
        .refused(403, "CROSS_SITE_REQUEST");
    org.agent.call("search").await.ok();

    browser.with("sec-fetch-site", "same-origin").act(pause).await.ok();
    browser.with("origin", PUBLIC_URL).act(pause).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_flood_of_sign_ins_under_many_emails_is_shed_and_agents_are_still_served(pool: PgPool) {
    let org = crate::app::Org::start(pool).await;
    let guess = async |number| org.app.sign_in(&format!("nobody{number}@example.com"), PASSWORD).await.status;
    let flood = futures::future::join_all((0..200).map(guess));
    let (statuses, decision) = futures::future::join(flood, org.agent.call("search")).await;
    decision.ok();
    assert!(
        statuses.contains(&503) && statuses.iter().all(|status| [401, 503].contains(status)),
        "{statuses:?}"
    );
}
