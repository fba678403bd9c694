use std::fs::{File, read_to_string};

use reqwest::Method;
use serde_json::Value;
use sqlx::{AssertSqlSafe, ConnectOptions, PgPool};

use crate::program::{Capstan, eventually, patiently};
use crate::server::Server;

const VARIABLE: &str = "CAPSTAN_METRICS_TOKEN";
const TOKEN: &str = "the-token-of-the-scraper";

async fn status(server: &Server, token: &str) -> u16 {
    server.request(Method::GET, "/metrics").bearer_auth(token).send().await.unwrap().status().as_u16()
}

async fn metric(server: &Server, series: &str) -> Option<u64> {
    let reply = server.request(Method::GET, "/metrics").bearer_auth(TOKEN).send().await.unwrap();
    let text = reply.error_for_status().unwrap().text().await.unwrap();
    let prefix = format!("capstan_{series} ");
    text.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
}

/// Makes the test's database unreachable.
async fn cut_off(pool: &PgPool) {
    let options = pool.connect_options();
    let database = options.get_database().unwrap();
    let mut outside = (*options).clone().database("postgres").connect().await.unwrap();
    for statement in [
        format!(r#"ALTER DATABASE "{database}" ALLOW_CONNECTIONS false"#),
        format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{database}'"),
    ] {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut outside).await.unwrap();
    }
}

#[sqlx::test(migrations = false)]
async fn metrics_are_off_until_a_token_is_set_and_then_take_only_that_token(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let admin = capstan.admin_token().await;
    let closed = capstan.serve("").await;
    assert_eq!([status(&closed, "").await, status(&closed, &admin).await], [404; 2]);

    let open = Capstan::on(&pool).with(VARIABLE, &format!("{TOKEN}\n")).serve("").await;
    assert_eq!(open.status_of("/metrics").await, 401);
    for (token, expected) in [(TOKEN, 200), (&TOKEN[1..], 401), (&admin, 401)] {
        assert_eq!(status(&open, token).await, expected);
    }
    let error = Capstan::on(&pool).with(VARIABLE, "hunter2").refuses("serve", "16 or more").await;
    assert!(!error.contains("hunter2"));
}

#[sqlx::test(migrations = false)]
async fn metrics_follow_decisions_and_waiters_and_outlast_the_database(pool: PgPool) {
    let capstan = Capstan::on(&pool).with(VARIABLE, TOKEN);
    let (server, admin) = (capstan.serve("").await, capstan.admin_token().await);
    let key = server.agent_with_refund_cap(&admin, 1, "ask").await;
    assert_eq!(server.refund(&key, 0).await, "allow");
    let approve = async {
        eventually(async || metric(&server, "waiters").await == Some(1)).await;
        assert_eq!(metric(&server, "pending_approvals").await, Some(1));
        server.approve(&admin, &server.waiting_calls(&admin).await[0]).await;
    };
    assert_eq!(tokio::join!(server.refund(&key, 60), approve).0, "allow");
    for (series, expected) in [
        (r#"decisions_total{verdict="allow",code="none"}"#, 2),
        (r#"decisions_total{verdict="ask",code="CALL_CAP_ASK"}"#, 1),
        (r#"decisions_total{verdict="block",code="CALL_CAP_EXCEEDED"}"#, 0),
        ("decision_duration_seconds_count", 3),
        ("waiters", 0),
        ("pending_approvals", 0),
        ("queue_depth", 0),
        ("store_up", 1),
    ] {
        assert_eq!(metric(&server, series).await, Some(expected), "{series}");
    }

    cut_off(&pool).await;
    assert_eq!(server.refund(&key, 0).await, "STORE_UNAVAILABLE");
    let uncapped = server.send(&key, Method::POST, "/v1/authorize", serde_json::json!({ "tool": "search" }));
    assert_eq!(uncapped.await["degraded"], true);
    for (series, expected) in [
        ("store_up", Some(0)),
        ("pending_approvals", None),
        ("degraded_decisions_total", Some(1)),
        (r#"undecided_total{reason="store"}"#, Some(1)),
    ] {
        assert_eq!(metric(&server, series).await, expected, "{series}");
    }
}

#[sqlx::test(migrations = false)]
async fn json_logs_are_one_object_a_line_down_to_the_reason_for_failing(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let (log, mut serve) = (capstan.home().join("log"), capstan.command("serve --log-format json"));
    serve.stderr(File::create(&log).unwrap());
    let server = patiently(Server::start(serve)).await;
    let key = server.agent_with_refund_cap(&capstan.admin_token().await, 1, "block").await;
    assert_eq!(server.refund(&key, 0).await, "allow");
    cut_off(&pool).await;
    server.refund(&key, 0).await;
    drop(server);

    let logged = read_to_string(log).unwrap();
    let lines: Vec<Value> = logged.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let degraded = lines.iter().find(|line| line["message"] == "quota.store_degraded").unwrap();
    assert!(degraded["level"] == "WARN" && degraded["timestamp"].is_string(), "{degraded}");
    assert_eq!(degraded["requests"], 1);

    let failing = Capstan::on(&pool).with("CAPSTAN_LOG_FORMAT", "JSON").with(VARIABLE, "short");
    let error = failing.refuses("serve", VARIABLE).await;
    assert_eq!(serde_json::from_str::<Value>(error.lines().last().unwrap()).unwrap()["level"], "ERROR");
    Capstan::new().refuses("serve --log-format xml", "text, json").await;
}
