//! Every route, as everybody who should not get far. A route with no row here fails the test.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, text};
use crate::gates::with_gates;
use crate::user::Reply;

const PUBLIC: [u16; 4] = [200, 200, 200, 200];
const ANY_PERSON: [u16; 4] = [401, 200, 200, 401];
const NOT_OTHER_OWNERS: [u16; 4] = [401, 200, 403, 401];
const NOT_MEMBERS: [u16; 4] = [401, 200, 403, 401];
const NEITHER: [u16; 4] = [401, 403, 403, 401];
/// To a member, another agent's held call does not exist.
const DECIDERS: [u16; 4] = [401, 403, 404, 401];
const KEYS_ONLY: [u16; 4] = [401, 401, 401, 200];

/// The statuses for: anonymous, a viewer, another agent's owner, and the agent's own runtime key.
const ROUTES: &[(&str, [u16; 4])] = &[
    ("GET /healthz", PUBLIC),
    ("GET /readyz", PUBLIC),
    // Open to all, so they get as far as judging the empty body.
    ("POST /api/session", [422; 4]),
    ("POST /api/session/link", [410; 4]),
    ("DELETE /api/session", [401, 204, 204, 401]),
    ("GET /api/me", ANY_PERSON),
    ("PUT /api/me/password", [401, 422, 422, 401]),
    ("GET /api/tokens", ANY_PERSON),
    ("POST /api/tokens", [401, 201, 201, 401]),
    ("DELETE /api/tokens/{id}", [401, 404, 404, 401]),
    ("GET /api/people", NOT_OTHER_OWNERS),
    ("POST /api/people", NEITHER),
    ("PUT /api/people/{email}", NEITHER),
    ("POST /api/people/{email}/link", NEITHER),
    ("GET /api/people/{email}/holdings", NEITHER),
    ("POST /api/people/{email}/deactivate", NEITHER),
    ("POST /api/people/{email}/reactivate", NEITHER),
    ("GET /api/org/limits", ANY_PERSON),
    ("PUT /api/org/limits", NEITHER),
    ("GET /api/org/settings", ANY_PERSON),
    ("PUT /api/org/settings", NEITHER),
    ("GET /api/org/retention", ANY_PERSON),
    ("PUT /api/org/retention", NEITHER),
    ("POST /api/org/retention/preview", NEITHER),
    ("GET /api/org/sso", NEITHER),
    ("PUT /api/org/sso", NEITHER),
    ("DELETE /api/org/sso", NEITHER),
    ("GET /api/org/activity", ANY_PERSON),
    ("GET /api/audit", ANY_PERSON),
    ("GET /api/usage", ANY_PERSON),
    ("GET /api/usage/series", ANY_PERSON),
    ("GET /api/calls", ANY_PERSON),
    // To a member, an entry about another's agent does not exist.
    ("GET /api/audit/{id}/restore", [401, 403, 404, 401]),
    ("POST /api/audit/{id}/restore", [401, 403, 404, 401]),
    ("GET /api/search", ANY_PERSON),
    ("GET /api/live", ANY_PERSON),
    ("GET /api/agents", ANY_PERSON),
    ("POST /api/agents", NEITHER),
    ("GET /api/agents/{id}", NOT_OTHER_OWNERS),
    ("PUT /api/agents/{id}", NEITHER),
    ("GET /api/agents/{id}/activity", NOT_OTHER_OWNERS),
    ("POST /api/agents/{id}/pause", NEITHER),
    ("POST /api/agents/{id}/resume", NEITHER),
    ("GET /api/agents/{id}/limits", NOT_OTHER_OWNERS),
    ("PUT /api/agents/{id}/limits", NEITHER),
    ("GET /api/agents/{id}/keys", NOT_OTHER_OWNERS),
    ("POST /api/agents/{id}/keys", NEITHER),
    ("DELETE /api/keys/{id}", NEITHER),
    ("GET /api/approvals", [401, 403, 200, 401]),
    ("GET /api/approvals/{id}", DECIDERS),
    ("POST /api/approvals/{id}/approve", DECIDERS),
    ("POST /api/approvals/{id}/deny", DECIDERS),
    ("POST /api/approvals/approve", [401, 403, 200, 401]),
    ("POST /api/approvals/deny", [401, 403, 200, 401]),
    ("POST /api/agents/{id}/exceptions", NEITHER),
    ("POST /api/agents/{id}/exception-requests", NEITHER),
    ("GET /api/exceptions", ANY_PERSON),
    ("GET /api/exceptions/{id}", [401, 200, 404, 401]),
    ("POST /api/exceptions/{id}/grant", NEITHER),
    ("POST /api/exceptions/{id}/decline", NEITHER),
    ("POST /api/exceptions/{id}/withdraw", [401, 403, 404, 401]),
    ("POST /api/exceptions/{id}/end", NEITHER),
    ("POST /api/budgets/reset", NEITHER),
    ("POST /api/replay", NOT_OTHER_OWNERS),
    ("GET /api/agents/{id}/gates", NOT_OTHER_OWNERS),
    ("POST /api/agents/{id}/gates/try", NOT_OTHER_OWNERS),
    ("GET /api/quotas", ANY_PERSON),
    ("PUT /api/quotas", NEITHER),
    ("GET /api/tenants", NOT_MEMBERS),
    ("GET /api/tenants/{id}", NOT_MEMBERS),
    ("PUT /api/tenants/{id}", NEITHER),
    ("DELETE /api/tenants/{id}", NEITHER),
    ("GET /api/prices", ANY_PERSON),
    ("PUT /api/prices", NEITHER),
    ("GET /api/prices/unpriced", NOT_MEMBERS),
    ("POST /api/prices/reprice", NEITHER),
    ("POST /api/prices/import", NEITHER),
    ("GET /api/limits-file", NOT_MEMBERS),
    // A viewer gets as far as judging the empty file.
    ("POST /api/limits-file/plan", [401, 422, 403, 401]),
    ("POST /api/limits-file/apply", NEITHER),
    ("GET /api/upstreams", NOT_MEMBERS),
    ("GET /api/upstreams/{name}", NOT_MEMBERS),
    ("PUT /api/upstreams/{name}", NEITHER),
    ("DELETE /api/upstreams/{name}", NEITHER),
    ("POST /api/upstreams/{name}/test", NEITHER),
    ("GET /api/channels", NOT_MEMBERS),
    ("POST /api/channels", NEITHER),
    ("PUT /api/channels/{id}", NEITHER),
    ("DELETE /api/channels/{id}", NEITHER),
    ("POST /api/channels/{id}/test", NEITHER),
    ("GET /api/deliveries", NEITHER),
    ("GET /v1/status/quotas", [401, 200, 403, 200]),
    ("POST /v1/status/quotas/{tenant}/reset", [401, 403, 403, 403]),
    ("POST /v1/usage", KEYS_ONLY),
    ("POST /v1/quotas/check", KEYS_ONLY),
    ("POST /v1/gates", KEYS_ONLY),
    ("POST /v1/gates/{id}", KEYS_ONLY),
    ("POST /v1/authorize", KEYS_ONLY),
    ("GET /v1/approvals/{id}", KEYS_ONLY),
];

fn body_for(path: &str) -> Value {
    match path {
        "/v1/authorize" => json!({ "tool": "search" }),
        "/v1/usage" => json!({ "id": "r1", "model": "chat", "input_tokens": 1 }),
        "/api/replay" => json!({ "agent": "support", "kind": "rate_limit_rpm", "draft": {} }),
        "/v1/quotas/check" => json!({ "kind": "qps" }),
        "/v1/gates" => json!({ "gates": ["throttle"], "in": 1 }),
        "/v1/gates/throttle" => json!({ "in": 1 }),
        "/api/agents/support/gates/try" => json!({ "gate": "throttle", "in": 1 }),
        "/api/approvals/approve" | "/api/approvals/deny" => json!({ "ids": [] }),
        _ => json!({}),
    }
}

fn documented_routes(document: &Value) -> BTreeSet<String> {
    // The gateway's routes are served, and tested, by its own crate.
    let is_gateway =
        |methods: &Value| methods.as_object().unwrap().values().any(|it| it["tags"][0] == "gateway");
    let paths = document["paths"].as_object().unwrap().iter().filter(|(_, methods)| !is_gateway(methods));
    let routes = paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    routes.collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn every_route_lets_in_only_whom_it_should(pool: PgPool) {
    let org = with_gates(pool).await;
    org.admin.put("/api/tenants/acme", json!({})).await.ok();
    org.admin.put("/api/upstreams/main", json!({ "kind": "mcp", "url": "https://example.com" })).await.ok();
    let document = org.app.anonymous.get("/api/openapi.json").await.ok();
    assert_eq!(documented_routes(&document), ROUTES.iter().map(|(route, _)| route.to_string()).collect());

    let approval = org.hold("stripe/refund").await;
    org.set_org_caps(&[crate::app::refunds(2, "block")]).await;
    let request =
        org.owner.post("/api/agents/support/exception-requests", crate::exceptions::more_refunds(5));
    let exception = format!("exceptions/{}", text(&request.await.ok()["id"]));
    let owners_token = text(&org.owner.column("/api/tokens", "id").await[0]);
    let entry = org.admin.column("/api/audit?action=agent.limits_saved", "id").await.remove(0);
    let changes_before = org.admin.column("/api/audit", "id").await.len();
    for (route, expected) in ROUTES {
        let (method, path) = route.split_once(' ').unwrap();
        let path = path
            .replace("{email}", "owner@example.com")
            .replace("agents/{id}", "agents/support")
            .replace("tenants/{id}", "tenants/acme")
            .replace("audit/{id}/restore", &format!("audit/{entry}/restore?to=before"))
            .replace("exceptions/{id}", &exception)
            .replace("{name}", "main")
            .replace("{tenant}", "acme")
            .replace("gates/{id}", "gates/throttle")
            .replace("keys/{id}", &format!("keys/{}", org.key_id))
            .replace("tokens/{id}", &format!("tokens/{owners_token}"))
            .replace("/approvals/{id}", approval.trim_start_matches("/api"));
        let body = body_for(&path);
        let mut found = Vec::new();
        for user in [&org.app.anonymous, &org.viewer, &org.outsider, &org.agent] {
            let request = user.request(Method::from_bytes(method.as_bytes()).unwrap(), &path);
            found.push(Reply::to(request.body(body.to_string())).await.status);
        }
        assert_eq!(found, expected, "{route}");
    }

    let changes = org.admin.column("/api/audit", "action").await;
    assert_eq!(changes[..changes.len() - changes_before], ["token.created", "token.created"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn lists_show_a_member_only_their_own_agents(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/org/limits", json!({ "rate_limit_rpm": 9, "rate_limit_rpm_per_key": 9 })).await.ok();
    org.agent.call("stripe/refund").await.ok();
    org.hold("stripe/refund").await;

    for path in ["/api/agents", "/api/audit", "/api/approvals", "/api/org/activity"] {
        assert!(org.owner.get(path).await.ok().to_string().contains("support"), "{path}");
        let shown = org.outsider.get(path).await.ok().to_string();
        assert!(!shown.contains("support") && !shown.contains("stripe"), "{path}: {shown}");
    }
    org.outsider.get("/api/audit?agent=support").await.refused(403, "FORBIDDEN");
    org.outsider.get("/api/live?agent=support").await.refused(403, "FORBIDDEN");
    assert!(org.outsider.column("/api/approvals?agent=support", "id").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_viewer_listed_as_an_owner_still_only_reads(pool: PgPool) {
    let org = Org::start(pool).await;
    org.admin.put("/api/agents/support", json!({ "owners": ["viewer@example.com"] })).await.ok();
    let approval = org.hold("stripe/refund").await;

    assert_eq!(org.viewer.get("/api/agents/support").await.ok()["can_edit"], false);
    org.viewer.act("/api/agents/support/pause").await.refused(403, "FORBIDDEN");
    org.viewer.get(&approval).await.refused(403, "FORBIDDEN");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn each_secret_works_only_as_what_it_is(pool: PgPool) {
    let org = Org::start(pool).await;
    let anonymous = &org.app.anonymous;
    let browser = org.app.browser("admin@example.com").await;
    let token = org.admin.act("/api/tokens").await.ok()["token"].clone();
    let link = text(&org.admin.act("/api/people/owner@example.com/link").await.ok()["url"]);

    browser.call("search").await.refused(401, "UNAUTHENTICATED");
    anonymous.bearing(&json!(link.rsplit('/').next())).get("/api/me").await.refused(401, "UNAUTHENTICATED");
    let token_as_cookie = anonymous.with("cookie", &format!("capstan_session={}", text(&token)));
    token_as_cookie.get("/api/me").await.refused(401, "UNAUTHENTICATED");
    org.app.redeem(&text(&token), json!({ "password": "a new password" })).await.refused(410, "LINK_EXPIRED");
}
