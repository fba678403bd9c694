//! Somebody sending requests, and what they get back.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

#[derive(Clone)]
pub struct User {
    client: reqwest::Client,
    server: String,
    headers: Vec<(&'static str, String)>,
}

impl User {
    pub fn anonymous(server: &str) -> Self {
        let client =
            capstan_admin::direct_client().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { client, server: server.to_owned(), headers: Vec::new() }
    }

    pub fn with(&self, header: &'static str, value: &str) -> Self {
        let mut user = self.clone();
        user.headers.push((header, value.to_owned()));
        user
    }

    pub fn bearing(&self, secret: &Value) -> Self {
        self.with("authorization", &format!("Bearer {}", secret.as_str().unwrap()))
    }

    /// A browser that has kept the cookie of this reply.
    pub fn signed_in_by(&self, reply: &Reply) -> Self {
        assert_eq!(reply.status, 200, "{}", reply.body);
        self.with("cookie", reply.header("set-cookie").split(';').next().unwrap())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.server));
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path)).await
    }

    /// A POST with no body.
    pub async fn act(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::POST, path)).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Reply {
        Reply::to(self.request(Method::POST, path).body(body.to_string())).await
    }

    pub async fn put(&self, path: &str, body: impl ToString) -> Reply {
        Reply::to(self.request(Method::PUT, path).body(body.to_string())).await
    }

    pub async fn authorize(&self, body: Value) -> Reply {
        self.post("/v1/authorize", body).await
    }

    pub async fn call(&self, tool: &str) -> Reply {
        self.authorize(serde_json::json!({ "tool": tool })).await
    }

    /// One field of every item on a list's first page.
    pub async fn column(&self, path: &str, field: &str) -> Vec<Value> {
        column(&self.get(path).await.ok()["items"], field)
    }
}

pub fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null unless it is JSON.
    pub body: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let is_json =
            headers.get("content-type").is_some_and(|kind| kind.to_str().unwrap().ends_with("json"));
        let body = if is_json { response.json().await.unwrap() } else { Value::Null };
        Self { status, headers, body }
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.body);
        self.body
    }

    /// Checks that this is a problem document with that status and code.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> &Value {
        assert_eq!((self.status, self.body["code"].as_str()), (status, Some(code)), "{}", self.body);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(self.body["status"], status);
        assert!(self.body["title"].is_string() && self.body["detail"].is_string(), "{}", self.body);
        &self.body
    }

    /// Checks for a 422 with exactly these errors, each written "field CODE".
    #[track_caller]
    pub fn invalid(&self, expected: &[&str]) {
        let errors = self.refused(422, "INVALID_INPUT")["errors"].as_array().unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut found: Vec<_> =
            errors.iter().map(|error| text(&error["field"]) + " " + &text(&error["code"])).collect();
        let mut expected = expected.to_vec();
        found.sort();
        expected.sort_unstable();
        assert_eq!(found, expected);
    }
}
