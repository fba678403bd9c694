//! `capstan backup` and `capstan restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;
use sqlx::{ConnectOptions, PgPool};
use tokio::process::Command;

use crate::program::{ADMIN, Capstan, PROGRAM, patiently};
use crate::provider::{API_KEY, Provider, TOKENS};
use crate::released;
use crate::secret_key::KEY_FILE;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts");

async fn empty(pool: &PgPool) {
    sqlx::raw_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public").execute(pool).await.unwrap();
}

/// Backs up a running `old`, does `between`, restores into `new`, and finds everything there.
async fn round_trip(old: &Capstan, between: impl Future<Output = ()>, new: &Capstan) {
    let (token, server, provider) = (old.admin_token().await, old.serve("").await, Provider::start().await);
    let key = server.agent_with_refund_cap(&token, 2, "ask").await;
    server.count_tokens(&token).await;
    provider.add_to(&server, &token).await;
    provider.go_on();
    server.begin_chat(&key).await.text().await.unwrap();
    for answer in ["allow", "allow", "CALL_CAP_ASK"] {
        assert_eq!(server.refund(&key, 0).await, answer);
    }
    let kept = ["/api/people", "/api/org/limits", "/api/approvals", "/api/calls", "/api/audit"];
    let mut before = Vec::new();
    for path in kept {
        before.push(server.get(&token, path).await);
    }

    assert!(old.run("backup copy").await.contains("The secret key is not in it"));
    server.stop(Signal::TERM).await;
    between.await;
    let (file, key_file) = (old.home().join("copy"), new.home().join(KEY_FILE));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::create_dir_all(key_file.parent().unwrap()).unwrap();
    fs::copy(old.home().join(KEY_FILE), key_file).unwrap();
    assert_eq!(
        new.run(&format!("restore {}", file.display())).await,
        format!("Restored {}.", file.display())
    );

    let server = new.serve("").await;
    for (path, before) in kept.into_iter().zip(before) {
        assert_eq!(server.get(&token, path).await, before, "{path}");
    }
    assert_eq!(server.refund(&key, 0).await, "CALL_CAP_ASK");
    server.approve(&token, &server.waiting_calls(&token).await[0]).await;
    assert_eq!(server.refund(&key, 0).await, "allow");
    server.begin_chat(&key).await.text().await.unwrap();
    assert_eq!(server.tokens_used(&token).await, 2 * TOKENS);
}

#[tokio::test]
async fn the_private_postgres_moves_whole_to_another_machine_where_a_server_was_tried() {
    let (old, new) = (Capstan::new(), Capstan::new());
    round_trip(&old, async { new.serve("").await.stop(Signal::TERM).await }, &new).await;
}

#[sqlx::test(migrations = false)]
async fn a_database_of_ones_own_comes_back_whole(pool: PgPool) {
    round_trip(&Capstan::on(&pool), empty(&pool), &Capstan::on(&pool)).await;
}

#[sqlx::test(migrations = false)]
async fn a_restore_without_the_secret_key_names_each_secret_that_stays_locked(pool: PgPool) {
    let old = Capstan::new()
        .with("CAPSTAN_DATA_DIR", &"long".repeat(if cfg!(target_os = "linux") { 50 } else { 1 }));
    let (token, server) = (old.admin_token().await, old.serve("").await);
    let upstream = json!({ "kind": "openai", "url": "https://models.example.com", "api_key": API_KEY });
    server.send(&token, Method::PUT, "/api/upstreams/main", upstream).await;
    let channel = json!({ "name": "Finance", "kind": "webhook", "url": "https://hooks.example.com/1" });
    server.send(&token, Method::POST, "/api/channels", channel).await;
    server.stop(Signal::TERM).await;
    old.run("backup copy").await;

    let wrong_key = Capstan::on(&pool).with("CAPSTAN_SECRET_KEY", &"x".repeat(32));
    for (new, why) in [(Capstan::on(&pool), "secret-key is missing"), (wrong_key, "KEY is not the one")] {
        empty(&pool).await;
        let said = new.run(&format!("restore {}/copy", old.home().display())).await;
        for words in [why, "the upstream main", "the channel Finance"] {
            assert!(said.contains(words) && !said.contains("xxxx"), "{said}");
        }
    }
}

#[sqlx::test(migrations = false)]
async fn a_backup_replaces_no_file_unasked_and_leaves_none_when_it_fails(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let file = capstan.home().join("copy");
    Capstan::new().refuses("backup copy", "there is no database in").await;
    fs::write(&file, "precious").unwrap();
    capstan.refuses("backup copy --force", "holds nothing of Capstan's").await;
    capstan.admin_token().await;
    capstan.refuses("backup copy", "already exists").await;
    capstan.refuses("backup . --force", "not a plain file").await;
    capstan.refuses("backup nowhere/copy", "cannot write in").await;
    capstan.refuses("backup other --postgres-bin nowhere", "or later is not in --postgres-bin").await;
    assert_eq!(fs::read(&file).unwrap(), b"precious");

    capstan.run("backup copy --force").await;

    assert!(fs::read(&file).unwrap().starts_with(b"PGDMP"));
    assert_eq!(fs::read_dir(capstan.home()).unwrap().count(), 1);
}

#[sqlx::test(migrations = false)]
async fn a_restore_refuses_data_a_running_server_and_another_programs_tables(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    capstan.admin_token().await;
    capstan.run("backup copy").await;
    capstan.refuses("restore copy", "already holds data").await;

    empty(&pool).await;
    let private = Capstan::new();
    for target in [&capstan, &private] {
        let server = target.serve("").await;
        target.refuses(&format!("restore {}/copy", capstan.home().display()), "stop every server").await;
        assert_eq!(server.status_of("/readyz").await, 200);
        server.stop(Signal::TERM).await;
    }
    sqlx::raw_sql("CREATE TABLE invoices ()").execute(&pool).await.unwrap();
    capstan.refuses("restore copy", "not Capstan's, invoices").await;
}

#[sqlx::test(migrations = false)]
async fn a_backup_that_is_cut_short_or_fails_to_load_changes_nothing(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    capstan.admin_token().await;
    capstan.run("backup copy").await;
    let whole = fs::read(capstan.home().join("copy")).unwrap();
    fs::write(capstan.home().join("short"), &whole[..whole.len() - 40]).unwrap();
    fs::write(capstan.home().join("text"), "DROP TABLE people;").unwrap();
    empty(&pool).await;
    capstan_engine::MIGRATOR.run(&pool).await.unwrap();
    let before = released::rows(&pool).await;

    capstan.refuses("restore absent", "cannot read absent").await;
    capstan.refuses("restore text", "text is not a whole backup").await;
    capstan.refuses("restore short", "pg_restore failed").await;
    // An index is among the last things made.
    let in_the_way = "DROP INDEX runtime_keys_agent_id_idx; CREATE SEQUENCE runtime_keys_agent_id_idx";
    sqlx::raw_sql(in_the_way).execute(&pool).await.unwrap();
    capstan.refuses("restore copy", "nothing was restored: psql failed").await;

    assert_eq!(released::rows(&pool).await, before);
}

#[sqlx::test(migrations = false)]
async fn an_older_backup_is_migrated_and_a_newer_one_is_refused(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let before = released::install(&pool).await;
    capstan.run("backup older").await;
    assert_eq!(released::rows(&pool).await, before, "a backup changed the database");
    empty(&pool).await;

    capstan.run("restore older").await;
    released::assert_whole(&pool, &before).await;

    released::migrate_from_the_future(&pool).await;
    capstan.refuses("backup newer", "the database has migration 9999").await;
    let by_hand =
        r#"source "$0/tools.sh" && need_postgres && "$POSTGRES_BIN/pg_dump" -Fc -f "$1/newer" "$2""#;
    let url = pool.connect_options().to_url_lossy();
    let mut dump = Command::new("bash");
    dump.args(["-c", by_hand, SCRIPTS]).arg(capstan.home()).args(url.as_str().split('?').next());
    assert!(dump.status().await.unwrap().success());
    empty(&pool).await;
    capstan.refuses("restore newer", "the backup has migration 9999, from a newer Capstan").await;
    assert!(released::rows(&pool).await.is_empty());
}

#[tokio::test]
async fn a_database_that_takes_only_tls_and_a_password_is_backed_up() {
    let capstan = Capstan::new();
    let mut command = Command::new(format!("{SCRIPTS}/with-postgres"));
    let script = format!("\"$0\" people add --email {ADMIN} --role admin && \"$0\" backup \"$1/copy\"");
    command.args(["--tls", "sh", "-c", &script, PROGRAM]).arg(capstan.home());

    let output = patiently(command.output()).await.unwrap();

    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(capstan.home().join("copy").exists());
}
