//! YAML as people write it and editors save it.

use serde_json::json;
use sqlx::PgPool;

use crate::app::Org;
use crate::limits_file::{QUOTAS, mistakes, send};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_same_file_saved_another_way_has_the_same_plan(pool: PgPool) {
    let org = Org::start(pool).await;
    let expected = send(&org.admin, "plan", QUOTAS).await.ok();
    let marked = format!("\u{feff}{}", QUOTAS.replace('\n', "\r\n"));
    let files: [Vec<u8>; 7] = [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        format!("%YAML 1.2\n---\n{QUOTAS}...\n---\n# Nothing more.\n").into(),
        QUOTAS.replace("true", "Yes").replace("5000000", "5_000_000").replace("qps: 500", "qps: 5e2").into(),
        QUOTAS.replace("5000000", "5,000,000").replace("0.5", ".5").replace("qps: 500", "qps: '500'").into(),
        format!("x-fast: &fast {{qps: 500}}\n{}", QUOTAS.replace("qps: 500", "<<: [*fast, {qps: 1}]")).into(),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(send(&org.admin, "plan", file).await.ok(), expected, "file {index}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn ids_and_names_are_text_whatever_they_look_like(pool: PgPool) {
    let org = Org::start(pool).await;
    let ids = ["010", "0x1F", "1.10", "1_000", "1e3", "2030-01-01", "no", "on", "true"];
    let tenants: String = ids.iter().map(|id| format!("- id: {id}\n  name: {id}\n")).collect();
    send(&org.admin, "apply", format!("tenants:\n{tenants}quotas: {{enabled: no}}")).await.ok();
    assert_eq!(org.admin.column("/api/tenants", "id").await, ids);
    assert_eq!(org.admin.column("/api/tenants", "name").await, ids);
    assert_eq!(org.admin.get("/api/quotas").await.ok()["enabled"], false);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_field_beside_a_merge_key_wins(pool: PgPool) {
    let org = Org::start(pool).await;
    let file =
        "tenants:\n- {id: a, quota: &base {qps: 1, storage_bytes: 2}}\n- {id: b, quota: {qps: 3, <<: *base}}";
    send(&org.admin, "apply", file).await.ok();
    assert_eq!(org.admin.get("/api/tenants/b").await.ok()["quota"], json!({ "qps": 3, "storage_bytes": 2 }));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn what_cannot_be_read_one_way_is_refused_with_its_line_and_cause(pool: PgPool) {
    let org = Org::start(pool).await;
    let doubling: String = (0..40).map(|n| format!("x-{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1)).collect();
    let (doubling, deep) =
        (format!("x-0: &a0 x\n{doubling}"), format!("limits: {}{}", "[".repeat(99), "]".repeat(99)));
    let cases: &[(&[u8], &str, &str)] = &[
        (b"", "1  INVALID", "no sections"),
        (b"# Only a comment.\n", "1  INVALID", "no sections"),
        (b"- quotas\n", "1  INVALID", "no sections"),
        (b"quotas:\n\tenabled: true\n", "2  INVALID_YAML", "tab"),
        ("quotas:\u{a0}\n  enabled: true\n".as_bytes(), "1  INVALID_YAML", "no-break space"),
        (b"```yaml\nquotas: {}\n```\n", "1  INVALID_YAML", "Markdown"),
        (b"quotas: {}\n---\ntenants: []\n", "2  INVALID_YAML", "second document"),
        (b"quotas: {}\nprices: {}\nquotas: {}\n", "3 quotas DUPLICATE_KEY", "twice"),
        (b"limits:\n  rate_limit_rpm: 010\n", "2 limits.rate_limit_rpm INVALID", "octal"),
        (b"limits:\n  rate_limit_rpm: no\n", "2 limits.rate_limit_rpm INVALID", "whole number"),
        (b"limits:\n  rate_limit_rpm: .inf\n", "2 limits.rate_limit_rpm INVALID", "whole number"),
        (b"quotas:\n  dollars_per_1k_tokens: 0,5\n", "2 quotas.dollars_per_1k_tokens INVALID", "two ways"),
        (
            b"quotas:\n  dollars_per_1k_tokens: 0.10000000000000001\n",
            "2 quotas.dollars_per_1k_tokens INVALID",
            "places",
        ),
        (b"limits:\n  call_caps:\n  - target: *_refund\n", "3  INVALID_YAML", "quotes"),
        (b"quotas: !include other.yaml\n", "1  INVALID_YAML", "!include"),
        (b"quotas: &self {default: *self}\n", "1  INVALID_YAML", "alias"),
        (b"tenants:\n- id: caf\xe9\n", "2  INVALID_YAML", "UTF-8"),
        (b"q\0u\0o\0", "1  INVALID_YAML", "UTF-8"),
        (doubling.as_bytes(), "19  INVALID_YAML", "too many values"),
        (deep.as_bytes(), "1  INVALID_YAML", "32 levels"),
    ];
    for (file, mistake, cause) in cases {
        let reply = send(&org.admin, "apply", file).await;
        assert_eq!(mistakes(&reply), [*mistake], "{cause}");
        assert!(reply.body["detail"].as_str().unwrap().contains(cause), "{cause}: {}", reply.body);
    }
}
