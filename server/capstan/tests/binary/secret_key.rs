//! Where the key that encrypts upstreams' credentials comes from, and how upstreams are reached.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use axum::{Json, Router};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;
use sqlx::PgPool;
use tokio::net::TcpListener;

use crate::program::Capstan;
use crate::server::Server;

pub const KEY_FILE: &str = ".local/share/capstan/secret-key";
const UPSTREAM: &str = "/api/upstreams/main";

async fn opens_the_credential(server: &Server, token: &str) -> bool {
    server.get(token, UPSTREAM).await["api_key_problem"].is_null()
}

#[sqlx::test(migrations = false)]
async fn servers_make_one_private_key_file_and_any_node_that_is_given_it_opens_credentials(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let token = capstan.admin_token().await;
    assert!(!capstan.home().join(".local").exists(), "a command made a data directory");

    let (first, second) = tokio::join!(capstan.serve(""), capstan.serve(""));
    let upstream = json!({ "kind": "openai", "url": "https://models.example.com", "api_key": "sk-1" });
    first.send(&token, Method::PUT, UPSTREAM, upstream).await;
    assert!(opens_the_credential(&second, &token).await);
    first.stop(Signal::TERM).await;
    second.stop(Signal::TERM).await;
    let file = capstan.home().join(KEY_FILE);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 1);

    let by_variable =
        Capstan::on(&pool).with("CAPSTAN_SECRET_KEY", fs::read_to_string(&file).unwrap().trim());
    let by_file = Capstan::on(&pool).with("CAPSTAN_SECRET_KEY_FILE", file.to_str().unwrap());
    for given in [by_variable, by_file] {
        assert!(opens_the_credential(&given.serve("").await, &token).await);
        assert!(!given.home().join(KEY_FILE).exists());
    }
    assert!(!opens_the_credential(&Capstan::on(&pool).serve("").await, &token).await);
}

#[tokio::test]
async fn a_key_that_is_short_missing_or_given_twice_stops_the_start() {
    let short = Capstan::new().with("CAPSTAN_SECRET_KEY", "hunter2");
    assert!(!short.refuses("serve", "at least 32 random characters").await.contains("hunter2"));
    short.refuses("serve --secret-key-file key", "not both").await;

    let capstan = Capstan::new();
    capstan.refuses("serve --secret-key-file absent", "cannot use the secret key in absent").await;
    fs::write(capstan.home().join("secret-key"), "").unwrap();
    capstan.refuses("serve --data-dir .", "at least 32 random characters").await;
}

async fn provider_with(models: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let router =
        Router::new().fallback(move || async move { Json(json!({ "data": vec![json!({}); models] })) });
    tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
    url
}

#[sqlx::test(migrations = false)]
async fn a_loopback_upstream_needs_neither_the_proxy_nor_any_root_certificate(pool: PgPool) {
    let (upstream, proxy) = (provider_with(2).await, provider_with(7).await);
    let capstan = Capstan::on(&pool).with("HTTP_PROXY", &proxy).with("SSL_CERT_FILE", "absent.pem");
    let (token, server) = (capstan.admin_token().await, capstan.serve("").await);

    for url in [upstream.replace("127.0.0.1", "localhost"), upstream] {
        server.send(&token, Method::PUT, UPSTREAM, json!({ "kind": "openai", "url": url })).await;
        let test = server.send(&token, Method::POST, &format!("{UPSTREAM}/test"), json!({})).await;
        assert_eq!(test["detail"], "It works, and lists 2 models.");
    }
}
