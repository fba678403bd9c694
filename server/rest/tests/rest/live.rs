use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};
use crate::gates::with_gates;
use crate::tenants::{take, with_quotas};
use crate::user::{User, column};

/// Only so that a broken stream fails the test rather than hangs it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Tab {
    response: reqwest::Response,
    unread: String,
}

impl Tab {
    pub async fn open(user: &User, query: &str) -> Self {
        let request = user.request(Method::GET, &format!("/api/live{query}")).timeout(PATIENCE);
        Self { response: request.send().await.unwrap().error_for_status().unwrap(), unread: String::new() }
    }

    /// `None` once the server has ended the stream.
    async fn next(&mut self) -> Option<Value> {
        loop {
            match self.unread.clone().split_once('\n') {
                Some((line, rest)) => {
                    self.unread = rest.to_owned();
                    if let Some(data) = line.strip_prefix("data: ") {
                        return Some(serde_json::from_str(data).unwrap());
                    }
                }
                None => self.unread += str::from_utf8(&self.response.chunk().await.unwrap()?).unwrap(),
            }
        }
    }

    pub async fn next_of(&mut self, kind: &str) -> Value {
        loop {
            if let Some(event) = self.next().await.expect("the stream ended").get(kind) {
                return event.clone();
            }
        }
    }

    pub async fn read_to_end(mut self) {
        while self.next().await.is_some() {}
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_on_one_node_moves_the_meters_watched_on_another(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(3, "block")]).await;
    let other_node = org.app.another_node().await;
    let owner = other_node.browser("owner@example.com").await;
    let mut tab = Tab::open(&owner, "?agent=support&agents=true&org=true").await;
    assert_eq!(tab.next_of("agent").await["effective"][0]["used"], 0);
    assert_eq!(tab.next_of("org").await[0]["fullest"], json!([]));

    org.agent.call("stripe/refund").await.ok();
    assert_eq!(tab.next_of("agent").await["effective"][0]["used"], 1);
    assert_eq!(tab.next_of("agents").await[0]["fullest"]["used"], 1);
    assert_eq!(tab.next_of("org").await[0]["fullest"][0]["meter"]["used"], 1);

    org.set_org_caps(&[refunds(2, "block")]).await;
    assert_eq!(
        tab.next_of("policy").await["version"],
        org.admin.get("/api/org/limits").await.ok()["version"]
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_tab_gets_only_what_its_person_may_see(pool: PgPool) {
    let org = Org::start(pool).await;
    org.hold("stripe/refund").await;
    // While this is open, the read that all tabs share holds every agent.
    let _sees_all = Tab::open(&org.admin, "?agents=true").await;

    for (user, waiting, agents) in [
        (&org.admin, 1, vec!["release", "support"]),
        (&org.owner, 1, vec!["support"]),
        (&org.outsider, 0, vec!["release"]),
        (&org.viewer, 0, vec!["release", "support"]),
    ] {
        let mut tab = Tab::open(user, "?agents=true").await;
        assert_eq!(tab.next_of("inbox").await["waiting"], waiting);
        assert_eq!(column(&tab.next_of("agents").await, "id"), agents);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_inbox_follows_holds_and_answers(pool: PgPool) {
    let org = Org::start(pool).await;
    let mut tab = Tab::open(&org.owner, "").await;
    assert_eq!(tab.next_of("inbox").await["waiting"], 0);

    let approval = org.hold("stripe/refund").await;
    assert_eq!(tab.next_of("inbox").await["waiting"], 1);
    org.admin.act(&format!("{approval}/deny")).await.ok();
    assert_eq!(tab.next_of("inbox").await["waiting"], 0);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stream_ends_when_its_access_does_or_the_server_stops(pool: PgPool) {
    let org = Org::start(pool).await;
    let browser = org.app.browser("viewer@example.com").await;
    let signed_out = Tab::open(&browser, "").await;
    let deactivated = Tab::open(&org.outsider, "").await;
    let no_longer_owner = Tab::open(&org.owner, "?agent=support").await;
    let mut staying = Tab::open(&org.admin, "?agent=support").await;
    staying.next_of("inbox").await;

    browser.delete("/api/session").await.ok();
    org.admin.act("/api/people/outsider@example.com/deactivate").await.ok();
    org.admin.put("/api/agents/support", json!({ "owners": [] })).await.ok();
    for tab in [signed_out, deactivated, no_longer_owner] {
        tab.read_to_end().await;
    }

    org.hold("stripe/refund").await;
    assert_eq!(staying.next_of("inbox").await["waiting"], 1);
    org.app.admin.close_streams();
    staying.read_to_end().await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn one_person_cannot_open_streams_without_end(pool: PgPool) {
    let org = Org::start(pool).await;
    let _open = futures::future::join_all((0..32).map(|_| Tab::open(&org.viewer, ""))).await;

    org.viewer.get("/api/live").await.refused(429, "TOO_MANY_STREAMS");
    Tab::open(&org.owner, "").await.next_of("inbox").await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn watched_tenants_move_with_their_traffic_for_admins_and_viewers_only(pool: PgPool) {
    let org = with_quotas(pool).await;
    let mut tab = Tab::open(&org.viewer, "?tenants=vip%0AAcme,%20Inc.").await;
    assert_eq!(column(&tab.next_of("tenants").await, "id"), ["vip", "Acme, Inc."]);

    take(&org.agent, "Acme, Inc.", "storage", 4096).await.ok();
    assert_eq!(tab.next_of("tenants").await[1]["meters"][4]["used"], 4096);
    org.owner.get("/api/live?tenants=vip").await.refused(403, "FORBIDDEN");
    org.viewer.get(&format!("/api/live?tenants={}", "t%0A".repeat(101))).await.invalid(&["tenants INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_watched_gate_shows_its_keys_as_they_run(pool: PgPool) {
    let org = with_gates(pool).await;
    let mut tab = Tab::open(&org.owner, "?agent=support&gates=true").await;
    assert_eq!(tab.next_of("gates").await[0]["busiest"], json!([]));

    org.agent.post("/v1/gates/throttle", json!({ "in": { "userId": "u1" } })).await.ok();
    assert_eq!(column(&tab.next_of("gates").await[0]["busiest"], "key"), ["u1"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_tab_can_watch_only_some_agents_and_hear_of_every_decision(pool: PgPool) {
    let org = Org::start(pool).await;
    let mut tab = Tab::open(&org.admin, "?agents=true&only=release&calls=true").await;
    let agents = tab.next_of("agents").await;
    assert_eq!(column(&agents, "id"), ["release"]);
    let before = tab.next_of("calls").await["revision"].as_i64();

    org.agent.call("stripe/refund").await.ok();
    assert!(tab.next_of("calls").await["revision"].as_i64() > before);
    org.admin.get("/api/live?agents=true&only=not%20an%20id").await.refused(422, "INVALID_INPUT");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_cannot_open_streams_without_end(pool: PgPool) {
    let org = Org::start(pool).await;
    let (admin, mut open) = (&org.app.admin, Vec::new());
    for number in 0..32 {
        let (email, operator) = (format!("viewer{number}@example.com"), capstan_admin::Actor::operator());
        admin.invite(&operator, &json!({ "email": email, "role": "viewer" })).await.unwrap();
        let token = admin.create_token(&admin.actor_for(&operator, &email).await.unwrap(), &json!({})).await;
        let actor = admin.actor_by_token(&token.unwrap().token).await.unwrap().unwrap();
        for _ in 0..32 {
            open.push(admin.live(&actor, Default::default()).await.unwrap());
        }
    }
    org.owner.get("/api/live").await.refused(503, "OVERLOADED");
}
