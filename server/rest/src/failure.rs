use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use capstan_contract::Problem;
use capstan_rules::Verdict;
use serde_json::json;

pub const PROBLEM_JSON: &str = "application/problem+json";

pub type Reply<T> = Result<Json<T>, Failure>;
pub type Created<T> = Result<(StatusCode, Json<T>), Failure>;

/// A problem on its way out as a response.
pub struct Failure {
    problem: Box<Problem>,
    is_decision: bool,
}

impl Failure {
    /// Adds a decision's fields, so that a caller who reads only `decision` and `message` is safe too.
    pub fn undecided(error: capstan_engine::Error) -> Self {
        Self { problem: capstan_admin::problem_of(error).into(), is_decision: true }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { problem: problem.into(), is_decision: false }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self { problem, is_decision } = self;
        let mut body = json!(problem);
        if is_decision {
            (body["decision"], body["message"]) = (json!(Verdict::Block), json!(problem.detail));
        }
        let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, PROBLEM_JSON)], Json(body)).into_response();
        if let Some(seconds) = problem.retry_after {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub fn created<T>(thing: T) -> Created<T> {
    Ok((StatusCode::CREATED, Json(thing)))
}

pub async fn no_such_route() -> Failure {
    Problem::new(404, "NOT_FOUND", "There is no such route. /api/openapi.json lists them all.").into()
}

pub async fn no_such_method(method: Method) -> Failure {
    Problem::new(405, "METHOD_NOT_ALLOWED", format!("This route does not take {method}.")).into()
}
