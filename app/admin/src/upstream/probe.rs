//! The connection test. It asks for something free, and repeats nothing that the upstream says,
//! since providers quote the key that they refuse.

use std::io::{self, ErrorKind};
use std::time::Duration;

use capstan_contract::TestOutcome::{
    self, Failing, KeyRefused, KeyUnreadable, Redirect, Unreachable, WrongKind,
};
use capstan_contract::{UpstreamKind, UpstreamTest};
use capstan_rules::words::counted;
use futures::{Stream, StreamExt, TryStreamExt, future};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::time::timeout;

use super::stored::{Stored, Upstream};
use crate::{Actor, Admin, Result, outbound};

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);
const MAX_REPLY_BYTES: usize = 8 << 20;
const STATELESS_MCP: &str = "2026-07-28";
const SESSION_MCP: &str = "2025-11-25";

/// What was found, or why the test failed.
type Finding<T> = std::result::Result<T, UpstreamTest>;

impl Admin {
    /// A test that fails is still an answer, not an error.
    pub async fn test_upstream(&self, actor: &Actor, name: &str) -> Result<UpstreamTest> {
        actor.require_admin("test upstreams")?;
        let upstream = Stored::named(self.pool(), name).await?.open(&self.0.secret_key)?;
        let credential = match upstream.credential() {
            Ok(credential) => credential.into_iter().collect(),
            Err(problem) => return Ok(found(KeyUnreadable, problem.detail)),
        };
        let limit = ANSWER_WITHIN.min(self.gateway_setup().await?.upstream_timeout);
        let probe = Probe { http: self.http(), upstream: &upstream, credential };
        Ok(match timeout(limit, probe.run()).await {
            Ok(finding) => finding.map_or_else(|failure| failure, |detail| found(TestOutcome::Ok, detail)),
            Err(_) => found(Unreachable, format!("It did not answer within {} s.", limit.as_secs())),
        })
    }
}

struct Probe<'a> {
    http: &'a Client,
    upstream: &'a Upstream,
    credential: HeaderMap,
}

impl Probe<'_> {
    async fn run(&self) -> Finding<String> {
        if self.upstream.kind != UpstreamKind::Mcp {
            return self.list_models().await;
        }
        match self.discover().await {
            Err(failure) if matches!(failure.outcome, WrongKind | Failing) => self.initialize().await,
            finding => finding,
        }
    }

    async fn list_models(&self) -> Finding<String> {
        let url = format!("{}/v1/models", self.upstream.url.as_str().trim_end_matches('/'));
        let request = match self.upstream.kind {
            UpstreamKind::Anthropic => {
                self.http.get(url + "?limit=1000").header("anthropic-version", "2023-06-01")
            }
            _ => self.http.get(url),
        };
        match self.read(self.send(request).await?).await?.get("data") {
            Some(Value::Array(models)) => {
                Ok(format!("It works, and lists {}.", counted(models.len() as i64, "model")))
            }
            _ => Err(self.wrong_kind("Its answer is not a list of models.")),
        }
    }

    async fn discover(&self) -> Finding<String> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": STATELESS_MCP,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client_info(),
        });
        let request = self.call("server/discover", json!({ "_meta": meta }));
        let request =
            request.header("mcp-protocol-version", STATELESS_MCP).header("mcp-method", "server/discover");
        self.expect_result(self.send(request).await?, "/result/supportedVersions").await
    }

    async fn initialize(&self) -> Finding<String> {
        let params =
            json!({ "protocolVersion": SESSION_MCP, "capabilities": {}, "clientInfo": client_info() });
        let reply = self.send(self.call("initialize", params)).await?;
        let session = reply.headers().get("mcp-session-id").cloned();
        let finding = self.expect_result(reply, "/result/protocolVersion").await;
        if let Some(session) = session {
            let close = self.http.delete(self.upstream.url.clone()).header("mcp-session-id", session);
            // A server need not let clients end sessions.
            let _ = self.send(close.timeout(CLOSE_WITHIN)).await;
        }
        finding
    }

    fn call(&self, method: &str, params: Value) -> RequestBuilder {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.http
            .post(self.upstream.url.clone())
            .header(ACCEPT, "application/json, text/event-stream")
            .json(&body)
    }

    async fn expect_result(&self, reply: Response, pointer: &str) -> Finding<String> {
        let is_mcp = self.read(reply).await?.pointer(pointer).is_some();
        is_mcp
            .then(|| "It works, and speaks MCP.".into())
            .ok_or_else(|| self.wrong_kind("Its answer is not MCP."))
    }

    async fn send(&self, request: RequestBuilder) -> Finding<Response> {
        let reply =
            request.headers(self.credential.clone()).send().await.map_err(|error| unreachable(&error))?;
        let status = reply.status().as_u16();
        let said = |outcome, words| found(outcome, format!("It answered {status}{words}"));
        Err(match status {
            200..=299 => return Ok(reply),
            300..=399 => {
                said(Redirect, ", a redirect. Capstan follows none, so enter the address that it leads to.")
            }
            401 | 403 if self.credential.is_empty() => {
                said(KeyRefused, ": it wants an API key, and none is saved.")
            }
            401 | 403 => said(KeyRefused, ", refusing the API key. Check the key, and enter it again."),
            429 => said(Failing, ": a rate limit or quota of its own is spent. Try again later."),
            500.. => said(Failing, ", a fault of its own. Try again later."),
            _ => self.wrong_kind(&format!("It answered {status}.")),
        })
    }

    /// The body, or the event in a stream that answers the request. Null if there is no such JSON.
    async fn read(&self, reply: Response) -> Finding<Value> {
        let is_stream = reply
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let body = bounded(reply);
        if is_stream {
            let events = SseStream::from_bytes_stream(body).take_while(|event| future::ready(event.is_ok()));
            let answer =
                |data: String| serde_json::from_str(&data).ok().filter(|message: &Value| message["id"] == 1);
            let answers =
                events.filter_map(|event| future::ready(event.ok().and_then(|event| answer(event.data?))));
            return Ok(std::pin::pin!(answers).next().await.unwrap_or_default());
        }
        match body.try_collect::<Vec<_>>().await {
            Ok(chunks) => Ok(serde_json::from_slice(&chunks.concat()).unwrap_or_default()),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Err(self.wrong_kind("Its answer is too long."))
            }
            Err(_) => Err(found(Unreachable, "The connection broke in the middle of its answer.")),
        }
    }

    fn wrong_kind(&self, what_happened: &str) -> UpstreamTest {
        let advice = match self.upstream.kind {
            UpstreamKind::Mcp => "Check that the URL is a Streamable HTTP endpoint; most end in /mcp.",
            _ => "Check the kind, and that the URL is what comes before /v1/models.",
        };
        found(WrongKind, format!("{what_happened} {advice}"))
    }
}

fn found(outcome: TestOutcome, detail: impl Into<String>) -> UpstreamTest {
    UpstreamTest { outcome, detail: detail.into() }
}

fn client_info() -> Value {
    json!({ "name": "capstan", "version": env!("CARGO_PKG_VERSION") })
}

fn bounded(reply: Response) -> impl Stream<Item = io::Result<bytes::Bytes>> {
    let mut room = MAX_REPLY_BYTES;
    reply.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        room = room.checked_sub(chunk.len()).ok_or(ErrorKind::FileTooLarge)?;
        Ok(chunk)
    })
}

fn unreachable(error: &reqwest::Error) -> UpstreamTest {
    found(Unreachable, outbound::why_unreachable(error))
}
