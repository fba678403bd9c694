use std::fs;
use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use reqwest::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use rustix::process::Signal;
use serde_json::json;
use sqlx::PgPool;

use crate::program::{ADMIN, Capstan, PROGRAM, eventually, patiently};

#[sqlx::test(migrations = false)]
async fn the_first_start_migrates_and_prints_a_link_that_makes_the_first_admin_once(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let server = capstan.serve("").await;
    assert_eq!(server.status_of("/healthz").await, 200);
    assert_eq!(server.status_of("/readyz").await, 200);

    let form = json!({ "email": ADMIN, "password": "a long enough password" });
    let admin = server.redeem(&server.link, form.clone()).await.unwrap();
    assert_eq!((&admin["role"], &admin["is_demo"]), (&json!("admin"), &json!(false)));
    assert!(server.redeem(&server.link, form).await.is_err());
    server.stop(Signal::TERM).await;

    let server = capstan.serve("").await;
    assert_eq!(server.link, server.url);
    assert!(!capstan.cluster().exists());
}

#[sqlx::test(migrations = false)]
async fn open_hands_the_browser_a_link_under_the_public_url(pool: PgPool) {
    let capstan = Capstan::on(&pool).with("CAPSTAN_PUBLIC_URL", "https://capstan.example.com/");
    let home = capstan.home().to_owned();
    for opener in ["xdg-open", "open"] {
        fs::write(home.join(opener), "#!/bin/sh\nprintf %s \"$1\" > opened\n").unwrap();
        fs::set_permissions(home.join(opener), fs::Permissions::from_mode(0o700)).unwrap();
    }
    let capstan = capstan.with("PATH", home.to_str().unwrap());

    let server = capstan.serve("--open").await;

    assert!(server.link.starts_with("https://capstan.example.com/welcome/"), "{}", server.link);
    eventually(async || fs::read_to_string(home.join("opened")).is_ok_and(|url| url == server.link)).await;
}

#[sqlx::test(migrations = false)]
async fn the_sites_files_are_revalidated_by_etag_and_pages_are_not_cached(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    fs::create_dir_all(capstan.home().join("built/pkg")).unwrap();
    fs::write(capstan.home().join("built/pkg/capstan.wasm"), b"\0asm").unwrap();
    let server = capstan.serve("--site-dir built").await;
    let wasm = || server.request(Method::GET, "/pkg/capstan.wasm");

    let first = wasm().send().await.unwrap();
    assert_eq!(first.headers()[CONTENT_TYPE], "application/wasm");
    assert_eq!(first.headers()[CACHE_CONTROL], "no-cache");
    let again = wasm().header(IF_NONE_MATCH, &first.headers()[ETAG]).send().await.unwrap();
    assert_eq!(again.status(), 304);

    let page = server.request(Method::GET, "/sign-in").send().await.unwrap();
    assert_eq!(page.status(), 200);
    assert_eq!(page.headers()[CACHE_CONTROL], "no-store");
    assert!(page.text().await.unwrap().contains("/pkg/capstan.css"));
}

#[tokio::test]
async fn a_database_that_takes_only_tls_is_reached_with_its_certificate_verified() {
    let with_postgres = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/with-postgres");
    let mut command = tokio::process::Command::new(with_postgres);
    command.args(["--tls", PROGRAM, "people", "add", "--email", ADMIN, "--role", "admin"]);

    let output = patiently(command.output()).await.unwrap();

    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains("/welcome/"));
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause_and_never_the_password() {
    let capstan = Capstan::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    capstan.refuses(&format!("serve --listen {address}"), &format!("cannot listen on {address}")).await;
    capstan.refuses(&format!("serve --listen {address}"), "choose another address with --listen").await;
    capstan.refuses("serve --log sqlx=loud", "invalid value 'sqlx=loud' for '--log").await;
    capstan.refuses("serve --public-url example.com", "such as https://").await;
    capstan.refuses("serve --site-dir nowhere", "holds no built console").await;
    fs::write(capstan.home().join("file"), "").unwrap();
    capstan.refuses("serve --data-dir file", "choose another --data-dir").await;

    let no_socket = format!("postgres://me:hunter2@localhost/db?host={}", capstan.home().display());
    for (url, cause) in [
        ("mysql://me:hunter2@localhost/db", "DATABASE_URL must look like"),
        ("postgres://me:hunter2@localhost:port/db", "DATABASE_URL must look like"),
        (&no_socket, "cannot connect to Postgres at"),
        (&no_socket, "Check that it is running"),
    ] {
        let capstan = Capstan::new().with("DATABASE_URL", url);
        assert!(!capstan.refuses("serve", cause).await.contains("hunter2"));
        assert!(!capstan.run("serve --help").await.contains("hunter2"));
    }
}

#[tokio::test]
async fn help_shows_no_secret_and_completions_know_the_flags() {
    let mut capstan = Capstan::new();
    for name in ["CAPSTAN_SECRET_KEY", "CAPSTAN_METRICS_TOKEN", "CAPSTAN_TOKEN"] {
        capstan = capstan.with(name, "hunter2");
    }
    for command in ["serve", "restore", "export"] {
        assert!(!capstan.run(&format!("{command} --help")).await.contains("hunter2"));
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(capstan.run(&format!("completions {shell}")).await.contains("drain-seconds"));
    }
}
