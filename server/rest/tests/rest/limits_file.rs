//! Exporting, planning and applying all the limits as one file.

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};
use crate::exceptions::more_refunds;
use crate::user::{Reply, User, column};

pub const QUOTAS: &str = "\
quotas:
  enabled: true            # quotas may refuse requests
  fail_open: true          # but not for want of a database
  qps_window_seconds: 1.0
  monthly_window_seconds: 2592000     # thirty days
  dollars_per_1k_tokens: 0.5          # for models with no price
  default:                 # every tenant starts from these
    qps: 50
    tokens_per_month: 5000000
    dollars_per_month: 250.0
    storage_bytes: 10737418240

tenants:
  - id: vip
    name: VIP
    quota:
      qps: 500             # the rest are inherited
";

const EVERYTHING: &str = r#"
limits:
  timezone: Europe/Berlin
  rate_limit_rpm: 600
  call_caps:
    - {id: refunds, target: stripe/refund, window: hour, limit: 20, action: ask, approvers: [owner@example.com]}
    - {id: "010", target: "*", window: day, limit: 900, action: block, mode: observe}
  budgets:
    - {id: all, per: org, window: month, unit: dollars, limit: 999999999.999999999}
quotas: {qps_window_seconds: 0.001, default: {qps: unlimited, dollars_per_month: 0.1}}
tenants:
  - {id: "null", name: 'He said: "a #1" ', quota: {qps: 0}}
  - {id: 1e3, name: "~"}
  - {id: "<<", name: "Zoë \u2028 \uFEFF 東京"}
agents:
  - id: support
    limits:
      rate_limit_rpm: 60
      gates:
        - {id: throttle, type: ratelimit, keyExpr: $in.in.user, limit: 5, windowSeconds: 60}
        - {id: tokens, type: quota, budgetTokens: 5000, windowSeconds: 60}
  - {id: billing, name: Billing, limits: {budgets: [{id: day, window: day, unit: tokens, limit: 1000}]}}
prices:
  house-4.1: {input: 0.000000001, output: 2}
  "<<": {input: 1, output: 1}
  claude-haiku-4-5: null
"#;

pub async fn send(user: &User, verb: &str, file: impl AsRef<[u8]>) -> Reply {
    Reply::to(user.request(Method::POST, &format!("/api/limits-file/{verb}")).body(file.as_ref().to_vec()))
        .await
}

pub async fn export(user: &User) -> String {
    let reply = user.request(Method::GET, "/api/limits-file").send().await.unwrap();
    reply.error_for_status().unwrap().text().await.unwrap()
}

/// Each as "line field CODE".
pub fn mistakes(reply: &Reply) -> Vec<String> {
    let errors = reply.refused(422, "INVALID_INPUT")["errors"].as_array().unwrap().iter();
    errors
        .map(|error| format!("{} {} {}", error["line"], error["field"], error["code"]).replace('"', ""))
        .collect()
}

async fn entries(org: &Org) -> Vec<Value> {
    org.admin.column("/api/audit", "id").await
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_plan_saves_nothing_and_an_applied_file_is_enforced(pool: PgPool) {
    let org = Org::start(pool).await;
    let before = export(&org.viewer).await;
    let plan = send(&org.viewer, "plan", QUOTAS).await.ok();
    assert_eq!(column(&plan["documents"], "about"), ["Tenant defaults", "Tenant vip (new)"]);
    let added = json!({ "what": "the override for requests", "before": null, "after": "500" });
    assert_eq!(plan["documents"][1]["changes"][1], added);
    assert_eq!(export(&org.viewer).await, before);

    assert_eq!(send(&org.admin, "apply", QUOTAS).await.ok()["documents"], plan["documents"]);
    let limits = column(&org.admin.get("/api/tenants/vip").await.ok()["meters"], "limit");
    assert_eq!(json!(limits), json!([500, 5_000_000, "250", null, 10_737_418_240_i64]));
    assert_eq!(org.admin.get("/api/quotas").await.ok()["dollars_per_1k_tokens"], "0.5");
    let check = |tenant| {
        org.agent.post("/v1/quotas/check", json!({ "kind": "qps", "amount": 51, "tenant_id": tenant }))
    };
    assert_eq!((check("vip").await.status, check("other").await.status), (200, 429));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_export_is_stable_and_rebuilds_an_empty_installation(pool: PgPool) {
    let org = Org::start(pool.clone()).await;
    send(&org.admin, "apply", EVERYTHING).await.ok();
    let (file, audited) = (export(&org.admin).await, entries(&org).await);
    assert!(file.contains("999999999.999999999") && file.contains("0.000000001"), "{file}");

    org.agent.authorize(json!({ "tool": "search", "tenant_id": "passer-by" })).await.ok();
    assert_eq!(send(&org.admin, "apply", &file).await.ok()["documents"], json!([]));
    assert_eq!((export(&org.viewer).await, entries(&org).await), (file.clone(), audited));

    let empty = "TRUNCATE agents, tenants CASCADE;
        UPDATE organization SET limits = DEFAULT, quotas = DEFAULT, prices = DEFAULT";
    sqlx::raw_sql(empty).execute(&pool).await.unwrap();
    assert_ne!(export(&org.admin).await, file);
    send(&org.admin, "apply", &file).await.ok();
    assert_eq!(export(&org.admin).await, file);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn what_a_file_omits_stays_and_removing_takes_saying_so(pool: PgPool) {
    let org = Org::start(pool).await;
    send(&org.admin, "apply", EVERYTHING).await.ok();
    let silent = "limits: {}\nquotas:\ntenants: []\nagents: [{id: support}]\nprices: {}";
    assert_eq!(send(&org.admin, "apply", silent).await.ok()["documents"], json!([]));

    let file =
        "limits: {rate_limit_rpm: null}\ntenants: [{id: 1e3, remove: yes}, {id: absent, remove: true}]";
    let applied = send(&org.admin, "apply", file).await.ok();
    assert_eq!(column(&applied["documents"], "about"), ["The organization’s limits", "Tenant 1e3 (removed)"]);
    assert_eq!(column(&applied["documents"][0]["changes"], "before"), ["600 a minute"]);
    assert_eq!(org.admin.column("/api/tenants", "id").await, ["<<", "null"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_mistake_comes_with_its_line_and_nothing_is_saved(pool: PgPool) {
    let org = Org::start(pool).await;
    let before = export(&org.admin).await;
    let file = "\
limits:
  call_caps:
    - id: refunds
      target: stripe/refund
      window: hour
      limit: 5
      action: ask
      approvers: [nobody@example.com]
quotas:
  default: {qps: many}
tenants:
  - id: fine
  - name: Nameless
  - id: fine
agents:
  - id: suport
prices:
  house: {input: 1, output: 1}
  house.1:
    input: -1
    output: 1
tenant: []
";
    let expected = [
        "8 limits.call_caps[0].approvers[0] UNKNOWN_PERSON",
        "10 quotas.default.qps INVALID",
        "13 tenants[1].id REQUIRED",
        "14 tenants[2].id DUPLICATE_ID",
        "16 agents[0].id UNKNOWN_AGENT",
        "20 prices.house.1.input INVALID",
        "22 tenant UNKNOWN_FIELD",
    ];
    assert_eq!(mistakes(&send(&org.admin, "apply", file).await), expected);
    assert_eq!(export(&org.admin).await, before);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_failure_at_the_last_write_undoes_the_others(pool: PgPool) {
    let org = Org::start(pool.clone()).await;
    let before = export(&org.admin).await;
    sqlx::raw_sql("ALTER TABLE audit ADD CHECK (action <> 'prices.saved')").execute(&pool).await.unwrap();
    send(&org.admin, "apply", EVERYTHING).await.refused(500, "INTERNAL");
    assert_eq!(export(&org.admin).await, before);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn agents_are_measured_against_the_files_own_ceilings(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(10, "block")]).await;
    let file = |ceiling, own| {
        let caps = |limit| json!({ "call_caps": [refunds(limit, "block")] });
        format!("limits: {}\nagents: [{{id: support, limits: {}}}]", caps(ceiling), caps(own))
    };
    let refused = send(&org.admin, "apply", file(5, 8)).await;
    assert_eq!(mistakes(&refused), ["2 agents[0].limits.call_caps[0].limit ABOVE_ORG_LIMIT"]);
    assert_eq!(send(&org.admin, "apply", file(30, 20)).await.ok()["warnings"], json!([]));

    let lowered = send(&org.admin, "plan", file(15, 20)).await.ok();
    let warning = lowered["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("The limit refunds of support is superseded."), "{warning}");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_plan_applies_only_while_its_changes_are_the_same(pool: PgPool) {
    let org = Org::start(pool).await;
    let planned = async || org.admin.with("if-match", send(&org.admin, "plan", QUOTAS).await.header("etag"));
    let outdated = planned().await;
    org.admin.put("/api/tenants/vip", json!({ "quota": { "qps": 7 } })).await.ok();
    send(&outdated, "apply", QUOTAS).await.refused(412, "STALE_VERSION");

    let current = planned().await;
    send(&current, "apply", QUOTAS.replace("qps: 500", "qps: 501")).await.refused(412, "STALE_VERSION");
    org.admin.put("/api/tenants/unrelated", json!({})).await.ok();
    assert_eq!(send(&current, "apply", QUOTAS).await.ok()["applied"], true);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_document_has_an_entry_that_restores_it(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/tenants/vip", json!({})).await.ok();
    let before = export(&org.admin).await;
    let others = "limits: {rate_limit_rpm: 9}\nagents: [{id: support, limits: {rate_limit_rpm: 5}}]
prices: {house: {input: 1, output: 2}, claude-haiku-4-5: null}";
    send(&org.admin, "apply", format!("{QUOTAS}{others}")).await.ok();

    let actions =
        ["prices.saved", "agent.limits_saved", "tenant.saved", "org.quotas_saved", "org.limits_saved"];
    assert_eq!(org.admin.column("/api/audit", "action").await[..5], actions);
    assert_eq!(org.owner.column("/api/audit", "actor").await[0], "admin@example.com");
    for entry in &entries(&org).await[..5] {
        org.admin.act(&format!("/api/audit/{entry}/restore?to=before")).await.ok();
    }
    assert_eq!(export(&org.admin).await, before);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn ten_thousand_tenants_are_one_change(pool: PgPool) {
    let org = Org::start(pool.clone()).await;
    let version = || sqlx::query_scalar::<_, i64>("SELECT policy_version FROM ledger").fetch_one(&pool);
    let before = version().await.unwrap();
    let tenants: String = (0..10_000).map(|n| format!("- {{id: t{n}, quota: {{qps: {n}}}}}\n")).collect();
    let applied = send(&org.admin, "apply", format!("tenants:\n{tenants}")).await.ok();
    assert_eq!(applied["documents"].as_array().unwrap().len(), 10_000);
    assert_eq!(version().await.unwrap(), before + 1);
    assert_eq!(org.admin.get("/api/tenants/t9999").await.ok()["quota"], json!({ "qps": 9999 }));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_exception_raises_the_ceiling_and_follows_its_limit_until_that_goes(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    org.admin.post("/api/agents/support/exceptions", more_refunds(50)).await.ok();
    let (renamed, own) =
        (refunds(2, "block").to_string().replace("refunds", "renamed"), refunds(40, "block"));
    let file = format!(
        "limits: {{call_caps: [{renamed}]}}\nagents: [{{id: support, limits: {{call_caps: [{own}]}}}}]"
    );
    assert_eq!(send(&org.admin, "apply", file).await.ok()["warnings"], json!([]));

    let removed = send(&org.admin, "apply", "limits: {call_caps: []}").await.ok();
    assert_eq!(removed["warnings"], json!(["The exception of support to renamed ends with that limit."]));
    assert_eq!(org.admin.column("/api/audit", "action").await[..2], ["org.limits_saved", "exception.ended"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_file_with_too_many_changes_is_refused_whole(pool: PgPool) {
    let org = Org::start(pool).await;
    let tenants: String = (0..10_101).map(|n| format!("- {{id: t{n}}}\n")).collect();
    let reply = send(&org.admin, "apply", format!("tenants:\n{tenants}")).await;
    let message =
        "The file makes 10,101 changes, and the most at once is 10,100. Split it into smaller files.";
    assert_eq!(reply.status, 422);
    assert_eq!(reply.body["errors"][0]["message"], message);
    org.admin.get("/api/tenants/t0").await.refused(404, "NOT_FOUND");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn plans_take_turns_and_a_refused_one_gives_up_its_place(pool: PgPool) {
    let org = Org::start(pool).await;
    let plan = async |file: &'static str| send(&org.admin, "plan", file).await.status;
    let statuses = tokio::join!(plan("["), plan("["), plan(QUOTAS), plan(QUOTAS), plan(QUOTAS));
    assert_eq!(<[_; 5]>::from(statuses), [422, 422, 200, 200, 200]);
}
