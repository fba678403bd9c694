//! Programs and schemas of different ages.

use capstan_admin::{Admin, SecretKey};
use capstan_engine::{Clock, Engine, MIGRATOR};
use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::net::TcpListener;

use crate::program::{ADMIN, Capstan};
use crate::released::{self, note};
use crate::server::succeed;

#[sqlx::test(migrations = false)]
async fn three_nodes_that_start_together_on_an_empty_database_migrate_it_once(pool: PgPool) {
    let capstan = Capstan::on(&pool);

    let nodes = join_all([(); 3].map(|()| capstan.serve(""))).await;

    let rows = released::rows(&pool).await;
    assert_eq!(rows["_sqlx_migrations"].len(), MIGRATOR.iter().count());
    assert_eq!((rows["organization"].len(), rows["ledger"].len()), (1, 1));
    let mut admins = 0;
    for (number, node) in nodes.iter().enumerate() {
        assert_eq!(node.status_of("/readyz").await, 200);
        let form = json!({ "email": format!("{number}@example.com"), "password": "a long enough password" });
        admins += usize::from(node.redeem(&node.link, form).await.is_ok());
    }
    assert_eq!(admins, 1);
}

#[sqlx::test(migrator = "MIGRATOR")]
async fn a_database_from_a_newer_capstan_is_refused_by_every_command_and_left_as_it_is(pool: PgPool) {
    released::migrate_from_the_future(&pool).await;
    let (capstan, before) = (Capstan::on(&pool), released::rows(&pool).await);

    let for_somebody = ["people add --role admin", "people link", "token create"];
    let for_somebody = for_somebody.map(|command| format!("{command} --email {ADMIN}"));
    for command in for_somebody.iter().map(String::as_str).chain(["serve", "serve --demo", "backup copy"]) {
        capstan.refuses(command, "migration 9999, from a newer Capstan").await;
    }

    assert_eq!(released::rows(&pool).await, before);
}

#[sqlx::test(migrations = false)]
async fn a_running_node_stops_with_a_failure_when_a_newer_one_migrates(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server = capstan.serve("").await;

    released::migrate_from_the_future(&pool).await;

    assert_eq!(server.ended().await.code(), Some(1));
}

#[sqlx::test(migrations = false)]
async fn a_database_of_the_first_release_opens_whole_and_goes_on_counting(pool: PgPool) {
    let before = released::install(&pool).await;
    for table in
        ["agents", "cells", "tallies", "calls", "approvals", "usage_records", "traffic_sums", "audit"]
    {
        assert!(!before[table].is_empty(), "{table}");
    }

    let token = Capstan::on(&pool).run(&format!("token create --email {ADMIN}")).await;
    released::assert_whole(&pool, &before).await;

    // The clock stands where it did then, so that no window has ended and no held call has expired.
    let engine = Engine::start(pool, Clock::fake(note("time").parse().unwrap())).await.unwrap();
    let admin = Admin::new(engine, "http://capstan", SecretKey::parse(note("secret key")).unwrap());
    assert_eq!(admin.locked_secrets().await.unwrap(), [""; 0]);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, capstan_rest::router(admin)).await.unwrap() });
    let client = capstan_admin::direct_client().build().unwrap();
    let request = |method, path: &str| client.request(method, format!("{url}{path}"));
    let get = async |path: &str| succeed(request(Method::GET, path).bearer_auth(&token)).await;
    let as_agent = async |path: &str, body: Value| -> Value {
        let reply = request(Method::POST, path).bearer_auth(note("runtime key")).json(&body).send();
        reply.await.unwrap().json().await.unwrap()
    };
    let used = async |id: &str| {
        let limits = get("/api/agents/support/limits").await;
        limits["effective"].as_array().unwrap().iter().find(|limit| limit["id"] == id).unwrap()["used"]
            .clone()
    };

    assert_eq!((used("refunds").await, used("tokens").await), (json!(2), json!(42 + 1700)));
    assert_eq!(get("/api/calls").await["items"].as_array().unwrap().len(), before["calls"].len());
    let settlement = json!({ "id": note("reservation"), "input_tokens": 100, "output_tokens": 8 });
    assert_eq!(as_agent("/v1/usage", settlement).await["settled"], true);
    assert_eq!(used("tokens").await, 42 + 108);
    assert_eq!(as_agent("/v1/gates/throttle", json!({ "in": { "user": "u1" } })).await["port"], "deny");

    let refund = json!({ "tool": "stripe/refund", "session_id": "one", "arguments": { "amount": 30 } });
    let held = &get("/api/approvals?status=pending").await["items"][0];
    let approve = format!("/api/approvals/{}/approve", held["id"].as_str().unwrap());
    succeed(request(Method::POST, &approve).bearer_auth(&token)).await;
    assert_eq!(as_agent("/v1/authorize", refund.clone()).await["decision"], "allow");
    assert_eq!(as_agent("/v1/authorize", refund).await["code"], "CALL_CAP_ASK");
}
