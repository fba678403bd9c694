use std::os::unix::fs::{MetadataExt, PermissionsExt};

use rustix::process::{Pid, Signal, kill_process};

use crate::program::{Capstan, eventually};

async fn setting(capstan: &Capstan, name: &str) -> String {
    let mut connection = capstan.connect().await.unwrap();
    sqlx::query_scalar("SELECT current_setting($1)").bind(name).fetch_one(&mut connection).await.unwrap()
}

#[tokio::test]
async fn it_is_durable_and_private_and_stops_with_the_server() {
    let capstan = Capstan::new();
    let server = capstan.serve("").await;

    for durability in ["fsync", "synchronous_commit", "full_page_writes"] {
        assert_eq!(setting(&capstan, durability).await, "on", "{durability}");
    }
    assert_eq!(setting(&capstan, "listen_addresses").await, "");
    let cluster = capstan.cluster();
    for path in [cluster.parent().unwrap(), &cluster, &cluster.join(".s.PGSQL.5432")] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
    assert_ne!(cluster.metadata().unwrap().uid(), 0);

    server.stop(Signal::INT).await;
    assert!(capstan.connect().await.is_err());
    assert!(!cluster.join("postmaster.pid").exists());
}

#[tokio::test]
async fn counts_keys_and_held_calls_survive_a_stop_and_a_kill() {
    let capstan = Capstan::new();
    let token = capstan.admin_token().await;
    let server = capstan.serve("").await;
    let key = server.agent_with_refund_cap(&token, 2, "ask").await;
    assert_eq!(server.refund(&key, 0).await, "allow");
    server.stop(Signal::TERM).await;

    let server = capstan.serve("").await;
    assert_eq!(server.refund(&key, 0).await, "allow");
    assert_eq!(server.refund(&key, 0).await, "CALL_CAP_ASK");
    server.stop(Signal::KILL).await;

    let server = capstan.serve("").await;
    server.approve(&token, &server.waiting_calls(&token).await[0]).await;
    assert_eq!(server.refund(&key, 0).await, "allow");
    assert_eq!(server.refund(&key, 0).await, "CALL_CAP_ASK");
    server.stop(Signal::TERM).await;
    assert!(capstan.connect().await.is_err());
}

#[tokio::test]
async fn a_postgres_that_dies_is_started_again_with_its_counts() {
    let capstan = Capstan::new();
    let token = capstan.admin_token().await;
    let server = capstan.serve("").await;
    let key = server.agent_with_refund_cap(&token, 1, "block").await;
    assert_eq!(server.refund(&key, 0).await, "allow");

    let postmaster = || {
        let file = std::fs::read_to_string(capstan.cluster().join("postmaster.pid")).ok()?;
        Pid::from_raw(file.lines().next()?.parse().ok()?)
    };
    let first = postmaster().unwrap();
    kill_process(first, Signal::KILL).unwrap();

    eventually(async || postmaster().is_some_and(|next| next != first)).await;
    eventually(async || server.status_of("/readyz").await == 200).await;
    eventually(async || server.refund(&key, 0).await == "CALL_CAP_EXCEEDED").await;
}

#[tokio::test]
async fn a_second_server_on_one_data_directory_is_refused_and_harms_nothing() {
    let capstan = Capstan::new();
    let first = capstan.serve("").await;

    capstan.refuses("serve", "another `capstan serve` is using").await;

    assert_eq!(first.status_of("/readyz").await, 200);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_data_directory_may_be_relative_with_spaces_and_too_long_for_a_socket() {
    let data_dir = format!("it's my data/{}", "long".repeat(50));
    let capstan = Capstan::new().with("CAPSTAN_DATA_DIR", &data_dir);
    let server = capstan.serve("").await;

    let token = capstan.admin_token().await;

    assert_eq!(server.get(&token, "/api/me").await["role"], "admin");
    assert!(capstan.home().join(data_dir).join("postgres/data/PG_VERSION").exists());
}

#[tokio::test]
async fn missing_programs_are_named_with_the_version_that_the_data_needs() {
    let capstan = Capstan::new();
    capstan.refuses("serve --postgres-bin nowhere", "Postgres 15 or later is not in --postgres-bin").await;

    std::fs::create_dir_all(capstan.cluster()).unwrap();
    std::fs::write(capstan.cluster().join("PG_VERSION"), "99\n").unwrap();
    capstan.refuses("serve", "Postgres 99, which wrote this data directory").await;
}
