//! OTLP over HTTP. Spans that state a model's usage are counted, and nothing else of a trace is kept.

mod attributes;
mod batch;
mod encoding;
mod otlp;
mod parts;

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use capstan_admin::{parsing, problem_of, too_many_new};
use capstan_contract::Problem;
use capstan_rest::read_body;
use capstan_rules::{AgentId, FieldError, Rejection, Subject};
use tokio::sync::{Mutex, OwnedMutexGuard};

use self::attributes::Party;
use self::batch::Batch;
use self::encoding::{Encoding, MAX_BYTES};
use self::otlp::Accepted;
use crate::Gateway;
use crate::sender::Sender;

const SUBJECT_HEADER: &str = "X-Subject";

/// A few compressed bytes can take long to read, so each export counts for this much while it waits its turn.
const LEAST_ROOM: usize = 256 << 10;
const BYTES_PER_SPAN: usize = 512;

pub(crate) fn routes() -> Router<Gateway> {
    Router::new().route("/v1/traces", post(export))
}

/// An agent has one export at a time in line to be parsed, so that its flood keeps nobody else waiting.
#[derive(Clone, Default)]
pub(crate) struct Exporters(Arc<parking_lot::Mutex<HashMap<AgentId, Arc<Mutex<()>>>>>);

impl Exporters {
    async fn turn_of(&self, agent: &AgentId) -> OwnedMutexGuard<()> {
        let line = self.0.lock().entry(agent.clone()).or_default().clone();
        line.lock_owned().await
    }
}

async fn export(State(gateway): State<Gateway>, request: Request) -> Response {
    let encoding = Encoding::of(request.headers());
    match record(&gateway, encoding, request).await {
        Ok(accepted) => encoding.reply(accepted),
        Err(problem) => encoding.refuse(problem),
    }
}

async fn record(gateway: &Gateway, encoding: Encoding, request: Request) -> Result<Accepted, Problem> {
    let (parts, mut body) = request.into_parts();
    let sender = Sender::of(gateway, &parts).await?;
    let party = Party { subject: subject_in(&parts.headers)?, tenant: sender.tenant.clone() };
    let mut room = sender.room(gateway);
    let body = read_body(&mut body, MAX_BYTES, &mut room).await?;
    room.hold(LEAST_ROOM)?;

    // Its size says little until it has been inflated and decoded.
    let turn = gateway.exporters.turn_of(&sender.caller.agent).await;
    let reading = parsing::in_turn(MAX_BYTES, move || {
        let _turn = turn;
        encoding.read(&parts.headers, &body).map(|export| Batch::of(&export, &party))
    });
    let mut batch = reading.await??;
    room.hold(batch.spans.len() * BYTES_PER_SPAN)?;

    if batch.spans.is_empty() {
        sender.confirm(gateway).await?;
    }
    let rejections = gateway.admin.engine().report_spans(&sender.caller, &batch.spans).await;
    for rejection in rejections.map_err(problem_of)? {
        batch.reject(match rejection {
            Rejection::Invalid(error) => error.message,
            Rejection::TenantMismatch(why) => why,
            Rejection::TooManyNew(kind) => return Err(too_many_new(kind)),
        });
    }
    Ok(Accepted { partial_success: batch.rejected })
}

fn subject_in(headers: &HeaderMap) -> Result<Option<Subject>, FieldError> {
    let sent = headers.get(SUBJECT_HEADER).filter(|value| !value.is_empty());
    let subject = sent.map(|value| String::from_utf8_lossy(value.as_bytes()).parse::<Subject>()).transpose();
    subject.map_err(|why| FieldError::new(SUBJECT_HEADER, "INVALID", why))
}
