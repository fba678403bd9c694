//! One request's way: reserved, forwarded, read and settled.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use capstan_admin::{GatewaySetup, Room, parsing};
use capstan_contract::Problem;
use capstan_rest::decision_headers;
use capstan_rules::{Ask, ModelName, Settlement, TenantId, Used};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::api::{Api, Route};
use super::client::Client;
use super::error::Shape;
use super::judge::Judge;
use super::object::{Json, Object, Parsed};
use super::reading::Reading;
use super::relay::{LAST_WORDS, Relay};
use super::request::Metered;
use super::{MAX_BYTES, chat, history, messages, responses};
use crate::forward::{self, Fault};
use crate::sender::Sender;
use crate::{Gateway, sse};

/// The largest batch of the longest vectors, written as decimals.
const MAX_EMBEDDINGS_BYTES: usize = 192 << 20;

type Reply = oneshot::Sender<Response>;

pub struct Exchange {
    pub gateway: Gateway,
    pub sender: Sender,
    pub setup: Arc<GatewaySetup>,
    /// The upstream's.
    pub name: String,
    pub shape: Shape,
    pub parts: Parts,
    pub route: Route,
    /// The model and tenant, once the request has been allowed in an outage.
    pub degraded: Option<(ModelName, Option<TenantId>)>,
}

impl Exchange {
    pub async fn run(mut self, body: Bytes, room: Room, reply: Reply) {
        let body = history::mended(&self.route, &body).unwrap_or(body);
        let Some(api) = self.route.api else {
            let passed = async {
                self.sender.confirm(&self.gateway).await?;
                self.pass_on(self.send(room.kept_by(body)).await.map_err(Fault::problem)?).await
            };
            return drop(reply.send(self.or_error(passed.await)));
        };
        match self.reserve(api, body).await {
            Ok((id, request, headers)) => {
                let request = Metered { body: room.kept_by(request.body), ..request };
                self.forward(api, id, request, headers, reply).await;
            }
            Err(refusal) => drop(reply.send(*refusal)),
        }
    }

    async fn reserve(&mut self, api: Api, body: Bytes) -> Result<(Uuid, Metered, HeaderMap), Box<Response>> {
        let shape = self.shape;
        let error = |problem| Box::new(shape.response(&problem));
        let default_max_output = self.setup.default_max_output_tokens;
        let read = parsing::in_turn(body.len(), move || Metered::read(api, &body, default_max_output));
        let request = read.await.flatten().map_err(error)?;
        let ask = Ask::Model(request.worst_case.clone());
        let decision = self.sender.ask(&self.gateway, ask, 0).await.map_err(error)?;
        let headers = decision_headers(&decision, self.gateway.admin.engine().now());
        self.degraded = decision.degraded.then(|| (request.worst_case.model.clone(), decision.tenant));
        let Some(code) = decision.code else { return Ok((decision.id, request, headers)) };
        let refusal = error(Problem::new(code.http_status(), code.as_str(), decision.message));
        Err(Box::new((headers, *refusal).into_response()))
    }

    async fn forward(&self, api: Api, id: Uuid, request: Metered, limits: HeaderMap, mut reply: Reply) {
        let Metered { worst_case, streams, hides_usage, body } = request;
        let mut reading = Reading::new(api, worst_case.input_tokens.unwrap_or(0));
        if reply.is_closed() {
            return self.settle(id, &reading, Used::Nothing).await;
        }
        // To hang up on a stream stops the model. Any other reply is billed whole, so its count is awaited.
        let abandoned = async {
            reply.closed().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        let sent = tokio::select! {
            sent = self.send(body) => sent,
            () = abandoned, if streams => return self.settle(id, &reading, reading.used()).await,
        };
        let response = match sent {
            Err(fault) => {
                // A silent upstream has the request, and may be at work on it.
                let problem = fault.problem();
                self.settle(id, &reading, if problem.status == 504 { reading.used() } else { Used::Nothing })
                    .await;
                Err(problem)
            }
            Ok(answer) if !answer.status().is_success() => {
                self.settle(id, &reading, Used::Nothing).await;
                self.pass_on(answer).await
            }
            Ok(answer) if api.can_stream() && is_stream(answer.headers(), streams) => {
                let (client, body) = Client::new(self.setup.upstream_timeout);
                let mut response = head_of(&answer).map(|()| body);
                response.headers_mut().extend(limits);
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
                drop(reply.send(response));
                return Box::pin(Relay::new(self, reading, client, hides_usage).run(id, answer)).await;
            }
            Ok(answer) => self.whole(id, &mut reading, answer, &mut reply).await,
        };
        drop(reply.send((limits, self.or_error(response)).into_response()));
    }

    async fn whole(
        &self,
        id: Uuid,
        reading: &mut Reading,
        answer: reqwest::Response,
        reply: &mut Reply,
    ) -> Result<Response, Problem> {
        let (head, api) = (head_of(&answer), reading.api);
        let max_bytes = if api == Api::Embeddings { MAX_EMBEDDINGS_BYTES } else { MAX_BYTES };
        let body = self.read(answer, max_bytes).await;
        let text = body.as_ref().ok().and_then(|body| str::from_utf8(body).ok()).unwrap_or_default();
        let parsed = Object::parse(text).inspect(|parsed| reading.whole(parsed, text));
        let settled = self.settle(id, reading, reading.used());
        let vetted = tokio::select! {
            biased;
            // Calls that nobody will get take no slots.
            () = reply.closed() => return Err(Problem::internal()),
            vetted = async { vet(api, &parsed?, &mut self.judge()).await } => vetted,
        };
        settled.await;
        let body = body.map_err(Fault::problem)?;
        let edited = vetted.map_err(|_| self.garbled("a reply that Capstan cannot read"))?;
        Ok(head.map(|()| edited.map_or(body.into(), |json| String::from(Box::<str>::from(json)).into())))
    }

    /// For the upstream's refusals, and the free routes.
    async fn pass_on(&self, answer: reqwest::Response) -> Result<Response, Problem> {
        let head = head_of(&answer);
        let body = self.read(answer, MAX_BYTES).await.map_err(Fault::problem)?;
        Ok(head.map(|()| Body::from(body)))
    }

    /// Some providers quote the key that they refuse.
    pub fn without_credential<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.setup
            .upstream(&self.name)
            .map_or(text.into(), |upstream| forward::without_credential(upstream, text))
    }

    /// The whole of a reply. Some servers send their errors with status 200, so none may keep the credential.
    async fn read(&self, answer: reqwest::Response, max_bytes: usize) -> Result<Bytes, Fault> {
        let body = forward::whole(&self.name, answer, self.setup.upstream_timeout, max_bytes).await?;
        Ok(match str::from_utf8(&body).map(|text| self.without_credential(text)) {
            Ok(Cow::Owned(text)) => text.into(),
            _ => body,
        })
    }

    async fn send(&self, body: Bytes) -> Result<reqwest::Response, Fault> {
        let upstream = self.setup.upstream(&self.name).ok_or_else(|| Fault::Unsent(Problem::internal()))?;
        let segments: Vec<_> = self.route.path.split('/').collect();
        forward::send(&self.gateway, upstream, (&self.parts, &segments), body, self.setup.upstream_timeout)
            .await
    }

    pub fn settle(
        &self,
        reservation: Uuid,
        reading: &Reading,
        used: Used,
    ) -> impl Future<Output = ()> + use<> {
        let (response_id, degraded) = (reading.response_id.clone(), self.degraded.clone());
        let settlement = Settlement { reservation, response_id, used, degraded };
        self.gateway.settle(&self.sender.caller, settlement)
    }

    pub fn judge(&self) -> Judge<'_> {
        Judge::new(&self.gateway, &self.sender, self.setup.wait_seconds)
    }

    pub fn garbled(&self, how: &str) -> Problem {
        Fault::garbled(&self.name, how).problem()
    }

    fn or_error(&self, response: Result<Response, Problem>) -> Response {
        response.unwrap_or_else(|problem| self.shape.response(&problem))
    }
}

/// The reply without its refused calls, or none if it has none.
async fn vet(api: Api, reply: &Object<'_>, judge: &mut Judge<'_>) -> Parsed<Option<Json>> {
    match api {
        Api::Chat => chat::vet(reply, judge).await,
        Api::Responses => responses::vet(reply, judge, Vec::new()).await,
        Api::Messages => messages::vet(reply, judge).await,
        // The calls in a compacted conversation were decided when they were new.
        Api::Compact | Api::Embeddings => Ok(None),
    }
}

/// Some servers send their streams as plain text, or name no type.
fn is_stream(headers: &HeaderMap, was_asked_for: bool) -> bool {
    let is_plain = |kind: &HeaderValue| kind.as_bytes().starts_with(b"text/plain");
    sse::is_stream(headers) || (was_asked_for && headers.get(CONTENT_TYPE).is_none_or(is_plain))
}

fn head_of(answer: &reqwest::Response) -> Response<()> {
    let mut head = Response::new(());
    (*head.status_mut(), *head.headers_mut()) = (answer.status(), forward::reply_headers(answer.headers()));
    head
}
