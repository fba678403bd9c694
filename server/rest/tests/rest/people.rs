use serde_json::json;
use sqlx::PgPool;

use crate::app::{App, Org, PASSWORD, text};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn deactivating_a_person_ends_their_sign_ins_tokens_and_keys(pool: PgPool) {
    let org = Org::start(pool).await;
    let browser = org.app.browser("owner@example.com").await;
    let their_key = org.key("support", json!({ "person": "owner@example.com" })).await;
    let link = text(&org.admin.act("/api/people/owner@example.com/link").await.ok()["url"]);
    their_key.call("search").await.ok();
    let nothing_of_theirs_works = async || {
        browser.get("/api/me").await.refused(401, "UNAUTHENTICATED");
        org.owner.get("/api/me").await.refused(401, "UNAUTHENTICATED");
        their_key.call("search").await.refused(401, "UNAUTHENTICATED");
        org.app.sign_in("owner@example.com", PASSWORD).await.refused(401, "SIGN_IN_FAILED");
        org.app.redeem(&link, json!({ "password": PASSWORD })).await.refused(410, "LINK_EXPIRED");
    };

    assert_eq!(org.admin.act("/api/people/owner@example.com/deactivate").await.ok()["status"], "deactivated");
    nothing_of_theirs_works().await;
    org.admin.act("/api/people/owner@example.com/link").await.refused(409, "DEACTIVATED");
    // They made this key, but it names nobody: it is the agent's.
    org.agent.call("search").await.ok();

    let invitation = org.admin.act("/api/people/owner@example.com/reactivate").await.ok();
    nothing_of_theirs_works().await;
    org.app.redeem(&text(&invitation["link"]["url"]), json!({ "password": PASSWORD })).await.ok();
    org.admin.act("/api/people/owner@example.com/reactivate").await.refused(409, "NOT_DEACTIVATED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_last_admin_stays(pool: PgPool) {
    let Org { admin, app: _app, .. } = Org::start(pool).await;
    admin.act("/api/people/admin@example.com/deactivate").await.refused(409, "LAST_ADMIN");
    admin.put("/api/people/admin@example.com", json!({ "role": "member" })).await.refused(409, "LAST_ADMIN");

    admin.put("/api/people/owner@example.com", json!({ "role": "admin" })).await.ok();
    admin.put("/api/people/admin@example.com", json!({ "role": "member" })).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_admins_all_stepping_down_at_once_one_stays(pool: PgPool) {
    let app = App::start(pool).await;
    let mut admins = Vec::new();
    for email in ["a@example.com", "b@example.com", "c@example.com", "d@example.com"] {
        admins.push((app.person(email, "admin").await, format!("/api/people/{email}/deactivate")));
    }

    let replies = futures::future::join_all(admins.iter().map(|(admin, path)| admin.act(path))).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 409]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_new_role_holds_from_the_next_request(pool: PgPool) {
    let org = Org::start(pool).await;
    org.owner.act("/api/agents/support/pause").await.ok();
    org.admin.put("/api/people/owner@example.com", json!({ "role": "viewer" })).await.ok();

    org.owner.act("/api/agents/support/resume").await.refused(403, "FORBIDDEN");
    org.owner.get("/api/agents/release").await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_invitation_adds_nobody(pool: PgPool) {
    let org = Org::start(pool).await;
    let form = json!({ "email": "no at sign", "role": "boss", "name": "two\nlines", "team": "x" });
    org.admin.post("/api/people", form).await.invalid(&[
        "email INVALID",
        "role INVALID",
        "name INVALID",
        "team UNKNOWN_FIELD",
    ]);
    let again = json!({ "email": "VIEWER@example.com", "role": "admin" });
    org.admin.post("/api/people", again).await.refused(409, "ALREADY_EXISTS");

    assert_eq!(org.admin.column("/api/people", "role").await, ["admin", "member", "member", "viewer"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn holdings_say_what_a_deactivation_would_end_and_what_it_would_leave(pool: PgPool) {
    let org = Org::start(pool).await;
    let (keys, holdings) = ("/api/agents/support/keys", "/api/people/owner@example.com/holdings");
    let earlier = org.admin.get(holdings).await.ok()["other_keys_made"].as_i64().unwrap();
    let own = org.owner.post(keys, json!({ "person": "owner@example.com" })).await.ok();
    org.owner.post(keys, json!({})).await.ok();

    let before = org.admin.get(holdings).await.ok();
    assert_eq!(crate::user::column(&before["keys"], "id"), [own["id"].clone()]);
    assert_eq!([&before["tokens"], &before["other_keys_made"]], [1, earlier + 1]);
    assert_eq!(crate::user::column(&before["agents"], "has_other_owner"), [false]);

    org.admin.act("/api/people/owner@example.com/deactivate").await.ok();
    let after = org.admin.get(holdings).await.ok();
    assert_eq!((&after["keys"], &after["tokens"]), (&json!([]), &json!(0)));
    assert_eq!(after["other_keys_made"], before["other_keys_made"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_link_stops_working_when_its_maker_is_no_longer_an_admin(pool: PgPool) {
    let org = Org::start(pool).await;
    for (email, is_demoted) in [("demoted@example.com", true), ("gone@example.com", false)] {
        let leaver = org.app.person(email, "admin").await;
        let link = text(&leaver.act("/api/people/admin@example.com/link").await.ok()["url"]);
        if is_demoted {
            org.admin.put(&format!("/api/people/{email}"), json!({ "role": "member" })).await.ok();
        } else {
            org.admin.act(&format!("/api/people/{email}/deactivate")).await.ok();
        }
        org.app.redeem(&link, json!({ "password": PASSWORD })).await.refused(410, "LINK_EXPIRED");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_new_name_is_audited_however_it_comes_and_a_listed_person_saves_back(pool: PgPool) {
    let org = Org::start(pool).await;
    let link = text(&org.admin.act("/api/people/admin@example.com/link").await.ok()["url"]);
    org.app.redeem(&link, json!({ "password": PASSWORD, "name": "On call" })).await.ok();
    assert_eq!(org.admin.column("/api/audit", "after").await[1]["name"], "On call");

    let mut person = org.admin.get("/api/people?cursor=").await.ok()["items"][0].clone();
    person["name"] = json!(null);
    assert_eq!(org.admin.put("/api/people/admin@example.com", person).await.ok()["name"], "");
}
