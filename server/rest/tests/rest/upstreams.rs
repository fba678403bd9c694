//! Saving upstreams and the gateway's settings. Nothing here contacts an upstream.

use capstan_admin::SecretKey;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{App, Org, text};
use crate::audit_words::latest_words;

const PATH: &str = "/api/upstreams/main";
const KEY: &str = "sk-not-to-be-seen";
const URL: &str = "https://models.example.com";

async fn with_upstream(pool: PgPool) -> Org {
    let org = Org::start(pool).await;
    org.admin.put(PATH, json!({ "kind": "openai", "url": URL, "api_key": KEY })).await.ok();
    org
}

/// The header that this node's gateway would send, or the code of its error.
async fn header(app: &App) -> String {
    match app.admin.gateway_setup().await.unwrap().upstream("main").unwrap().credential() {
        Ok(Some((name, value))) if value.is_sensitive() => format!("{name}: {}", value.to_str().unwrap()),
        Ok(other) => format!("{other:?}"),
        Err(problem) => problem.code,
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_key_is_in_no_reply_audit_entry_or_row(pool: PgPool) {
    let org = with_upstream(pool).await;
    let saved = org.admin.put(PATH, json!({ "api_key": KEY })).await.ok();
    let expected =
        json!({ "name": "main", "kind": "openai", "url": URL, "has_api_key": true, "api_key_problem": null });
    assert_eq!(saved, expected);
    assert_eq!(org.viewer.get("/api/upstreams").await.ok()["items"], json!([expected]));

    let audit = org.admin.get("/api/audit?action=upstream").await.ok().to_string();
    assert!(audit.contains(URL) && !audit.contains(KEY), "{audit}");
    let sealed = sqlx::query_scalar("SELECT encode(sealed_key, 'escape') FROM upstreams");
    let sealed: String = sealed.fetch_one(&org.app.pool).await.unwrap();
    assert!(!sealed.contains(KEY));
    assert_eq!(header(&org.app).await, format!("authorization: Bearer {KEY}"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_reply_can_be_sent_back_and_changes_nothing(pool: PgPool) {
    let org = with_upstream(pool).await;
    let (read, changes) = (org.admin.get(PATH).await.ok(), org.admin.column("/api/audit", "id").await);

    assert_eq!(org.admin.put(PATH, &read).await.ok(), read);
    assert_eq!(org.admin.put(PATH, json!({ "url": format!("{URL}/v1/") })).await.ok(), read);
    assert_eq!(org.admin.column("/api/audit", "id").await, changes);
    org.admin.put("/api/upstreams/other", &read).await.invalid(&["name INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_changed_url_or_kind_needs_the_key_again(pool: PgPool) {
    let org = with_upstream(pool).await;
    for change in [json!({ "url": format!("{URL}/eu") }), json!({ "kind": "anthropic" })] {
        org.admin.put(PATH, change).await.invalid(&["api_key REQUIRED"]);
    }
    assert_eq!(org.admin.get(PATH).await.ok()["url"], URL);

    org.admin.put(PATH, json!({ "kind": "anthropic", "api_key": " sk-pasted\r\n" })).await.ok();
    assert_eq!(header(&org.app).await, "x-api-key: sk-pasted");
    org.admin.put(PATH, json!({ "url": format!("{URL}/eu"), "api_key": null })).await.ok();
    assert_eq!(header(&org.app).await, "None");
    org.admin.put(PATH, json!({ "url": URL })).await.ok();
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn editing_the_database_cannot_send_a_key_elsewhere(pool: PgPool) {
    let org = with_upstream(pool).await;
    for edit in ["url = 'https://other.example.com'", "kind = 'mcp'", "sealed_key = 'short'"] {
        org.admin.put(PATH, json!({ "kind": "openai", "url": URL, "api_key": KEY })).await.ok();
        let edit = sqlx::AssertSqlSafe(format!("UPDATE upstreams SET {edit}"));
        sqlx::query(edit).execute(&org.app.pool).await.unwrap();
        assert_eq!(header(&org.app.another_node().await).await, "UPSTREAM_KEY_UNREADABLE");
    }
}

#[test]
fn a_sealed_secret_opens_only_under_its_key_and_context() {
    let key = SecretKey::generate();
    let sealed = key.seal(&["webhook", "a"], KEY).unwrap();

    assert_eq!(key.open(&["webhook", "a"], &sealed).as_deref(), Some(KEY));
    assert_ne!(key.seal(&["webhook", "a"], KEY).unwrap(), sealed);
    assert_eq!(SecretKey::generate().open(&["webhook", "a"], &sealed), None);
    for context in [&["webhook", "b"][..], &["webhooka"], &["webhook", "a", ""]] {
        assert_eq!(key.open(context, &sealed), None);
    }
    for length in 0..sealed.len() {
        assert_eq!(key.open(&["webhook", "a"], &sealed[..length]), None);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_node_with_another_secret_key_says_so_until_the_key_is_entered_again(pool: PgPool) {
    let org = with_upstream(pool).await;
    let node = org.app.node_with(SecretKey::generate()).await;
    let admin = node.person("second@example.com", "admin").await;

    let problem = admin.column("/api/upstreams", "api_key_problem").await.remove(0);
    assert!(text(&problem).contains("CAPSTAN_SECRET_KEY"));
    assert_eq!(header(&node).await, "UPSTREAM_KEY_UNREADABLE");
    let test = admin.act(&format!("{PATH}/test")).await.ok();
    assert_eq!(test, json!({ "outcome": "key_unreadable", "detail": problem }));
    assert_eq!(admin.put(PATH, json!({ "api_key": KEY })).await.ok()["api_key_problem"], Value::Null);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn urls_are_taken_as_they_are_pasted(pool: PgPool) {
    let org = Org::start(pool).await;
    for (kind, pasted, saved) in [
        ("openai", " https://Models.Example.com/v1/ \n", URL),
        ("anthropic", "https://models.example.com:443/", URL),
        ("openai", "http://example.com:8000/openai/v1", "http://example.com:8000/openai"),
        ("openai", "http://v1/", "http://v1"),
        ("mcp", "https://example.com/v1/?tools=a", "https://example.com/v1/?tools=a"),
    ] {
        assert_eq!(org.admin.put(PATH, json!({ "kind": kind, "url": pasted })).await.ok()["url"], saved);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn bad_input_names_its_field_without_repeating_it_and_saves_nothing(pool: PgPool) {
    let org = Org::start(pool).await;
    let long = format!("{URL}/{}", "a".repeat(9000));
    let urls = [
        "",
        "example.com",
        "ftp://example.com",
        "https://:SECRET@example.com",
        "https://example.com/#SECRET",
        "https://example.com?key=SECRET",
        "https://example.com/a b",
        &long,
    ];
    let keys = [json!(""), json!("SECRET\nSECRET"), json!("SECRET…"), json!(7), json!(long)];
    for (field, value) in
        urls.map(|url| ("url", json!(url))).into_iter().chain(keys.map(|key| ("api_key", key)))
    {
        let mut body = json!({ "kind": "openai", "url": URL });
        body[field] = value;
        let reply = org.admin.put(PATH, body).await;
        reply.invalid(&[&format!("{field} INVALID")]);
        assert!(!reply.body.to_string().contains("SECRET"));
    }
    org.admin.put(PATH, json!({ "key": KEY })).await.invalid(&[
        "kind REQUIRED",
        "url REQUIRED",
        "key UNKNOWN_FIELD",
    ]);
    for name in ["a%2Fb", ".hidden", "Upper", "a%20b", &"a".repeat(65)] {
        let path = format!("/api/upstreams/{name}");
        org.admin.put(&path, json!({ "kind": "mcp", "url": URL })).await.invalid(&["name INVALID"]);
    }
    assert!(org.admin.column("/api/upstreams", "name").await.is_empty());
    org.admin.delete(PATH).await.refused(404, "NOT_FOUND");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_list_comes_in_pages_and_a_member_gets_only_names(pool: PgPool) {
    let org = with_upstream(pool).await;
    org.admin.put("/api/upstreams/files", json!({ "kind": "mcp", "url": URL })).await.ok();

    assert_eq!(org.viewer.get("/api/upstreams?limit=1").await.ok()["next"], "files");
    assert_eq!(org.viewer.column("/api/upstreams?cursor=files", "name").await, ["main"]);
    let admin = &org.app.admin;
    let member = admin.actor_for(&capstan_admin::Actor::operator(), "owner@example.com").await.unwrap();
    let names = json!([{ "name": "files", "kind": "mcp" }, { "name": "main", "kind": "openai" }]);
    assert_eq!(json!(admin.upstream_names(&member).await.unwrap()), names);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn other_nodes_follow_the_policy_version_and_keep_the_last_setup_in_an_outage(pool: PgPool) {
    let org = with_upstream(pool).await;
    let node = org.app.another_node().await;
    let setup = node.admin.gateway_setup().await.unwrap();
    assert_eq!(
        (setup.wait_seconds, setup.default_max_output_tokens, setup.upstream_timeout.as_secs()),
        (50, 4096, 600)
    );

    org.admin.put(PATH, json!({ "api_key": "sk-rotated" })).await.ok();
    org.admin.put("/api/org/settings", json!({ "gateway_wait_seconds": 0 })).await.ok();
    node.admin.engine().tick().await.unwrap();
    assert_eq!(header(&node).await, "authorization: Bearer sk-rotated");
    assert_eq!(node.admin.gateway_setup().await.unwrap().wait_seconds, 0);

    org.admin.delete(PATH).await.ok();
    assert!(org.app.admin.gateway_setup().await.unwrap().upstream("main").is_none());
    node.admin.engine().tick().await.unwrap();
    node.pool.close().await;
    assert_eq!(header(&node).await, "authorization: Bearer sk-rotated");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_change_reads_as_a_sentence(pool: PgPool) {
    let org = with_upstream(pool).await;
    assert_eq!(latest_words(&org.viewer).await, format!("added the upstream main at {URL}"));
    for (path, change, words) in [
        (PATH, json!({ "api_key": "sk-2" }), "replaced the API key"),
        (
            PATH,
            json!({ "kind": "anthropic", "api_key": null }),
            "changed the kind from “OpenAI” to “Anthropic”; removed the API key",
        ),
        (PATH, json!({ "api_key": "sk-3" }), "set the API key"),
        (
            "/api/org/settings",
            json!({ "gateway_wait_seconds": 20 }),
            "lowered the gateway’s wait for an approval from 50 s to 20 s",
        ),
        (
            "/api/org/settings",
            json!({ "default_max_output_tokens": 8000 }),
            "raised the output reserved by default from 4,096 to 8,000 tokens",
        ),
        (
            "/api/org/settings",
            json!({ "upstream_timeout_seconds": 90 }),
            "lowered the upstream timeout from 10 min to 90 s",
        ),
    ] {
        org.admin.put(path, change).await.ok();
        assert_eq!(latest_words(&org.viewer).await, words);
    }
    org.admin.delete(PATH).await.ok();
    assert_eq!(latest_words(&org.viewer).await, "deleted the upstream main");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_gateways_settings_have_bounds(pool: PgPool) {
    let org = Org::start(pool).await;
    let body = json!({ "gateway_wait_seconds": 301, "default_max_output_tokens": 0, "upstream_timeout_seconds": 1u64 << 40 });
    org.admin.put("/api/org/settings", body).await.invalid(&[
        "gateway_wait_seconds INVALID",
        "default_max_output_tokens INVALID",
        "upstream_timeout_seconds INVALID",
    ]);
}
