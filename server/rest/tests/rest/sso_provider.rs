//! An OpenID provider that says whatever a test tells it to, and a browser's way through it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as URL_SAFE};
use reqwest::Url;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::app::App;
use crate::user::{Reply, User};

pub const SECRET: &str = "not-to-be-seen";
/// When `App` starts.
pub const NOW: i64 = 1_894_025_400;

#[derive(Clone)]
pub struct Provider {
    pub issuer: String,
    pub said: Arc<Mutex<Said>>,
    key: Arc<EcdsaKeyPair>,
}

#[derive(Default)]
pub struct Said {
    /// Each code's PKCE challenge and claims. Unlike a real provider, it takes a code any number of times.
    codes: HashMap<String, (String, Value)>,
    /// Null makes the endpoint fail.
    pub user_info: Value,
    pub signs_with_another_key: bool,
    pub discoveries: usize,
    pub is_down: bool,
}

/// A browser on its way back from the provider.
pub struct Trip {
    pub asked: HashMap<String, String>,
    pub cookie: String,
    pub callback: String,
}

impl Provider {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let provider = Self { issuer, said: Arc::default(), key: Arc::new(new_key()) };
        let router = Router::new()
            .route("/.well-known/openid-configuration", get(discovery))
            .route("/long/.well-known/openid-configuration", get(async || " ".repeat(2 << 20)))
            .route("/keys", get(keys))
            .route("/token", post(token))
            .route("/me", get(user_info))
            .with_state(provider.clone());
        tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        provider
    }

    pub fn settings(&self) -> Value {
        json!({
            "issuer": self.issuer, "client_id": "capstan", "client_secret": SECRET,
            "admin_groups": ["ops"], "member_groups": ["dev", "42"], "viewer_groups": ["finance"],
        })
    }

    /// Starts a sign-in, which the provider will answer with `claims` over the usual ones. Null drops a claim.
    pub async fn go(&self, browser: &User, query: &str, claims: Value) -> Trip {
        let reply = browser.get(&format!("/sso/start{query}")).await;
        let asked = pairs(reply.header("location").split_once('?').unwrap().1);
        let mut all = json!({
            "iss": self.issuer, "aud": "capstan", "iat": NOW, "exp": NOW + 3600, "nonce": asked["nonce"],
        });
        let fields = all.as_object_mut().unwrap();
        fields.extend(claims.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        let mut said = self.said.lock().unwrap();
        let code = format!("code-{}", said.codes.len());
        said.user_info = json!({ "sub": all["sub"] });
        said.codes.insert(code.clone(), (asked["code_challenge"].clone(), all));
        let callback = format!("/sso/callback?code={code}&state={}", asked["state"]);
        Trip { asked, cookie: reply.header("set-cookie").split(';').next().unwrap().into(), callback }
    }

    /// Gives the role that they are signed in with, or else the word for why they are not.
    pub async fn sign_in(&self, app: &App, claims: Value) -> String {
        self.go(&app.anonymous, "", claims).await.outcome(app).await
    }
}

impl Trip {
    pub async fn finish(&self, app: &App) -> Reply {
        app.anonymous.with("cookie", &self.cookie).get(&self.callback).await
    }

    pub async fn outcome(&self, app: &App) -> String {
        let reply = self.finish(app).await;
        let mut cookies = reply.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
        match cookies.find(|cookie| cookie.starts_with("capstan_session=")) {
            Some(cookie) => {
                let browser = app.anonymous.with("cookie", cookie.split(';').next().unwrap());
                crate::app::text(&browser.get("/api/me").await.ok()["role"])
            }
            None => reply.header("location").strip_prefix("/sign-in?refused=").unwrap().into(),
        }
    }
}

/// The claims of `{name}@example.com`, verified and in `groups`.
pub fn person(name: &str, groups: Value) -> Value {
    json!({ "sub": name, "email": format!("{name}@example.com"), "email_verified": true, "groups": groups })
}

pub fn with(mut claims: Value, name: &str, value: impl Into<Value>) -> Value {
    claims[name] = value.into();
    claims
}

fn pairs(query: &str) -> HashMap<String, String> {
    Url::parse(&format!("query:?{query}")).unwrap().query_pairs().into_owned().collect()
}

fn new_key() -> EcdsaKeyPair {
    let document = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).unwrap();
    EcdsaKeyPair::from_pkcs8(&ES256, document.as_ref(), &SystemRandom::new()).unwrap()
}

async fn discovery(State(Provider { issuer, said, .. }): State<Provider>) -> Result<Json<Value>, StatusCode> {
    let mut said = said.lock().unwrap();
    said.discoveries += 1;
    if said.is_down {
        return Err(StatusCode::BAD_GATEWAY);
    }
    Ok(Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "userinfo_endpoint": format!("{issuer}/me"),
        "jwks_uri": format!("{issuer}/keys"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["ES256"],
    })))
}

async fn keys(State(provider): State<Provider>) -> Json<Value> {
    let (x, y) = provider.key.public_key().as_ref()[1..].split_at(32);
    Json(
        json!({ "keys": [{ "kty": "EC", "crv": "P-256", "x": URL_SAFE.encode(x), "y": URL_SAFE.encode(y) }] }),
    )
}

async fn token(
    State(provider): State<Provider>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let (form, said) = (pairs(&body), provider.said.lock().unwrap());
    let is_client =
        headers["authorization"] == format!("Basic {}", BASE64_STANDARD.encode(format!("capstan:{SECRET}")));
    let proof = URL_SAFE.encode(digest(&SHA256, form["code_verifier"].as_bytes()));
    let Some((_, claims)) =
        said.codes.get(&form["code"]).filter(|(challenge, _)| is_client && *challenge == proof)
    else {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" })));
    };
    let signed = format!("{}.{}", URL_SAFE.encode(r#"{"alg":"ES256"}"#), URL_SAFE.encode(claims.to_string()));
    let key = if said.signs_with_another_key { &new_key() } else { &*provider.key };
    let signature = URL_SAFE.encode(key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap());
    let id_token = format!("{signed}.{signature}");
    let tokens =
        json!({ "access_token": "access", "token_type": "Bearer", "expires_in": 60, "id_token": id_token });
    (StatusCode::OK, Json(tokens))
}

async fn user_info(State(provider): State<Provider>) -> Result<Json<Value>, StatusCode> {
    let info = provider.said.lock().unwrap().user_info.clone();
    if info.is_null() { Err(StatusCode::BAD_GATEWAY) } else { Ok(Json(info)) }
}
