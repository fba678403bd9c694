//! What holds for every route.

use reqwest::Method;
use serde_json::json;
use sqlx::PgPool;

use crate::app::{App, Org, text};
use crate::user::{Reply, column};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_openapi_document_changes_only_on_purpose(pool: PgPool) {
    let app = App::start(pool).await;
    let document = app.anonymous.get("/api/openapi.json").await.ok();

    let text = serde_json::to_string_pretty(&document).unwrap();
    for reference in text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(document["components"]["schemas"][name].is_object(), "{name} is not defined");
    }
    assert_eq!(document["components"]["schemas"]["Verdict"]["enum"], json!(["allow", "block", "ask"]));
    insta::assert_snapshot!("openapi", text);
}

/// Bodies are read field by field and not through their schema's type, so the two could drift apart.
#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_documented_field_is_one_that_the_server_reads(pool: PgPool) {
    let org = Org::start(pool).await;
    let schemas = org.admin.get("/api/openapi.json").await.ok()["components"]["schemas"].take();

    for (user, method, path, schema) in [
        (&org.agent, Method::POST, "/v1/authorize", "AuthorizeRequest"),
        (&org.agent, Method::POST, "/v1/usage", "UsageRequest"),
        (&org.agent, Method::POST, "/v1/quotas/check", "QuotaCheckRequest"),
        (&org.agent, Method::POST, "/v1/gates", "GateChain"),
        (&org.admin, Method::PUT, "/api/quotas", "Quotas"),
        (&org.admin, Method::PUT, "/api/tenants/acme", "TenantChange"),
        (&org.admin, Method::POST, "/api/budgets/reset", "BudgetReset"),
        (&org.admin, Method::POST, "/api/prices/reprice", "Repricing"),
        (&org.admin, Method::POST, "/api/session", "SignIn"),
        (&org.admin, Method::PUT, "/api/me/password", "PasswordChange"),
        (&org.admin, Method::POST, "/api/tokens", "NewToken"),
        (&org.admin, Method::POST, "/api/people", "NewPerson"),
        (&org.admin, Method::PUT, "/api/people/owner@example.com", "PersonChange"),
        (&org.admin, Method::POST, "/api/agents", "NewAgent"),
        (&org.admin, Method::PUT, "/api/agents/support", "AgentSettings"),
        (&org.admin, Method::POST, "/api/agents/support/keys", "NewKey"),
        (&org.admin, Method::PUT, "/api/agents/support/limits", "AgentLimits"),
        (&org.admin, Method::PUT, "/api/org/limits", "OrgLimits"),
        (&org.admin, Method::PUT, "/api/org/settings", "OrgSettings"),
        (&org.admin, Method::PUT, "/api/org/retention", "RetentionChange"),
        (&org.admin, Method::PUT, "/api/org/sso", "SsoChange"),
        (&org.admin, Method::PUT, "/api/upstreams/main", "UpstreamChange"),
    ] {
        let mut body = schemas[schema]["properties"].clone();
        body.as_object_mut().unwrap().values_mut().for_each(|value| *value = true.into());
        body["undocumented"] = true.into();
        let reply = Reply::to(user.request(method, path).body(body.to_string())).await;
        let errors = reply.refused(422, "INVALID_INPUT")["errors"].as_array().unwrap().iter();
        let unknown = errors.filter(|error| error["code"] == "UNKNOWN_FIELD").map(|error| &error["field"]);
        assert_eq!(unknown.collect::<Vec<_>>(), ["undocumented"], "{schema}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn wrong_routes_and_methods_get_problem_documents(pool: PgPool) {
    let org = Org::start(pool).await;
    for path in [
        "/api/nothing",
        "/v1/nothing",
        "/api/agents/support/nothing",
        "/api/agents/%FF",
        "/api/agents/a%00",
        "/api/approvals/7",
    ] {
        org.admin.get(path).await.refused(404, "NOT_FOUND");
    }
    org.admin.delete("/api/org/limits").await.refused(405, "METHOD_NOT_ALLOWED");
    let wrong_method = org.agent.get("/v1/authorize").await;
    wrong_method.refused(405, "METHOD_NOT_ALLOWED");
    assert_eq!(wrong_method.header("allow"), "POST");
    assert_eq!(org.app.anonymous.get("/api/me").await.header("www-authenticate"), "Bearer");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_is_json_whatever_curl_calls_it(pool: PgPool) {
    let org = Org::start(pool).await;
    let curl = org.agent.with("content-type", "application/x-www-form-urlencoded");

    curl.call("search").await.ok();
    curl.post("/v1/authorize", "tool=search").await.invalid(&[" INVALID_JSON"]);
    curl.post("/v1/authorize", "[".repeat(10_000)).await.invalid(&[" INVALID_JSON"]);
    org.admin.put("/api/org/limits", "[]").await.invalid(&[" INVALID"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_past_one_mebibyte_is_refused(pool: PgPool) {
    let org = Org::start(pool).await;
    let call = r#"{ "tool": "search" }"#;
    let padded = |bytes: usize| call.to_owned() + &" ".repeat(bytes - call.len());

    org.agent.post("/v1/authorize", padded(1 << 20)).await.ok();
    let of_unstated_length = futures::stream::iter([std::io::Result::Ok(padded((1 << 20) + 1))]);
    let request =
        org.agent.request(Method::POST, "/v1/authorize").body(reqwest::Body::wrap_stream(of_unstated_length));
    Reply::to(request).await.refused(413, "BODY_TOO_LARGE");
    let announced = org.admin.with("content-length", "2000000").request(Method::PUT, "/api/org/limits");
    let never_sent = futures::stream::pending::<std::io::Result<String>>();
    Reply::to(announced.body(reqwest::Body::wrap_stream(never_sent))).await.refused(413, "BODY_TOO_LARGE");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn following_next_visits_every_item_once(pool: PgPool) {
    let org = Org::start(pool).await;
    for _ in 0..2 {
        org.admin.act("/api/tokens").await.ok();
        org.key("support", json!({})).await;
    }

    for (list, field) in [
        ("people", "email"),
        ("tokens", "id"),
        ("agents", "id"),
        ("agents/support/keys", "id"),
        ("audit", "id"),
    ] {
        let (mut seen, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = org.admin.get(&format!("/api/{list}?limit=1{cursor}")).await.ok();
            seen.extend(column(&page["items"], field));
            if page["next"].is_null() {
                break;
            }
            cursor = format!("&cursor={}", text(&page["next"]));
        }
        assert!(seen.len() > 1);
        assert_eq!(seen, org.admin.column(&format!("/api/{list}"), field).await, "{list}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_query_names_its_parameter(pool: PgPool) {
    let org = Org::start(pool).await;
    for (query, field) in [
        ("limit=0", "limit"),
        ("limit=ten", "limit"),
        ("cursor=x", "cursor"),
        ("sort=up", "sort"),
        ("page=2", "page"),
    ] {
        org.admin.get(&format!("/api/agents?{query}")).await.invalid(&[&format!("{field} INVALID")]);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn without_its_database_the_server_is_healthy_but_not_ready(pool: PgPool) {
    let org = Org::start(pool).await;
    org.app.anonymous.get("/readyz").await.ok();
    org.app.pool.close().await;

    org.app.anonymous.get("/healthz").await.ok();
    org.app.anonymous.get("/readyz").await.refused(503, "STORE_UNAVAILABLE");
    org.admin.get("/api/agents").await.refused(503, "STORE_UNAVAILABLE");
    let undecided = org.agent.call("search").await;
    assert_eq!(undecided.refused(503, "STORE_UNAVAILABLE")["decision"], "block");
    assert_eq!(undecided.header("retry-after"), "1");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_change_is_refused_if_its_route_would_ignore_part_of_the_request(pool: PgPool) {
    let org = Org::start(pool).await;
    let changes = org.admin.column("/api/audit", "id").await;
    org.admin
        .post("/v1/status/quotas/acme/reset", json!({ "dimension": "qps" }))
        .await
        .invalid(&["dimension UNKNOWN_FIELD"]);
    org.admin
        .put("/api/org/limits?dry_run=true", json!({ "rate_limit_rpm": 1 }))
        .await
        .invalid(&["dry_run UNKNOWN_FIELD"]);
    org.agent
        .post("/v1/authorize?tenant_id=acme", json!({ "tool": "a" }))
        .await
        .invalid(&["tenant_id UNKNOWN_FIELD"]);
    let careful = org.admin.with("if-match", "\"1\"");
    careful.put("/api/agents/support", json!({ "name": "Other" })).await.refused(412, "STALE_VERSION");
    assert_eq!(org.admin.column("/api/audit", "id").await, changes);
}
