use capstan_rules::Meter;
use rustix::process::Signal;
use serde_json::json;
use sqlx::PgPool;

use crate::program::{ADMIN, Capstan, eventually};
use crate::server::Server;

const DOLLAR: i64 = 1_000_000_000;

async fn requests_made(server: &Server, token: &str) -> u64 {
    let agents = server.get(token, "/api/agents").await;
    let hours = agents["items"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|agent| agent["traffic"]["ran"].as_array().unwrap());
    hours.map(|count| count.as_u64().unwrap()).sum()
}

#[tokio::test]
async fn its_link_signs_in_to_a_labelled_demo_whose_traffic_flows_in_a_directory_of_its_own() {
    let capstan = Capstan::new();
    let server = capstan.serve("--demo").await;

    let me = server.redeem(&server.link, json!({})).await.unwrap();
    assert_eq!((&me["role"], &me["is_demo"]), (&json!("admin"), &json!(true)));
    assert!(server.redeem(&server.link, json!({})).await.is_err());

    let token = capstan.run(&format!("token create --demo --email {ADMIN}")).await;
    let support = server.get(&token, "/api/agents?search=assistant").await;
    let hours = support["items"][0]["traffic"]["ran"].as_array().unwrap();
    assert!(hours.iter().take(23).all(|count| count != 0), "no day of history: {hours:?}");
    // Each look is compared with the last, since the total falls whenever an hour leaves the day.
    let mut last = u64::MAX;
    eventually(async || {
        let made = requests_made(&server, &token).await;
        made > std::mem::replace(&mut last, made)
    })
    .await;
    assert!(capstan.home().join(".local/share/capstan-demo").exists() && !capstan.cluster().exists());
}

#[sqlx::test(migrations = false)]
async fn a_restart_keeps_edits_and_collects_calls_that_were_held_before_it(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server = capstan.serve("--demo").await;
    let token = capstan.run(&format!("token create --email {ADMIN}")).await;
    let held = server.waiting_calls(&token).await;
    assert_eq!(held.len(), 3);
    let limits = "/api/agents/support/limits";
    server.send(&token, reqwest::Method::PUT, limits, json!({ "rate_limit_rpm": 299 })).await;
    server.stop(Signal::TERM).await;

    let server = capstan.serve("--demo").await;
    server.redeem(&server.link, json!({})).await.unwrap();
    assert_eq!(server.get(&token, limits).await["rate_limit_rpm"], 299);
    assert_eq!(server.waiting_calls(&token).await, held);
    let released = async || {
        server.get(&token, "/api/approvals?status=released").await["items"].as_array().unwrap().len()
    };
    let before = released().await;
    for call in &held {
        server.approve(&token, call).await;
    }
    eventually(async || released().await == before + held.len()).await;
}

#[sqlx::test(migrations = false)]
async fn it_starts_with_a_month_of_spending_approvals_tenants_and_gates_to_look_at(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server = capstan.serve("--demo").await;
    let token = capstan.run(&format!("token create --email {ADMIN}")).await;
    let get = async |path| server.get(&token, path).await;

    let meters: Vec<Meter> =
        serde_json::from_value(get("/api/agents/release-bot/limits").await["effective"].take()).unwrap();
    let nearly_spent = meters.iter().find(|meter| meter.id.as_str() == "releases").unwrap();
    // Just after a month begins there is little history in it, and the budget is small.
    assert!(nearly_spent.permille() > 750 || nearly_spent.limit < 110 * DOLLAR, "{nearly_spent:?}");
    assert!(nearly_spent.remaining() > 15 * DOLLAR, "live traffic would soon spend {nearly_spent:?}");

    for status in ["released", "denied"] {
        let decided = server.get(&token, &format!("/api/approvals?status={status}")).await;
        assert!(decided["items"][0].is_object(), "no call was {status}");
    }
    eventually(async || {
        let days = get("/api/usage?range=30d&group_by=day").await;
        let days = days["items"].as_array().unwrap();
        days.len() == 30 && days.iter().filter(|day| day["blocked"] != 0).count() > 5
    })
    .await;

    let acme = get("/api/tenants/acme").await;
    assert_eq!(acme["meters"][0]["overridden"], true);
    assert!(acme["meters"][1]["used"] != 0 && acme["meters"][4]["used"] != 0, "{acme}");
    assert_eq!(get("/api/tenants/umbrella").await["version"], 0);
    assert_eq!(get("/api/prices/unpriced").await["items"][0]["model"], "embed-preview");
    eventually(async || {
        let gates = get("/api/agents/support/gates").await;
        (0..2).all(|gate| gates["items"][gate]["busiest"][0]["key"].is_string())
    })
    .await;
}

#[sqlx::test(migrations = false)]
async fn it_refuses_a_database_that_has_real_people(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let token = capstan.admin_token().await;

    capstan.refuses("serve --demo", "holds real data").await;

    let server = capstan.serve("").await;
    assert_eq!(server.get(&token, "/api/me").await["is_demo"], false);
    assert_eq!(server.get(&token, "/api/agents").await["items"], json!([]));
}

#[sqlx::test(migrations = false)]
async fn it_refuses_another_programs_database_and_adds_no_table_to_it(pool: PgPool) {
    sqlx::query("CREATE TABLE orders ()").execute(&pool).await.unwrap();

    Capstan::on(&pool).refuses("serve --demo", "holds real data").await;

    let tables = sqlx::query_scalar("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'");
    let tables: Vec<String> = tables.fetch_all(&pool).await.unwrap();
    assert_eq!(tables, ["orders"]);
}

#[sqlx::test(migrations = false)]
async fn a_real_server_refuses_the_demos_database(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    capstan.serve("--demo").await.stop(Signal::TERM).await;

    capstan.refuses("serve", "holds the demo's data").await;
}
