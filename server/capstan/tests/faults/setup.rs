//! The agents and limits behind the counters, and the request that each step is.

use reqwest::Method;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::history::{Counter, Step};

const SUPPORT: &str = "/api/agents/support/limits";

pub struct Setup {
    admin: String,
    support: String,
    reporter: String,
    rated: String,
    pausable: String,
    revocable: String,
    revocable_id: String,
}

pub struct Request {
    pub method: Method,
    pub path: String,
    pub token: String,
    pub body: Value,
}

impl Request {
    pub fn new(method: Method, path: &str, token: &str, body: Value) -> Self {
        Self { method, path: path.into(), token: token.into(), body }
    }

    pub fn with(mut self, field: &str, value: &str) -> Self {
        self.body[field] = value.into();
        self
    }

    /// The reply's status and body.
    pub async fn send(&self, cluster: &Cluster, url: &str) -> reqwest::Result<(u16, Value)> {
        let request = cluster.http.request(self.method.clone(), format!("{url}{}", self.path));
        let request = if self.body.is_null() { request } else { request.json(&self.body) };
        let reply = request.bearer_auth(&self.token).send().await?;
        Ok((reply.status().as_u16(), serde_json::from_slice(&reply.bytes().await?).unwrap_or_default()))
    }
}

fn cap(id: &str, window: &str, limit: i64, action: &str) -> Value {
    json!({ "id": id, "target": id, "window": window, "limit": limit, "action": action })
}

fn budget(limit: i64) -> Value {
    json!([{ "id": "tokens", "window": "day", "unit": "tokens", "limit": limit }])
}

fn org_limits(refunds: i64) -> Value {
    json!({ "call_caps": [cap("refund", "hour", refunds, "block")] })
}

impl Setup {
    pub async fn save(cluster: &Cluster, quotas_fail_open: bool) -> Self {
        let (admin, url) = (cluster.admin_token().await, cluster.nodes[0].url().unwrap());
        let send = async |method, path: &str, body| {
            let (status, reply) = Request::new(method, path, &admin, body).send(cluster, &url).await.unwrap();
            assert!(status < 300, "{path}: {reply}");
            reply
        };
        let mut search = cap("search", "hour", Counter::Searches.first_limit(), "block");
        search["fail_open"] = true.into();
        let email = cap("email", "conversation", Counter::Emails(0).first_limit(), "block");
        let gate = json!({ "id": "throttle", "type": "ratelimit", "keyExpr": "$in.in.round",
                           "limit": Counter::Gate(0).first_limit(), "windowSeconds": 3600 });
        let support = json!({ "call_caps": [email, search, cap("payout", "hour", 0, "ask")],
                              "budgets": budget(Counter::Tokens.first_limit()), "gates": [gate] });
        let mut keys = Vec::new();
        for (id, limits) in [
            ("support", support),
            ("reporter", json!({ "budgets": budget(1) })),
            ("rated", json!({ "rate_limit_rpm": Counter::Rate.first_limit() })),
            ("pausable", json!({})),
            ("revocable", json!({})),
        ] {
            send(Method::POST, "/api/agents", json!({ "id": id })).await;
            send(Method::PUT, &format!("/api/agents/{id}/limits"), limits).await;
            keys.push(send(Method::POST, &format!("/api/agents/{id}/keys"), json!({ "name": "test" })).await);
        }
        send(Method::PUT, "/api/org/limits", org_limits(Counter::Refunds.first_limit())).await;
        let storage = json!({ "storage_bytes": Counter::Storage(0).first_limit() });
        send(Method::PUT, "/api/quotas", json!({ "fail_open": quotas_fail_open, "default": storage })).await;

        let text = |place: usize, field: &str| keys[place][field].as_str().unwrap().to_owned();
        let [support, reporter, rated, pausable, revocable] = std::array::from_fn(|place| text(place, "key"));
        Self { admin, support, reporter, rated, pausable, revocable, revocable_id: text(4, "id") }
    }

    /// For a proposal or a take. The same action gives the same call.
    pub fn take(&self, counter: Counter, step: Step, action: u32) -> Request {
        let post = |path, key: &str, body| Request::new(Method::POST, path, key, body);
        let (stage, amount) = if let Step::Take(amount) = step { ("run", amount) } else { ("proposed", 1) };
        let call = |key, tool| {
            post(
                "/v1/authorize",
                key,
                json!({ "tool": tool, "arguments": { "action": action }, "stage": stage }),
            )
        };
        let id = format!("action-{action}");
        match counter {
            Counter::Refunds => call(&self.support, "refund").with("call_id", &id),
            Counter::Emails(round) => call(&self.support, "email")
                .with("call_id", &id)
                .with("session_id", &format!("round-{round}")),
            Counter::Searches => call(&self.support, "search"),
            Counter::Payouts => call(&self.support, "payout"),
            Counter::Rate => call(&self.rated, "look"),
            Counter::Pausable => call(&self.pausable, "look"),
            Counter::Revocable => call(&self.revocable, "look"),
            Counter::Tokens => {
                post("/v1/authorize", &self.support, json!({ "model": "m", "input_tokens": amount }))
            }
            Counter::Reported => {
                post("/v1/usage", &self.reporter, json!({ "id": id, "model": "m", "input_tokens": amount }))
            }
            Counter::Storage(round) => {
                let body =
                    json!({ "kind": "storage", "amount": amount, "tenant_id": format!("round-{round}") });
                post("/v1/quotas/check", &self.support, body)
            }
            Counter::Gate(round) => {
                post("/v1/gates/throttle", &self.support, json!({ "in": { "round": round } }))
            }
        }
    }

    pub fn settle(&self, decision: &str, tokens: i64) -> Request {
        Request::new(
            Method::POST,
            "/v1/usage",
            &self.support,
            json!({ "id": decision, "input_tokens": tokens }),
        )
    }

    pub fn answer(&self, approval: &str, step: Step) -> Request {
        let verb = if step == Step::Approve { "approve" } else { "deny" };
        Request::new(Method::POST, &format!("/api/approvals/{approval}/{verb}"), &self.admin, json!({}))
    }

    /// For a save or a reset.
    pub fn change(&self, counter: Counter, step: Step) -> Request {
        let (method, path, body) = match (counter, step) {
            (Counter::Refunds, Step::Save(limit)) => (Method::PUT, "/api/org/limits", org_limits(limit)),
            (Counter::Tokens, Step::Save(limit)) => {
                (Method::PUT, SUPPORT, json!({ "budgets": budget(limit) }))
            }
            (Counter::Tokens, Step::Reset) => {
                let count = json!({ "id": "tokens", "source": "agent", "subject": "support" });
                (Method::POST, "/api/budgets/reset", count)
            }
            (Counter::Pausable, Step::Save(0)) => (Method::POST, "/api/agents/pausable/pause", json!({})),
            (Counter::Pausable, Step::Save(_)) => (Method::POST, "/api/agents/pausable/resume", json!({})),
            (Counter::Revocable, Step::Save(0)) => {
                (Method::DELETE, &*format!("/api/keys/{}", self.revocable_id), Value::Null)
            }
            other => panic!("{other:?} is no change"),
        };
        Request::new(method, path, &self.admin, body)
    }

    pub fn get(&self, path: &str) -> Request {
        Request::new(Method::GET, path, &self.admin, Value::Null)
    }

    /// The request whose reply shows a count. [`meter`] finds it there.
    pub fn read(&self, counter: Counter) -> Request {
        match counter {
            Counter::Reported => self.get("/api/agents/reporter/limits"),
            Counter::Storage(round) => self.get(&format!("/v1/status/quotas?tenant_id=round-{round}")),
            _ => self.get(SUPPORT),
        }
    }
}

/// The count, and its limit if that stops anything.
pub fn meter(counter: Counter, reply: &Value) -> Option<(i64, Option<i64>)> {
    let effective = |id| reply["effective"].as_array()?.iter().find(|meter| meter["id"] == id);
    let meter = match counter {
        Counter::Refunds => effective("refund")?,
        Counter::Searches => effective("search")?,
        Counter::Payouts => effective("payout")?,
        Counter::Reported if reply["total"].is_object() => {
            return Some((reply["total"]["tokens"].as_i64()?, None));
        }
        Counter::Tokens | Counter::Reported => effective("tokens")?,
        Counter::Storage(_) => &reply["dimensions"]["storage"],
        _ => return None,
    };
    let stops = !matches!(counter, Counter::Payouts | Counter::Reported);
    Some((meter["used"].as_i64()?, meter["limit"].as_i64().filter(|_| stops)))
}
