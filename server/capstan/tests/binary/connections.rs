//! Clients that are slow, idle or many.

use std::time::Duration;

use futures::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::program::{Capstan, eventually, patiently};
use crate::server::Server;

const PROBE: &str = "GET /healthz HTTP/1.1\r\nHost: capstan\r\n\r\n";
const HALF_A_HEAD: &str = "GET /healthz HTTP/1.1\r\nHost: cap";
const HOOK: &str = "/v1/hooks/claude-code";

async fn send(server: &Server, text: &str) -> TcpStream {
    let mut connection = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
    connection.write_all(text.as_bytes()).await.unwrap();
    connection
}

/// All that the server says before it hangs up.
async fn until_closed(mut connection: TcpStream) -> String {
    let mut said = Vec::new();
    drop(patiently(connection.read_to_end(&mut said)).await);
    String::from_utf8(said).unwrap()
}

#[sqlx::test(migrations = false)]
async fn a_client_that_is_silent_stops_in_its_headers_or_stays_idle_is_hung_up_on(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server = capstan.serve("--client-timeout-seconds 1").await;

    let clients = ["", HALF_A_HEAD, PROBE].map(async |text| until_closed(send(&server, text).await).await);
    let said = tokio::time::timeout(Duration::from_secs(20), join_all(clients)).await.unwrap();

    assert_eq!(said[..2], ["", ""]);
    assert!(said[2].starts_with("HTTP/1.1 200"), "{said:?}");
}

#[sqlx::test(migrations = false)]
async fn a_caller_may_wait_for_its_answer_for_longer_than_it_may_be_idle(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let (token, setup) = (capstan.admin_token().await, capstan.serve("").await);
    let key = setup.agent_with_refund_cap(&token, 0, "ask").await;

    let server = capstan.serve("--client-timeout-seconds 1").await;

    assert_eq!(server.refund(&key, 2).await, "CALL_CAP_ASK");
}

#[sqlx::test(migrations = false)]
async fn headers_past_64_kib_get_431(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server = capstan.serve("").await;

    for (kib, status) in [(63, 200), (65, 431)] {
        let request = server.request(Method::GET, "/healthz").header("x-padding", "x".repeat(kib << 10));
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[cfg(target_os = "linux")]
#[sqlx::test(migrations = false)]
async fn a_client_that_leaves_its_reply_unread_gives_up_its_place(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    std::fs::create_dir_all(capstan.home().join("built/pkg")).unwrap();
    std::fs::File::create(capstan.home().join("built/pkg/large")).unwrap().set_len(1 << 30).unwrap();
    let server = capstan.serve("--site-dir built --max-connections 1 --client-timeout-seconds 1").await;

    let mut deaf = send(&server, &PROBE.replace("/healthz", "/pkg/large")).await;
    deaf.read_u8().await.unwrap();

    eventually(async || server.status_of("/api/me").await == 401).await;
}

#[sqlx::test(migrations = false)]
async fn at_the_limit_idle_connections_make_way_and_none_delays_a_stop(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server =
        capstan.serve("--max-connections 3 --client-timeout-seconds 3600 --drain-seconds 3600").await;
    let idlers = async || join_all(["", HALF_A_HEAD, PROBE].map(|text| send(&server, text))).await;
    let first = idlers().await;

    assert_eq!(server.status_of("/api/me").await, 401);

    join_all(first.into_iter().map(until_closed)).await;
    let _more = idlers().await;
    server.stop(Signal::TERM).await;
}

#[sqlx::test(migrations = false)]
async fn when_every_connection_is_busy_others_get_503_the_hook_denies_and_probes_answer(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let token = capstan.admin_token().await;
    let (server, other) = tokio::join!(capstan.serve("--max-connections 1"), capstan.serve(""));
    let key = other.agent_with_refund_cap(&token, 0, "ask").await;

    let crowd = async {
        eventually(async || !other.waiting_calls(&token).await.is_empty()).await;
        let post = |path| server.request(Method::POST, path).bearer_auth(&key).json(&json!({})).send();
        let refusal = post("/v1/authorize").await.unwrap();
        assert_eq!((refusal.status().as_u16(), refusal.headers().contains_key("retry-after")), (503, true));
        let refusal: Value = refusal.json().await.unwrap();
        assert_eq!((&refusal["code"], &refusal["decision"]), (&json!("OVERLOADED"), &json!("block")));
        let hook = post(HOOK).await.unwrap().error_for_status().unwrap().text().await.unwrap();
        assert!(hook.contains("\"deny\"") && hook.contains("Too many requests"), "{hook}");
        assert_eq!(server.status_of("/readyz").await, 200);
        other.approve(&token, &other.waiting_calls(&token).await[0]).await;
    };
    let (answer, ()) = tokio::join!(server.refund(&key, 100), crowd);

    assert_eq!(answer, "allow");
    assert_eq!(server.refund(&key, 0).await, "CALL_CAP_ASK");
}
