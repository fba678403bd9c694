//! How an export is read, and how it is answered.

use std::io::Read;

use axum::Json;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use capstan_contract::Problem;
use capstan_rules::json;
use flate2::read::MultiGzDecoder;
use prost::Message;
use serde::Serialize;

use super::otlp::{Export, Status};
use super::parts;

/// As sent, and again once inflated.
pub const MAX_BYTES: usize = 16 << 20;
const MAX_PARTS: usize = 400_000;
const PROTOBUF: &str = "application/x-protobuf";

#[derive(Clone, Copy)]
pub enum Encoding {
    Protobuf,
    Json,
}

impl Encoding {
    /// Anything but protobuf is taken for JSON, since plain `curl -d` calls it a form.
    pub fn of(headers: &HeaderMap) -> Self {
        if lower_case(headers, CONTENT_TYPE).contains("protobuf") { Self::Protobuf } else { Self::Json }
    }

    pub fn read(self, headers: &HeaderMap, body: &[u8]) -> Result<Export, Problem> {
        match lower_case(headers, CONTENT_ENCODING).as_str() {
            "" | "identity" | "none" => self.decode(body),
            "gzip" => self.decode(&inflate(body)?),
            _ => {
                Err(Problem::new(415, "UNSUPPORTED_ENCODING", "Compress an export with gzip, or not at all."))
            }
        }
    }

    fn decode(self, body: &[u8]) -> Result<Export, Problem> {
        let parts = match self {
            Self::Protobuf => parts::in_protobuf(body),
            Self::Json => parts::in_json(body),
        };
        if parts > MAX_PARTS {
            let detail = "This export has too many spans and attributes. Send smaller batches.";
            return Err(Problem::new(413, "BODY_TOO_LARGE", detail));
        }
        match self {
            Self::Protobuf => Export::decode(body).map_err(|error| unreadable("OTLP protobuf", error)),
            Self::Json => {
                json::check_foreign(body).map_err(|why| Problem::new(400, "UNREADABLE", why))?;
                serde_json::from_slice(body).map_err(|error| unreadable("OTLP JSON", error))
            }
        }
    }

    pub fn reply(self, message: impl Message + Serialize) -> Response {
        match self {
            Self::Protobuf => ([(CONTENT_TYPE, PROTOBUF)], message.encode_to_vec()).into_response(),
            Self::Json => Json(message).into_response(),
        }
    }

    pub fn refuse(self, problem: Problem) -> Response {
        let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let retry_after = AppendHeaders(problem.retry_after.map(|seconds| (RETRY_AFTER, seconds)));
        (status, retry_after, self.reply(Status { message: problem.detail })).into_response()
    }
}

fn lower_case(headers: &HeaderMap, name: HeaderName) -> String {
    headers
        .get(name)
        .map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase())
        .unwrap_or_default()
}

fn inflate(body: &[u8]) -> Result<Vec<u8>, Problem> {
    let (mut gzip, mut inflated) = (MultiGzDecoder::new(body).take(MAX_BYTES as u64 + 1), Vec::new());
    if gzip.read_to_end(&mut inflated).map_err(|error| unreadable("gzip", error))? > MAX_BYTES {
        let detail =
            format!("An export may inflate to {} MiB at most. Send smaller batches.", MAX_BYTES >> 20);
        return Err(Problem::new(413, "BODY_TOO_LARGE", detail));
    }
    Ok(inflated)
}

/// A parser may quote any amount of what it could not read.
fn unreadable(format: &str, error: impl std::error::Error) -> Problem {
    Problem::new(400, "UNREADABLE", format!("The body is not {format}: {:.300}", error.to_string()))
}
