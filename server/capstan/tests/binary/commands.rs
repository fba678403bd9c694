use futures::future::join_all;
use serde_json::json;
use sqlx::PgPool;

use crate::program::{ADMIN, Capstan};

#[tokio::test]
async fn people_and_tokens_are_made_while_the_server_runs() {
    let capstan = Capstan::new();
    let server = capstan.serve("").await;
    let password = json!({ "password": "a long enough password" });

    let link = capstan.run("people add --email owner@example.com --role member").await;
    assert!(link.starts_with(&server.url), "{link}");
    assert_eq!(server.redeem(&link, password.clone()).await.unwrap()["role"], "member");

    let another = capstan.run("people link --email owner@example.com").await;
    assert_eq!(server.redeem(&another, password).await.unwrap()["email"], "owner@example.com");

    let token = capstan.run("token create --email owner@example.com").await;
    assert_eq!(server.get(&token, "/api/me").await["email"], "owner@example.com");
}

#[tokio::test]
async fn with_no_server_commands_take_turns_to_run_postgres_and_leave_it_stopped() {
    let capstan = Capstan::new();
    let lines = ["admin", "member", "viewer"]
        .map(|role| format!("people add --email {role}@example.com --role {role}"));

    join_all(lines.iter().map(|line| capstan.run(line))).await;
    let token = capstan.run(&format!("token create --email {ADMIN}")).await;
    assert!(capstan.connect().await.is_err());

    let people = capstan.serve("").await.get(&token, "/api/people").await;
    assert_eq!(people["items"].as_array().unwrap().len(), 3);
}

#[sqlx::test(migrations = false)]
async fn mistakes_are_named_and_print_nothing_on_standard_output(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    capstan.admin_token().await;

    capstan.refuses("people add --email nobody --role admin", "cannot add nobody: email").await;
    capstan.refuses("people add --email a@example.com --role owner", "admin, member, viewer").await;
    capstan.refuses(&format!("people add --email {ADMIN} --role viewer"), "already").await;
    capstan.refuses("people link --email absent@example.com", "Nobody has the email").await;
    capstan.refuses("token create --email absent@example.com", "No active person").await;
}
